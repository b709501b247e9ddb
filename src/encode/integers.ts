import { MINUS } from "../model/bytes/ascii.ts";
import { bigEndian } from "../model/bytes/byte-view.ts";
import { putDigits, putSmall, putUnsigned } from "../model/bytes/digits.ts";
import { putByte, putQuote } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

export const putInt32 = (target: DataView, at: number, value: number): number =>
  value >= 0 ? putSmall(target, at, value) : putUnsigned(target, putByte(target, at, MINUS), -value);

/** `high` × 2^32 + `low`, where only `high` may be negative. */
function putWords(target: DataView, at: number, high: number, low: number): number {
  if (high < 0) {
    at = putByte(target, at, MINUS);
    high = -high - 1;
    low = 2 ** 32 - low;
  }
  if (high < 2 ** 20) return putUnsigned(target, at, high * 2 ** 32 + low);
  // Long division by a million, whose every step stays below 2^53.
  const upper = Math.floor(high / 1e6);
  const rest = (high - upper * 1e6) * 2 ** 32 + low;
  const lower = Math.floor(rest / 1e6);
  return putDigits(target, putUnsigned(target, at, upper * 2 ** 32 + lower), (rest - lower * 1e6) | 0, 6);
}

export function putInt64(target: DataView, at: number, source: DataView, start: number, unsigned: boolean): number {
  const low = source.getInt32(start, true);
  const high = source.getInt32(start + 4, true);
  if (high === 0 && low >= 0) return putSmall(target, at, low);
  return putWords(target, at, unsigned ? high >>> 0 : high, low >>> 0);
}

export function integerWriter(size: number, unsigned: boolean): ValueWriter {
  if (size === 8) {
    return (target, at, source, start) =>
      putQuote(target, putInt64(target, putQuote(target, at), source, start, unsigned));
  }
  // A row's table id and flags precede it, so the word that ends with the value can always be read.
  const spare = 32 - 8 * size;
  if (unsigned)
    return (target, at, source, _, end) => putUnsigned(target, at, source.getInt32(end - 4, true) >>> spare);
  return (target, at, source, _, end) => putInt32(target, at, source.getInt32(end - 4, true) >> spare);
}

/** One byte: 0 for the year 0000, else the years since 1900. */
export const putYear: ValueWriter = (target, at, source, start) =>
  putSmall(target, at, source.getUint8(start) === 0 ? 0 : 1900 + source.getUint8(start));

/** Big-endian, in as few bytes as hold the column's bits. A number up to 32 bits, else a string. */
export const putBits: ValueWriter = (target, at, source, start, end) => {
  if (end - start <= 4) return putUnsigned(target, at, bigEndian(source, start, end));
  const high = bigEndian(source, start, end - 4);
  return putQuote(target, putWords(target, putQuote(target, at), high, source.getUint32(end - 4)));
};
