import fc from "fast-check";
import { expect, test } from "vitest";
import { ExactNumber, parseJson, stringifyJson } from "../../src/client/index.ts";

test("only a number that a double would round becomes an ExactNumber", () => {
  const rounded = ["9007199254740993", "-9223372036854775807", "0.10000000000000000001", "1234567890.123456789"];
  const held = ["9007199254740992", "0.30000000000000004", "1.7976931348623157e308", "1.50000000000000000000", "-0"];
  expect(parseJson(`[${rounded.join()}]`)).toStrictEqual(rounded.map((text) => new ExactNumber(text)));
  expect(parseJson(`[${held.join()}]`)).toStrictEqual(held.map(Number));
  expect(parseJson('{"n":9007199254740993}').n - 1).toBe(9007199254740991);
  expect(JSON.stringify(parseJson("[9007199254740993]"))).toContain("9007199254740993");
});

test("any document comes back digit for digit, and text that looks like a number stays text", () => {
  const trap = fc.string({ unit: fc.constantFrom('"', "\\", ":", ",", "[", "9007199254740993", "\n") });
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { depthSize: "small" },
      fc.bigInt(-(2n ** 63n), 2n ** 64n).map(String),
      fc.double({ noNaN: true, noDefaultInfinity: true }).map((number) => JSON.stringify(number)),
      trap.map((text) => JSON.stringify(text)),
      fc.array(tie("value"), { maxLength: 4 }).map((items) => `[${items.join()}]`),
      fc.tuple(trap, tie("value")).map(([key, held]) => `{${JSON.stringify(key)}:${String(held)}}`),
    ),
  }));
  const document = value.map((text) => `[${text}]`);
  fc.assert(
    fc.property(document, (text) => stringifyJson(parseJson(text)) === text),
    { seed: 1, numRuns: 1000 },
  );
});
