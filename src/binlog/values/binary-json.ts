import { CLOSE_BRACE, CLOSE_BRACKET, COLON, COMMA, OPEN_BRACE, OPEN_BRACKET } from "../../bytes/ascii.ts";
import { Undecodable } from "../../bytes/byte-reader.ts";
import { viewOf } from "../../bytes/byte-view.ts";
import type { ByteWriter } from "../../bytes/byte-writer.ts";
import { literal } from "../../bytes/literal.ts";
import { writeInt64, writeInteger } from "./integers.ts";
import { writeJsonDouble, writeOpaque } from "./json-scalars.ts";
import { writeUtf8 } from "./text.ts";
import { NULL } from "./value-writer.ts";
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

const LITERALS = [NULL, literal("true"), literal("false")];
/** The server allows 100. */
const MOST_DEPTH = 200;

/** How many of the document's bytes are yet to be read. Offsets that shared bytes could make a small one endless. */
let unread = 0;

const malformed = () => new Undecodable("a JSON document is malformed");

/** Accounts for `size` bytes at `start`, and gives `start`. */
function claim(start: number, size: number, end: number): number {
  unread -= size;
  if (start + size > end || unread < 0) throw malformed();
  return start;
}

/** A type byte, then the value. A lax server fills a NOT NULL column with no bytes at all, which select as `null`. */
export const writeBinaryJson: ValueWriter = (out, bytes, start, end) => {
  if (start === end) return out.literal(NULL);
  unread = end - start;
  writeValue(out, bytes, bytes[start]!, start + 1, end, 0);
};

function writeValue(out: ByteWriter, bytes: Buffer, type: number, at: number, end: number, depth: number): void {
  switch (type) {
    case SMALL_OBJECT:
    case LARGE_OBJECT:
    case SMALL_ARRAY:
    case LARGE_ARRAY:
      return writeContainer(out, bytes, type, at, end, depth + 1);
    case STRING:
      return writeSized(out, bytes, undefined, at, end);
    case OPAQUE:
      return writeSized(out, bytes, bytes[claim(at, 1, end)], at + 1, end);
    case DOUBLE:
      return writeJsonDouble(out, viewOf(bytes).getFloat64(claim(at, 8, end), true));
    case INT64:
    case UINT64:
      return writeInt64(out, bytes, claim(at, 8, end), type === UINT64);
    default:
      return writeSmall(out, bytes, type, claim(at, type === LITERAL ? 1 : type <= UINT16 ? 2 : 4, end));
  }
}

/** The types that may stand in a container's entry, in place of an offset. */
function writeSmall(out: ByteWriter, bytes: Buffer, type: number, at: number): void {
  const view = viewOf(bytes);
  switch (type) {
    case INT16:
      return writeInteger(out, view.getInt16(at, true));
    case UINT16:
      return writeInteger(out, view.getUint16(at, true));
    case INT32:
      return writeInteger(out, view.getInt32(at, true));
    case UINT32:
      return writeInteger(out, view.getUint32(at, true));
    default: {
      const text = type === LITERAL ? LITERALS[bytes[at]!] : undefined;
      if (text === undefined) throw malformed();
      out.literal(text);
    }
  }
}

/** A string or an opaque value: its size, in up to five bytes of seven bits, lowest first, then its bytes. */
function writeSized(out: ByteWriter, bytes: Buffer, opaqueType: number | undefined, start: number, end: number): void {
  let at = start;
  let size = 0;
  for (let shift = 0, more = true; more; shift += 7) {
    const byte = bytes[claim(at++, 1, end)]!;
    size |= (byte & 0x7f) << shift;
    more = byte >= 0x80;
    if (shift === 28 && byte > 7) throw malformed();
  }
  claim(at, size, end);
  if (opaqueType === undefined) writeUtf8(out, bytes, at, at + size);
  else writeOpaque(out, opaqueType, bytes, at, at + size);
}

const readField = (view: DataView, at: number, width: number): number =>
  width === 2 ? view.getUint16(at, true) : view.getUint32(at, true);

/**
 * Count, size, an (offset, length u16) for each key, a (type u8, offset or small value) for each value, then the keys
 * and values. Fields are two bytes wide, or four in a large container. Offsets count from `start`, and after an edit
 * in place they may be in any order, with dead bytes between.
 */
function writeContainer(out: ByteWriter, bytes: Buffer, type: number, start: number, limit: number, depth: number) {
  const view = viewOf(bytes);
  const isObject = type <= LARGE_OBJECT;
  const width = type === SMALL_OBJECT || type === SMALL_ARRAY ? 2 : 4;
  const lastSmallType = width === 2 ? UINT16 : UINT32;
  const count = readField(view, claim(start, 2 * width, limit), width);
  const end = start + readField(view, start + width, width);
  if (end > limit || depth > MOST_DEPTH) throw malformed();
  const keysSize = isObject ? count * (width + 2) : 0;
  let keyEntry = claim(start + 2 * width, keysSize, end);
  let entry = claim(keyEntry + keysSize, count * (1 + width), end);

  out.byte(isObject ? OPEN_BRACE : OPEN_BRACKET);
  for (let i = 0; i < count; i++, keyEntry += width + 2, entry += 1 + width) {
    if (i > 0) out.byte(COMMA);
    if (isObject) {
      const size = view.getUint16(keyEntry + width, true);
      const key = claim(start + readField(view, keyEntry, width), size, end);
      writeUtf8(out, bytes, key, key + size);
      out.byte(COLON);
    }
    const valueType = bytes[entry]!;
    if (valueType >= LITERAL && valueType <= lastSmallType) writeSmall(out, bytes, valueType, entry + 1);
    else writeValue(out, bytes, valueType, start + readField(view, entry + 1, width), end, depth);
  }
  out.byte(isObject ? CLOSE_BRACE : CLOSE_BRACKET);
}
