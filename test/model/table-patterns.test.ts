import { expect, test } from "vitest";
import { parseTablePattern } from "../../src/model/table-patterns.ts";

test("a doubled backtick is one character of the name, and never the end of one quote and the start of the next", () => {
  expect(parseTablePattern("`a``b`.`c```*`.d`")).toEqual({ schema: ["a`b"], table: ["c`", ".d"] });
  // With two readings of each pair, this takes 2^30 steps to refuse.
  const began = performance.now();
  expect(() => parseTablePattern("`a`".repeat(31))).toThrow(SyntaxError);
  expect(performance.now() - began).toBeLessThan(1000);
});
