import { CLOSE_BRACE, CLOSE_BRACKET, COLON, COMMA, OPEN_BRACE, OPEN_BRACKET } from "../model/bytes/ascii.ts";
import { Undecodable } from "../model/bytes/byte-reader.ts";
import { putSmall, putUnsigned } from "../model/bytes/digits.ts";
import { literal, putLiteral } from "../model/bytes/literal.ts";
import { putInt32, putInt64 } from "./integers.ts";
import { putJsonDouble, putOpaque } from "./json-scalars.ts";
import { putUtf8 } from "./text.ts";
import { NULL, putByte } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

const SMALL_OBJECT = 0;
const LARGE_OBJECT = 1;
const SMALL_ARRAY = 2;
const LARGE_ARRAY = 3;
const LITERAL = 4;
const INT16 = 5;
const UINT16 = 6;
const INT32 = 7;
const UINT32 = 8;
const INT64 = 9;
const UINT64 = 10;
const DOUBLE = 11;
const STRING = 12;
const OPAQUE = 15;
const NOT_OPAQUE = -1;

const LITERALS = [NULL, literal("true"), literal("false")];
/** The server allows 100. */
const MOST_DEPTH = 200;

/** How many of the document's bytes are yet to be read. Offsets that shared bytes could make a small one endless. */
let unread = 0;
let depth = 0;

const malformed = () => new Undecodable("a JSON document is malformed");

/** Accounts for `size` bytes at `start`, and gives `start`. */
function claim(start: number, size: number, end: number): number {
  unread -= size;
  if (start + size > end || unread < 0) throw malformed();
  return start;
}

/** A type byte, then the value. A lax server fills a NOT NULL column with no bytes at all, which select as `null`. */
export const putBinaryJson: ValueWriter = (target, at, source, start, end) => {
  if (start === end) return putLiteral(target, at, NULL);
  unread = end - start;
  depth = 0;
  return putValue(target, at, source.getUint8(start), source, start + 1, end);
};

/** The value lies at `start`, and ends no later than `limit`. */
function putValue(target: DataView, at: number, type: number, source: DataView, start: number, limit: number): number {
  if (type === STRING) return putSized(target, at, NOT_OPAQUE, source, start, limit);
  if (type <= LARGE_ARRAY) return putContainer(target, at, type, source, start, limit);
  switch (type) {
    case DOUBLE:
      return putJsonDouble(target, at, source.getFloat64(claim(start, 8, limit), true));
    case INT64:
    case UINT64:
      return putInt64(target, at, source, claim(start, 8, limit), type === UINT64);
    case OPAQUE:
      return putSized(target, at, source.getUint8(claim(start, 1, limit)), source, start + 1, limit);
    default:
      return putInline(target, at, type, source, claim(start, type === LITERAL ? 1 : type <= UINT16 ? 2 : 4, limit));
  }
}

/** The types that may stand in a container's entry, in place of an offset. */
function putInline(target: DataView, at: number, type: number, source: DataView, start: number): number {
  switch (type) {
    case INT16:
      return putInt32(target, at, source.getInt16(start, true));
    case UINT16:
      return putSmall(target, at, source.getUint16(start, true));
    case INT32:
      return putInt32(target, at, source.getInt32(start, true));
    case UINT32:
      return putUnsigned(target, at, source.getUint32(start, true));
    default: {
      const text = type === LITERAL ? LITERALS[source.getUint8(start)] : undefined;
      if (text === undefined) throw malformed();
      return putLiteral(target, at, text);
    }
  }
}

/** A string or an opaque value: its size, in up to five bytes of seven bits, lowest first, then its bytes. */
function putSized(target: DataView, at: number, opaqueType: number, source: DataView, start: number, limit: number) {
  let size = 0;
  for (let shift = 0, more = true; more; shift += 7) {
    const byte = source.getUint8(claim(start++, 1, limit));
    size |= (byte & 0x7f) << shift;
    more = byte >= 0x80;
    if (shift === 28 && byte > 7) throw malformed();
  }
  const end = claim(start, size, limit) + size;
  if (opaqueType === NOT_OPAQUE) return putUtf8(target, at, source, start, end);
  return putOpaque(target, at, opaqueType, source, start, end);
}

const readField = (source: DataView, at: number, width: number): number =>
  width === 2 ? source.getUint16(at, true) : source.getUint32(at, true);

/**
 * Count, size, an (offset, length u16) for each key, a (type u8, offset or small value) for each value, then the keys
 * and values. Fields are two bytes wide, or four in a large container. Offsets count from `start`, and after an edit
 * in place they may be in any order, with dead bytes between.
 */
function putContainer(target: DataView, at: number, type: number, source: DataView, start: number, limit: number) {
  const isObject = type <= LARGE_OBJECT;
  const width = type === SMALL_OBJECT || type === SMALL_ARRAY ? 2 : 4;
  const lastInlineType = width === 2 ? UINT16 : UINT32;
  const count = readField(source, claim(start, 2 * width, limit), width);
  const end = start + readField(source, start + width, width);
  if (end > limit || ++depth > MOST_DEPTH) throw malformed();
  const keysSize = isObject ? count * (width + 2) : 0;
  let keyEntry = claim(start + 2 * width, keysSize + count * (1 + width), end);
  let entry = keyEntry + keysSize;

  at = putByte(target, at, isObject ? OPEN_BRACE : OPEN_BRACKET);
  for (let i = 0; i < count; i++, keyEntry += width + 2, entry += 1 + width) {
    if (i > 0) at = putByte(target, at, COMMA);
    if (isObject) {
      const size = source.getUint16(keyEntry + width, true);
      const key = claim(start + readField(source, keyEntry, width), size, end);
      at = putByte(target, putUtf8(target, at, source, key, key + size), COLON);
    }
    const valueType = source.getUint8(entry);
    if (valueType >= LITERAL && valueType <= lastInlineType) at = putInline(target, at, valueType, source, entry + 1);
    else at = putValue(target, at, valueType, source, start + readField(source, entry + 1, width), end);
  }
  depth--;
  return putByte(target, at, isObject ? CLOSE_BRACE : CLOSE_BRACKET);
}
