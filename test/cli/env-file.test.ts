import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { gatherSettings } from "../../src/cli/settings.ts";
import { configSchema } from "../../src/server/config/schema.ts";
import { start, tailrace } from "../support/command.ts";
import { CLI } from "../support/gateway.ts";

const directory = mkdtempSync(join(tmpdir(), "tailrace-env-"));
afterAll(() => rmSync(directory, { recursive: true }));

let files = 0;
function fileOf(content) {
  const path = join(directory, `${++files}.env`);
  writeFileSync(path, content);
  return path;
}

const LINES = ["TAILRACE_PORT=1 # a comment", "  ", 'export TAILRACE_TOKEN = "a #b$c"', "OTHER=1", "TAILRACE_HOST="];

test.each([
  ["Unix", LINES.join("\n")],
  ["Windows", `\uFEFF${LINES.join("\r\n")}\r\n`],
  ["old Mac", LINES.join("\r")],
])("reads a file as %s saves it", (_system, text) => {
  expect(gatherSettings(configSchema, { envFile: [fileOf(text)] })).toEqual({ port: "1", token: "a #b$c" });
});

test("a later file beats an earlier one, the environment beats both, and a flag beats all", () => {
  const envFile = [
    fileOf("TAILRACE_HOST=first\nTAILRACE_PORT=first\nTAILRACE_START=first\nTAILRACE_RETENTION=first"),
    fileOf("TAILRACE_PORT=second\nTAILRACE_START=second"),
  ];
  vi.stubEnv("TAILRACE_START", "environment").stubEnv("TAILRACE_RETENTION", "environment");
  const settings = gatherSettings(configSchema, { envFile, retention: "flag" });
  vi.unstubAllEnvs();
  expect(settings).toEqual({ host: "first", port: "second", start: "environment", retention: "flag" });
});

test("warns of a file that sets nothing, as a failed export leaves", async () => {
  expect((await tailrace(["serve", "--env-file", fileOf("")])).stderr).toContain("sets no TAILRACE_* variable");
});

test("refuses a misspelt variable, UTF-16, and a pipe, which Node may have emptied", async () => {
  const serve = (content) => tailrace(["serve", "--env-file", fileOf(content)]);
  const piped = start("sh", [
    "-c",
    'echo TAILRACE_PORT=1 | "$0" "$1" serve --env-file /dev/stdin',
    process.execPath,
    CLI,
  ]);
  expect(
    await Promise.all([serve("TAILRACE_TOKN=x"), serve(Buffer.from("\uFEFFTAILRACE_PORT=1", "utf16le")), piped.ended]),
  ).toMatchObject(
    [/Did you mean TAILRACE_TOKEN/, /utf-8/, /regular file/].map((cause) => ({
      code: 78,
      stderr: expect.stringMatching(cause),
    })),
  );
});
