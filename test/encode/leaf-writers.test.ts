import { expect, test } from "vitest";
import { putBase64 } from "../../src/encode/binary.ts";
import { putDouble, putFloat } from "../../src/encode/floats.ts";
import { putInt64 } from "../../src/encode/integers.ts";
import { sharedMemory } from "../../src/encode/memory.ts";
import { putTimestamp } from "../../src/encode/temporal.ts";
import { PIECE, putUtf8 } from "../../src/encode/text.ts";
import { jsonOf } from "../../src/encode/value-writer.ts";
import { literal, putLiteral } from "../../src/model/bytes/literal.ts";
import { shortestFloat } from "../support/oracle.ts";
import { randomReal, randomText } from "../support/random-values.ts";
import { Random } from "../support/random.ts";
import { written } from "./written.ts";

const ROUNDS = Number(process.env.ROUNDS ?? 30_000);
const random = new Random(1);

/** Lists the first few inputs for which the bytes written are not the text expected. */
function expectText<Input>(inputs: Input[], write: (input: Input) => Buffer, expected: (input: Input) => string) {
  const wrong = inputs.filter((input) => !write(input).equals(Buffer.from(expected(input))));
  expect(wrong.slice(0, 5)).toEqual([]);
}

const print = (value: number) => (Object.is(value, -0) ? "-0" : String(value));
const powers = (base: number, most: number) => random.list(2 * most + 1, (i) => base ** (i - most));

test("a double is written as JavaScript prints it", () => {
  const edges = [...powers(2, 1023), ...powers(10, 30)].flatMap((x) => [x, x * (1 - 2 ** -53), -x * (1 + 2 ** -52)]);
  const doubles = [0, -0, 5e-324, ...edges, ...random.list(ROUNDS, () => randomReal(random, 64))];
  expectText(doubles, (value) => written((at) => putDouble(at, value)), print);
});

test("a float is written as the shortest number that reads back to it", () => {
  const edges = [...powers(2, 127), ...powers(10, 38)].flatMap((x) => [x, x * (1 - 2 ** -24), -x * (1 + 2 ** -23)]);
  const subnormals = random.list(23, (i) => 2 ** (i - 149));
  const floats = [0, -0, ...subnormals, ...edges, ...random.list(ROUNDS, () => randomReal(random, 32))];
  expectText(
    floats.map(Math.fround),
    (value) => written((at) => putFloat(at, value)),
    (value) => print(shortestFloat(value)),
  );
});

test.each([true, false])("a 64-bit integer is exact (unsigned: %s)", (unsigned) => {
  const bytes = Buffer.alloc(8);
  expectText(
    random.list(ROUNDS, (i) => BigInt.asUintN(64, i % 2 === 0 ? random.bits(64) : -random.bits(64))),
    (value) => written((at, start) => putInt64(at, start, unsigned), bytes.subarray(0, bytes.writeBigUInt64LE(value))),
    (value) => String(unsigned ? value : BigInt.asIntN(64, value)),
  );
});

test("every day of a TIMESTAMP falls on its date", () => {
  const bytes = Buffer.alloc(4);
  const write = (at, start, end) => putTimestamp(at, start, end, 0);
  expectText(
    random.list(49_710, (day) => day * 86_400 + random.edgy(day === 0 ? 1 : 0, 86_399)),
    (seconds) => written(write, bytes.subarray(0, bytes.writeUInt32BE(seconds))),
    (seconds) => JSON.stringify(new Date(seconds * 1000)).replace(".000", ""),
  );
});

test("text is escaped as JSON.stringify escapes it, and what is not UTF-8 is replaced", () => {
  const everyPlace = random.list(256 * 9, (i) => Buffer.from("abcdefghi").fill(i % 256, i >> 8, (i >> 8) + 1));
  const valid = random.list(ROUNDS / 10, () => Buffer.from(randomText(random, 300)));
  const damaged = valid.map((bytes) => Buffer.concat([bytes.subarray(0, -1), random.bytes(random.int(0, 2))]));
  const edges = [0x22, 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc1, 0xc2, 0xdf, 0xe0, 0xe1, 0xed, 0xef, 0xf0, 0xf4];
  const sequences = random.list(ROUNDS, () => Buffer.from(random.list(random.int(1, 5), () => random.pick(edges))));
  const acrossPieces = random.list(8, (i) =>
    Buffer.from(`${"a".repeat(PIECE - (i >> 1))}🌵"水`).subarray(0, i % 2 ? -1 : undefined),
  );
  const mendedAcrossPieces = acrossPieces.map((bytes) => Buffer.from(bytes).fill(0xff, 0, 1));
  const all = [...everyPlace, ...valid, ...damaged, ...sequences, ...acrossPieces, ...mendedAcrossPieces];
  expectText(
    all,
    (bytes) => written(putUtf8, bytes),
    (bytes) => JSON.stringify(bytes.toString()),
  );
});

test("text that is all there is in its buffer is read without a byte before or after it", () => {
  for (const text of ["", "a", 'a"', "é", "abc", "abcd", "abcde"]) {
    expect(jsonOf(putUtf8, new TextEncoder().encode(text))).toBe(JSON.stringify(text));
  }
});

test("base64 is right at every length", () => {
  const bytes = random.bytes(200_000);
  const sizes = [...random.list(260, (i) => i), 98_303, 98_304, 98_305, 98_400, 200_000];
  const inputs = sizes.map((size) => bytes.subarray(0, size));
  expectText(
    inputs,
    (input) => written(putBase64, input),
    (input) => `"${input.toString("base64")}"`,
  );
});

test("a literal carries any text unchanged", () => {
  const texts = random.list(ROUNDS / 10, () => randomText(random, 40));
  expectText(
    texts,
    (text) => written((at) => putLiteral(sharedMemory().view, at, literal(text)), Buffer.from(text)),
    String,
  );
});
