import { CLOSE_BRACE } from "../model/bytes/ascii.ts";
import { BASE64, putBase64Group } from "../model/bytes/base64.ts";
import { Undecodable } from "../model/bytes/byte-reader.ts";
import { bytesOf } from "../model/bytes/byte-view.ts";
import { putUnsigned } from "../model/bytes/digits.ts";
import { literal, putLiteral } from "../model/bytes/literal.ts";
import { needing, putByte, putQuote, roomFor } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

const PAD = 0x3d;
/** From here on, a call into native code beats a loop. */
const LONG_VALUE = 384;
/** A multiple of three, whose text is small enough for the young heap. */
const PIECE = 3 * 2 ** 15;

export const putUnquotedBase64: ValueWriter = (target, at, source, start, end) => {
  let from = start;
  for (; end - from >= LONG_VALUE; from += PIECE) {
    const text = bytesOf(source, from, Math.min(from + PIECE, end)).toString("base64");
    at += bytesOf(target, at).write(text, "latin1");
  }
  for (; from < end; from += 3) {
    const left = end - from;
    const first = left > 1 ? source.getUint16(from) << 8 : source.getUint8(from) << 16;
    const bits = left > 2 ? first | source.getUint8(from + 2) : first;
    at = putBase64Group(target, at, bits, BASE64);
    if (left < 3) target.setUint8(at - 1, PAD);
    if (left < 2) target.setUint8(at - 2, PAD);
  }
  return at;
};

export const putBase64: ValueWriter = (target, at, source, start, end) =>
  putQuote(target, putUnquotedBase64(target, putQuote(target, at), source, start, end));

/** BINARY(`size`), which is logged without the zero bytes at its end. */
export function paddedBinaryWriter(size: number): ValueWriter {
  let padded: DataView | undefined;
  return needing(roomFor(size), (target, at, source, start, end) => {
    if (end - start === size) return putBase64(target, at, source, start, end);
    if (end - start > size) throw new Undecodable("a BINARY value is longer than its column");
    padded ??= new DataView(new ArrayBuffer(size));
    for (let i = 0; i < size; i++) padded.setUint8(i, start + i < end ? source.getUint8(start + i) : 0);
    return putBase64(target, at, padded, 0, size);
  });
}

const SRID = literal('{"srid":');
const WKB = literal(',"wkb":');

/** An SRID in four bytes, then WKB. An empty value has SRID 0. */
export const putGeometry: ValueWriter = (target, at, source, start, end) => {
  const hasSrid = end - start >= 4;
  if (!hasSrid && end > start) throw new Undecodable("a geometry ends within its SRID");
  at = putUnsigned(target, putLiteral(target, at, SRID), hasSrid ? source.getUint32(start, true) : 0);
  at = putBase64(target, putLiteral(target, at, WKB), source, hasSrid ? start + 4 : end, end);
  return putByte(target, at, CLOSE_BRACE);
};
