import { expect, test } from "vitest";
import { putBase64 } from "../../src/encode/binary.ts";
import { putDouble, putFloat } from "../../src/encode/floats.ts";
import { putInt64 } from "../../src/encode/integers.ts";
import { timestampWriter } from "../../src/encode/temporal.ts";
import { PIECE, putUtf8 } from "../../src/encode/text.ts";
import { jsonOf, roomFor } from "../../src/encode/value-writer.ts";
import { bytesOf, viewOf } from "../../src/model/bytes/byte-view.ts";
import { literal, putLiteral } from "../../src/model/bytes/literal.ts";
import { shortestFloat } from "../support/oracle.ts";
import { randomReal, randomText } from "../support/random-values.ts";
import { Random } from "../support/random.ts";

const ROUNDS = Number(process.env.ROUNDS ?? 30_000);
const random = new Random(1);
const memory = new ArrayBuffer(2 << 20);

/** Lists the first few inputs for which the bytes written are not the text expected. */
function expectText<Input>(
  inputs: Input[],
  write: (target: DataView, input: Input) => number,
  expected: (input: Input) => string,
) {
  const wrong = inputs.filter((input) => {
    // No more room than a change would reserve.
    const target = new DataView(memory, 0, roomFor((input as Buffer).length ?? 0));
    return !bytesOf(target, 0, write(target, input)).equals(Buffer.from(expected(input)));
  });
  expect(wrong.slice(0, 5)).toEqual([]);
}

const print = (value: number) => (Object.is(value, -0) ? "-0" : String(value));
const powers = (base: number, most: number) => random.list(2 * most + 1, (i) => base ** (i - most));

test("a double is written as JavaScript prints it", () => {
  const edges = [...powers(2, 1023), ...powers(10, 30)].flatMap((x) => [x, x * (1 - 2 ** -53), -x * (1 + 2 ** -52)]);
  const doubles = [0, -0, 5e-324, ...edges, ...random.list(ROUNDS, () => randomReal(random, 64))];
  expectText(doubles, (target, value) => putDouble(target, 0, value), print);
});

test("a float is written as the shortest number that reads back to it", () => {
  const edges = [...powers(2, 127), ...powers(10, 38)].flatMap((x) => [x, x * (1 - 2 ** -24), -x * (1 + 2 ** -23)]);
  const subnormals = random.list(23, (i) => 2 ** (i - 149));
  const floats = [0, -0, ...subnormals, ...edges, ...random.list(ROUNDS, () => randomReal(random, 32))];
  expectText(
    floats.map(Math.fround),
    (target, value) => putFloat(target, 0, value),
    (value) => print(shortestFloat(value)),
  );
});

test.each([true, false])("a 64-bit integer is exact (unsigned: %s)", (unsigned) => {
  const bytes = Buffer.alloc(8);
  expectText(
    random.list(ROUNDS, (i) => BigInt.asUintN(64, i % 2 === 0 ? random.bits(64) : -random.bits(64))),
    (target, value) => putInt64(target, 0, viewOf(bytes), bytes.writeBigUInt64LE(value) - 8, unsigned),
    (value) => String(unsigned ? value : BigInt.asIntN(64, value)),
  );
});

test("every day of a TIMESTAMP falls on its date", () => {
  const bytes = Buffer.alloc(4);
  const write = timestampWriter(0);
  expectText(
    random.list(49_710, (day) => day * 86_400 + random.edgy(day === 0 ? 1 : 0, 86_399)),
    (target, seconds) => write(target, 0, viewOf(bytes), 0, bytes.writeUInt32BE(seconds)),
    (seconds) => JSON.stringify(new Date(seconds * 1000)).replace(".000", ""),
  );
});

/** Between other bytes, which must neither show nor matter. */
const amid = (write: typeof putUtf8) => (target: DataView, bytes: Buffer) =>
  write(target, 0, viewOf(Buffer.concat([Buffer.of(0xe2), bytes, Buffer.of(0x80, 0x80, 0x80)])), 1, 1 + bytes.length);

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
  expectText(all, amid(putUtf8), (bytes) => JSON.stringify(bytes.toString()));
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
  expectText(inputs, amid(putBase64), (input) => `"${input.toString("base64")}"`);
});

test("a literal carries any text unchanged", () => {
  const texts = random.list(ROUNDS / 10, () => randomText(random, 40));
  expectText(texts, (target, text) => putLiteral(target, 0, literal(text)), String);
});
