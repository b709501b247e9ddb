import { literal, putLiteral } from "../../model/bytes/literal.ts";
import { sharedMemory } from "../memory.ts";
import { copyPlain, putEscaped } from "../text.ts";
import { jsonOf, putByte, putQuote } from "../value-writer.ts";
import type { ValueWriter } from "../value-writer.ts";

const memory = sharedMemory();

/** A code point and the number of bytes that it took, in one small integer. */
export const character = (codePoint: number, size: number): number => (codePoint << 3) | size;

/** The server puts a question mark for a byte that begins no character, and goes on from the next. */
export const ILLEGAL = character(0x3f, 1);

export interface Charset {
  /** Gives the `character` at `at`. */
  readonly read: (at: number, end: number) => number;
  /** The code point of each byte that is a character by itself. */
  readonly singles: readonly (number | undefined)[];
}

/** A lone surrogate, which ucs2 and utf32 admit, converts to three bytes that are not UTF-8 and select as this. */
const FOR_SURROGATE = literal("\ufffd".repeat(3));

/** Writes text in the character set as a JSON string. */
export function transcoder({ read, singles }: Charset): ValueWriter {
  const ready = Int32Array.from({ length: 256 }, (_, byte) => prepare(singles[byte]));
  const extendsAscii = Array.from({ length: 128 }).every((_, byte) => singles[byte] === byte);

  return (at, start, end) => {
    at = putQuote(at);
    for (let from = start; from < end;) {
      const byte = memory.bytes[from]!;
      const json = ready[byte]!;
      if (json === 0) {
        const found = read(from, end);
        at = putCodePoint(at, found >> 3);
        from += found & 7;
      } else if (extendsAscii && json >> 24 === 1 && byte < 0x80) {
        const plain = copyPlain(at, from, end);
        at += plain;
        from += plain;
      } else {
        memory.view.setInt32(at, json, true);
        at += json >> 24;
        from++;
      }
    }
    return putQuote(at);
  };
}

/** A character's JSON in the three low bytes of a word and its size in the fourth, or 0 if it does not fit. */
function prepare(codePoint: number | undefined): number {
  if (codePoint === undefined) return 0;
  const json = Buffer.from(jsonOf((at) => putCodePoint(at, codePoint), Buffer.of()));
  return json.length <= 3 ? json.readUIntLE(0, json.length) | (json.length << 24) : 0;
}

function putCodePoint(at: number, codePoint: number): number {
  if (codePoint < 0x80) return putEscaped(at, codePoint);
  if (codePoint < 0x800) {
    at = putByte(at, 0xc0 | (codePoint >> 6));
  } else {
    if (codePoint >= 0xd800 && codePoint < 0xe000) return putLiteral(memory.view, at, FOR_SURROGATE);
    if (codePoint < 0x10000) at = putByte(at, 0xe0 | (codePoint >> 12));
    else at = putByte(putByte(at, 0xf0 | (codePoint >> 18)), 0x80 | ((codePoint >> 12) & 0x3f));
    at = putByte(at, 0x80 | ((codePoint >> 6) & 0x3f));
  }
  return putByte(at, 0x80 | (codePoint & 0x3f));
}
