import { readFileSync } from "node:fs";
import { expect, test } from "vitest";

const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");
const invariants = read("../../docs/architecture.md").match(/^\| \d+ \|.*/gm);

test.each(invariants)("the test that is named exists: %s", (row) => {
  const [, file, title] = /`([\w/.-]+)`: "(.+)" \|$/.exec(row);
  expect(read(`../${file}`)).toContain(title);
});
