import { literal, putLiteral } from "../../model/bytes/literal.ts";
import { copyPlain, NOT_ASCII, putEscaped } from "../text.ts";
import { NUMBER_ROOM, putByte, putQuote } from "../value-writer.ts";
import type { ValueWriter } from "../value-writer.ts";

/** A code point and the number of bytes that it took, in one small integer. */
export const character = (codePoint: number, size: number): number => (codePoint << 3) | size;

/** The server puts a question mark for a byte that begins no character, and goes on from the next. */
export const ILLEGAL = character(0x3f, 1);

export interface Charset {
  /** Gives the `character` at `at`. */
  readonly read: (source: DataView, at: number, end: number) => number;
  /** The code point of each byte that is a character by itself. */
  readonly singles: readonly (number | undefined)[];
}

/** A lone surrogate, which ucs2 and utf32 admit, converts to three bytes that are not UTF-8 and select as this. */
const FOR_SURROGATE = literal("\ufffd".repeat(3));
const scratch = new DataView(new ArrayBuffer(NUMBER_ROOM));

/** Writes text in the character set as a JSON string. */
export function transcoder({ read, singles }: Charset): ValueWriter {
  const ready = Int32Array.from({ length: 256 }, (_, byte) => prepare(singles[byte]));
  const extendsAscii = Array.from({ length: 128 }).every((_, byte) => singles[byte] === byte);

  return (target, at, source, start, end) => {
    at = putQuote(target, at);
    for (let from = start; from < end;) {
      const byte = source.getUint8(from);
      const json = ready[byte]!;
      if (json === 0) {
        const found = read(source, from, end);
        at = putCodePoint(target, at, found >> 3);
        from += found & 7;
      } else if (extendsAscii && json >> 24 === 1 && byte < 0x80) {
        const plain = copyPlain(target, at, source, from, end, NOT_ASCII);
        at += plain;
        from += plain;
      } else {
        target.setInt32(at, json, true);
        at += json >> 24;
        from++;
      }
    }
    return putQuote(target, at);
  };
}

/** A character's JSON in the three low bytes of a word and its size in the fourth, or 0 if it does not fit. */
function prepare(codePoint: number | undefined): number {
  if (codePoint === undefined) return 0;
  const size = putCodePoint(scratch, 0, codePoint);
  return size <= 3 ? (scratch.getInt32(0, true) & 0xffffff) | (size << 24) : 0;
}

function putCodePoint(target: DataView, at: number, codePoint: number): number {
  if (codePoint < 0x80) return putEscaped(target, at, codePoint);
  if (codePoint < 0x800) {
    at = putByte(target, at, 0xc0 | (codePoint >> 6));
  } else {
    if (codePoint >= 0xd800 && codePoint < 0xe000) return putLiteral(target, at, FOR_SURROGATE);
    if (codePoint < 0x10000) at = putByte(target, at, 0xe0 | (codePoint >> 12));
    else at = putByte(target, putByte(target, at, 0xf0 | (codePoint >> 18)), 0x80 | ((codePoint >> 12) & 0x3f));
    at = putByte(target, at, 0x80 | ((codePoint >> 6) & 0x3f));
  }
  return putByte(target, at, 0x80 | (codePoint & 0x3f));
}
