import { CLOSE_BRACE } from "../model/bytes/ascii.ts";
import { BASE64, putBase64Group } from "../model/bytes/base64.ts";
import { Undecodable } from "../model/bytes/byte-reader.ts";
import { putUnsigned } from "../model/bytes/digits.ts";
import { literal, putLiteral } from "../model/bytes/literal.ts";
import { writtenBy } from "./format.ts";
import type { Format } from "./format.ts";
import { sharedMemory } from "./memory.ts";
import { putByte, putQuote, roomFor } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

const memory = sharedMemory();

const PAD = 0x3d;
/** From here on, a call into native code beats a loop. */
const LONG_VALUE = 384;
/** A multiple of three, whose text is small enough for the young heap. */
const PIECE = 3 * 2 ** 15;

export const putUnquotedBase64: ValueWriter = (at, start, end) => {
  let from = start;
  for (; end - from >= LONG_VALUE; from += PIECE) {
    const text = memory.bytes.toString("base64", from, Math.min(from + PIECE, end));
    at += memory.bytes.write(text, at, "latin1");
  }
  for (; from < end; from += 3) {
    const left = end - from;
    const first = left > 1 ? memory.view.getUint16(from) << 8 : memory.bytes[from]! << 16;
    const bits = left > 2 ? first | memory.bytes[from + 2]! : first;
    at = putBase64Group(memory.view, at, bits, BASE64);
    if (left < 3) memory.bytes[at - 1] = PAD;
    if (left < 2) memory.bytes[at - 2] = PAD;
  }
  return at;
};

export const putBase64: ValueWriter = (at, start, end) => putQuote(putUnquotedBase64(putQuote(at), start, end));

/** BINARY(`size`), which is logged without the zero bytes at its end. */
export function paddedBinaryFormat(size: number): Format {
  const write: ValueWriter = (at, start, end) => {
    if (end - start === size) return putBase64(at, start, end);
    if (end - start > size) throw new Undecodable("a BINARY value is longer than its column");
    // The whole value is put together in the output, beyond where its text will end.
    const padded = at + roomFor(size);
    memory.bytes.copyWithin(padded, start, end).fill(0, padded + end - start, padded + size);
    return putBase64(at, padded, padded + size);
  };
  return writtenBy(write, roomFor(size) + size);
}

const SRID = literal('{"srid":');
const WKB = literal(',"wkb":');

/** An SRID in four bytes, then WKB. An empty value has SRID 0. */
export const putGeometry: ValueWriter = (at, start, end) => {
  const hasSrid = end - start >= 4;
  if (!hasSrid && end > start) throw new Undecodable("a geometry ends within its SRID");
  at = putUnsigned(memory.view, putLiteral(memory.view, at, SRID), hasSrid ? memory.view.getUint32(start, true) : 0);
  at = putBase64(putLiteral(memory.view, at, WKB), hasSrid ? start + 4 : end, end);
  return putByte(at, CLOSE_BRACE);
};
