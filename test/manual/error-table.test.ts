import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { ERRORS } from "../../src/model/errors.ts";

test("docs/feed.md lists every error as the catalogue has it", () => {
  const [, section] = readFileSync(new URL("../../docs/feed.md", import.meta.url), "utf8").split("\n## Errors\n");
  expect(section.split("\n").filter((line) => line.startsWith("| `"))).toEqual(
    Object.entries(ERRORS).map(
      ([code, { status, retryable, meaning }]) =>
        `| \`${code}\` | ${status} | ${retryable ? "Yes" : "No"} | ${meaning} |`,
    ),
  );
});
