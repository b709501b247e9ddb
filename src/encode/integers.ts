import { MINUS } from "../model/bytes/ascii.ts";
import { bigEndian } from "../model/bytes/byte-view.ts";
import { putDigits, putSmall, putUnsigned } from "../model/bytes/digits.ts";
import { sharedMemory } from "./memory.ts";
import { putByte, putQuote } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

const memory = sharedMemory();

export const putInt32 = (at: number, value: number): number =>
  value >= 0 ? putSmall(memory.view, at, value) : putUnsigned(memory.view, putByte(at, MINUS), -value);

/** `high` × 2^32 + `low`, where only `high` may be negative. */
function putWords(at: number, high: number, low: number): number {
  if (high < 0) {
    at = putByte(at, MINUS);
    high = -high - 1;
    low = 2 ** 32 - low;
  }
  if (high < 2 ** 20) return putUnsigned(memory.view, at, high * 2 ** 32 + low);
  // Long division by a million, whose every step stays below 2^53.
  const upper = Math.floor(high / 1e6);
  const rest = (high - upper * 1e6) * 2 ** 32 + low;
  const lower = Math.floor(rest / 1e6);
  return putDigits(memory.view, putUnsigned(memory.view, at, upper * 2 ** 32 + lower), (rest - lower * 1e6) | 0, 6);
}

export function putInt64(at: number, start: number, unsigned: boolean): number {
  const low = memory.view.getInt32(start, true);
  const high = memory.view.getInt32(start + 4, true);
  if (high === 0 && low >= 0) return putSmall(memory.view, at, low);
  return putWords(at, unsigned ? high >>> 0 : high, low >>> 0);
}

export const putBigint = (at: number, start: number, unsigned: boolean): number =>
  putQuote(putInt64(putQuote(at), start, unsigned));

const spareBits = (start: number, end: number): number => 32 - ((end - start) << 3);

/** One to four bytes, little-endian: the top of the word that ends with them. */
export const putStoredInt: ValueWriter = (at, start, end) =>
  putInt32(at, memory.view.getInt32(end - 4, true) >> spareBits(start, end));

export const putStoredUnsignedInt: ValueWriter = (at, start, end) =>
  putUnsigned(memory.view, at, memory.view.getInt32(end - 4, true) >>> spareBits(start, end));

/** One byte: 0 for the year 0000, else the years since 1900. */
export const putYear: ValueWriter = (at, start) =>
  putSmall(memory.view, at, memory.bytes[start] === 0 ? 0 : 1900 + memory.bytes[start]!);

/** Big-endian, in as few bytes as hold the column's bits. A number up to 32 bits, else a string. */
export const putBits: ValueWriter = (at, start, end) => {
  if (end - start <= 4) return putUnsigned(memory.view, at, bigEndian(memory.view, start, end));
  const high = bigEndian(memory.view, start, end - 4);
  return putQuote(putWords(putQuote(at), high, memory.view.getUint32(end - 4)));
};
