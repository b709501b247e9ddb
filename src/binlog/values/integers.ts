import { MINUS, QUOTE } from "../../bytes/ascii.ts";
import { bigEndian } from "../../bytes/byte-reader.ts";
import { viewOf } from "../../bytes/byte-view.ts";
import type { ByteWriter } from "../../bytes/byte-writer.ts";
import { NUMBER_ROOM, putDigits, putUnsigned } from "./digits.ts";
import type { ValueWriter } from "./value-writer.ts";

/** Any safe integer. */
export function writeInteger(out: ByteWriter, value: number): void {
  out.reserve(NUMBER_ROOM);
  if (value < 0) out.bytes[out.length++] = MINUS;
  out.length = putUnsigned(out.view, out.length, Math.abs(value));
}

/** `high` × 2^32 + `low`, where only `high` may be negative. */
function writeWords(out: ByteWriter, high: number, low: number): void {
  if (Math.abs(high) < 2 ** 21) return writeInteger(out, high * 2 ** 32 + low);
  out.reserve(NUMBER_ROOM);
  if (high < 0) {
    out.bytes[out.length++] = MINUS;
    high = -high - 1;
    low = 2 ** 32 - low;
  }
  // Long division by a million, whose every step stays below 2^53.
  const upper = Math.floor(high / 1e6);
  const rest = (high - upper * 1e6) * 2 ** 32 + low;
  const lower = Math.floor(rest / 1e6);
  const at = putUnsigned(out.view, out.length, upper * 2 ** 32 + lower);
  out.length = putDigits(out.view, at, rest - lower * 1e6, 6);
}

export function writeInt64(out: ByteWriter, bytes: Buffer, start: number, unsigned: boolean): void {
  const view = viewOf(bytes);
  const high = view.getInt32(start + 4, true);
  writeWords(out, unsigned ? high >>> 0 : high, view.getUint32(start, true));
}

export function integerWriter(size: number, unsigned: boolean): ValueWriter {
  if (size === 8) {
    return (out, bytes, start) => {
      out.byte(QUOTE);
      writeInt64(out, bytes, start, unsigned);
      out.byte(QUOTE);
    };
  }
  // A row's table id and flags precede it, so the word that ends with the value can always be read.
  const spare = 32 - 8 * size;
  if (unsigned) return (out, bytes, _, end) => writeInteger(out, viewOf(bytes).getInt32(end - 4, true) >>> spare);
  return (out, bytes, _, end) => writeInteger(out, viewOf(bytes).getInt32(end - 4, true) >> spare);
}

/** One byte: 0 for the year 0000, else the years since 1900. */
export const writeYear: ValueWriter = (out, bytes, start) =>
  writeInteger(out, bytes[start] === 0 ? 0 : 1900 + bytes[start]!);

/** Big-endian, in as few bytes as hold the column's bits. A number up to 32 bits, else a string. */
export const writeBits: ValueWriter = (out, bytes, start, end) => {
  const size = end - start;
  if (size <= 4) return writeInteger(out, bigEndian(bytes, start, size));
  out.byte(QUOTE);
  writeWords(out, bigEndian(bytes, start, size - 4), bigEndian(bytes, end - 4, 4));
  out.byte(QUOTE);
};
