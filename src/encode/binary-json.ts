import * as ascii from "../model/bytes/ascii.ts";
import { Undecodable } from "../model/bytes/byte-reader.ts";
import { putUnsigned } from "../model/bytes/digits.ts";
import { literal, putLiteral } from "../model/bytes/literal.ts";
import { putInt32, putInt64 } from "./integers.ts";
import { putJsonDouble, putOpaque } from "./json-scalars.ts";
import { sharedMemory } from "./memory.ts";
import { putUtf8 } from "./text.ts";
import { putByte, putNull } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

const memory = sharedMemory();
const { CLOSE_BRACE, CLOSE_BRACKET, COLON, COMMA, OPEN_BRACE, OPEN_BRACKET } = ascii;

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

const LITERALS = ["null", "true", "false"].map(literal);
/** The server allows 100. */
const MOST_DEPTH = 200;

/** How many of the document's bytes are yet to be read. Offsets that shared bytes could make a small one endless. */
const unread = new Int32Array(1);

const malformed = () => new Undecodable("a JSON document is malformed");

/** Accounts for `size` bytes at `start`, and gives where they end. */
const claim = (start: number, size: number, limit: number): number => {
  if (size > limit - start || (unread[0]! -= size) < 0) throw malformed();
  return (start + size) | 0;
};

/** A type byte, then the value. A lax server fills a NOT NULL column with no bytes at all, which select as `null`. */
export const putBinaryJson: ValueWriter = (at, start, end) => {
  if (start === end) return putNull(at);
  unread[0] = end - start;
  return putValue(at, memory.bytes[start]!, start + 1, end, 0);
};

/** The value lies at `start`, and ends no later than `limit`. */
const putValue = (at: number, type: number, start: number, limit: number, depth: number): number => {
  if (type === STRING) return putSized(at, putUtf8, start, limit);
  return type <= LARGE_ARRAY ? putContainer(at, type, start, limit, depth) : putScalar(at, type, start, limit);
};

function putScalar(at: number, type: number, start: number, limit: number): number {
  switch (type) {
    case DOUBLE:
      claim(start, 8, limit);
      return putJsonDouble(at, memory.view.getFloat64(start, true));
    case INT64:
    case UINT64:
      claim(start, 8, limit);
      return putInt64(at, start, type === UINT64);
    case OPAQUE:
      return putSized(at, putOpaque.bind(null, memory.bytes[start]!), claim(start, 1, limit), limit);
    default:
      claim(start, type === LITERAL ? 1 : type <= UINT16 ? 2 : 4, limit);
      return putInline(at, type, memory.view.getInt32(start, true));
  }
}

/** The types that may stand in a container's entry, in place of an offset. The value is in the low bytes of `word`. */
function putInline(at: number, type: number, word: number): number {
  if (type === INT16) return putInt32(at, (word << 16) >> 16);
  if (type === UINT16) return putInt32(at, word & 0xffff);
  if (type === INT32) return putInt32(at, word);
  if (type === UINT32) return putUnsigned(memory.view, at, word >>> 0);
  const text = type === LITERAL ? LITERALS[word & 0xff] : undefined;
  if (text === undefined) throw malformed();
  return putLiteral(memory.view, at, text);
}

/** A string or an opaque value: its size, in up to five bytes of seven bits, lowest first, then its bytes. */
function putSized(at: number, write: ValueWriter, start: number, limit: number): number {
  let size = 0;
  let from = start;
  for (let shift = 0; ; shift += 7) {
    const byte = memory.bytes[from++]!;
    if (from > limit || (shift === 28 && byte > 7)) throw malformed();
    size |= (byte & 0x7f) << shift;
    if (byte < 0x80) return write(at, from, claim(start, from - start + size, limit));
  }
}

/**
 * Count, size, an (offset, length u16) for each key, a (type u8, offset or small value) for each value, then the keys
 * and values. Fields are two bytes wide, or four in a large container. Offsets count from `start`, and after an edit
 * in place they may be in any order, with dead bytes between.
 */
function putContainer(at: number, type: number, start: number, limit: number, depth: number): number {
  const { bytes, view } = memory;
  const isObject = type <= LARGE_OBJECT;
  const isSmall = type === SMALL_OBJECT || type === SMALL_ARRAY;
  const width = isSmall ? 2 : 4;
  // A field is the word at its place, under this mask. One of 2 GiB or more comes out negative.
  const mask = isSmall ? 0xffff : -1;
  const lastInlineType = isSmall ? UINT16 : UINT32;
  const count = view.getInt32(start, true) & mask;
  const size = view.getInt32(start + width, true) & mask;
  if (count < 0 || count > size || size > limit - start || depth >= MOST_DEPTH) throw malformed();
  const end = start + size;
  let keyEntry = start + 2 * width;
  let entry = isObject ? keyEntry + count * (width + 2) : keyEntry;
  const entriesEnd = claim(start, entry - start + count * (1 + width), end);

  bytes[at] = isObject ? OPEN_BRACE : OPEN_BRACKET;
  if (count === 0) at++;
  for (; entry < entriesEnd; keyEntry += width + 2, entry += 1 + width) {
    at++;
    if (isObject) {
      const key = within(start, view.getInt32(keyEntry, true) & mask, size);
      at = putUtf8(at, key, claim(key, view.getUint16(keyEntry + width, true), end));
      bytes[at++] = COLON;
    }
    const valueType = bytes[entry]!;
    const field = view.getInt32(entry + 1, true) & mask;
    if (valueType >= LITERAL && valueType <= lastInlineType) at = putInline(at, valueType, field);
    else at = putValue(at, valueType, within(start, field, size), end, depth + 1);
    bytes[at] = COMMA;
  }
  // In place of the last comma.
  return putByte(at, isObject ? CLOSE_BRACE : CLOSE_BRACKET);
}

/** Where an offset into a container of this size leads. */
const within = (start: number, offset: number, size: number): number => {
  if (offset < 0 || offset > size) throw malformed();
  return (start + offset) | 0;
};
