import { expect, test } from "vitest";
import { compile } from "./compile.ts";
import { PAGES, filesIn, read } from "./pages.ts";

const SAMPLE = /^ *```(?:js|mjs|javascript|ts|typescript)(?: .*)?\n([^]*?)^ *```/gm;

/** Each sample is a whole module. It may import `./tables.ts`, which holds the types of the demo's shop. */
test("every sample in the manual, and every TypeScript example, compiles in strict mode", async () => {
  const files = { "tables.ts": read("examples/tables.ts") };
  for (const page of PAGES) {
    const text = read(page);
    for (const { 1: code, index } of text.matchAll(SAMPLE)) {
      // Padded, so that a complaint has the line's number in its page.
      files[`${encodeURIComponent(page)}@${index}.ts`] = "\n".repeat(text.slice(0, index).split("\n").length) + code;
    }
  }
  expect(Object.keys(files).length).toBeGreaterThan(8);
  const complaints = await compile(files, filesIn("examples", /\.ts$/));
  expect(
    complaints.replace(/^(\S+)@\d+\.ts\((\d+),\d+\)/gm, (_, page, line) => `${decodeURIComponent(page)}:${line}`),
  ).toBe("");
});

test("the SQLite copy has at most 20 lines, and the manual shows it as it is", () => {
  const example = read("examples/sqlite-copy.ts");
  expect(example.trimEnd().split("\n").length).toBeLessThanOrEqual(20);
  expect(read("docs/guide.md")).toContain(example);
});
