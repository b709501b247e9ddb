import { QUOTE } from "../../bytes/ascii.ts";
import { viewOf } from "../../bytes/byte-view.ts";
import type { ByteWriter } from "../../bytes/byte-writer.ts";
import { copyPlain, LONGEST_ESCAPE, NOT_ASCII, PIECE, putEscaped } from "../values/text.ts";
import type { ValueWriter } from "../values/value-writer.ts";

/** A code point and the number of bytes that it took, in one small integer. */
export const character = (codePoint: number, size: number): number => (codePoint << 3) | size;

/** The server puts a question mark for a byte that begins no character, and goes on from the next. */
export const ILLEGAL = character(0x3f, 1);

export interface Charset {
  /** Gives the `character` at `at`. */
  readonly read: (bytes: Buffer, at: number, end: number) => number;
  /** The code point of each byte that is a character by itself. */
  readonly singles: readonly (number | undefined)[];
}

/** A lone surrogate, which ucs2 and utf32 admit, converts to three bytes that are not UTF-8 and select as this. */
const FOR_SURROGATE = Buffer.from("\ufffd".repeat(3));
const LONGEST_CHARACTER = 4;

/** Writes text in the character set as a JSON string. */
export function transcoder({ read, singles }: Charset): ValueWriter {
  const ready = Int32Array.from({ length: 256 }, (_, byte) => prepare(singles[byte]));
  const extendsAscii = Array.from({ length: 128 }).every((_, byte) => singles[byte] === byte);

  /** Writes the characters that begin before `stop`, and gives where the next begins. */
  function writePiece(out: ByteWriter, bytes: Buffer, start: number, stop: number, end: number): number {
    out.reserve((stop - start + LONGEST_CHARACTER) * LONGEST_ESCAPE);
    const source = viewOf(bytes);
    const { bytes: target, view } = out;
    let to = out.length;
    let from = start;
    while (from < stop) {
      const byte = bytes[from]!;
      const json = ready[byte]!;
      if (json === 0) {
        const found = read(bytes, from, end);
        to = putCodePoint(target, to, found >> 3);
        from += found & 7;
        continue;
      }
      view.setInt32(to, json, true);
      to += json >> 24;
      from++;
      if (extendsAscii && byte < 0x80) {
        const plain = copyPlain(source, from, stop, view, to, NOT_ASCII);
        from += plain;
        to += plain;
      }
    }
    out.length = to;
    return from;
  }

  return (out, bytes, start, end) => {
    out.byte(QUOTE);
    for (let at = start; at < end;) at = writePiece(out, bytes, at, Math.min(at + PIECE, end), end);
    out.byte(QUOTE);
  };
}

/** A character's JSON in the three low bytes of a word and its size in the fourth, or 0 if it does not fit. */
function prepare(codePoint: number | undefined): number {
  if (codePoint === undefined) return 0;
  const json = Buffer.alloc(FOR_SURROGATE.length);
  json[3] = putCodePoint(json, 0, codePoint);
  return json[3] <= 3 ? json.readInt32LE() : 0;
}

function putCodePoint(target: Buffer, start: number, codePoint: number): number {
  if (codePoint < 0x80) return putEscaped(target, start, codePoint);
  let at = start;
  if (codePoint < 0x800) {
    target[at++] = 0xc0 | (codePoint >> 6);
  } else {
    if (codePoint >= 0xd800 && codePoint < 0xe000) return at + FOR_SURROGATE.copy(target, at);
    if (codePoint < 0x10000) {
      target[at++] = 0xe0 | (codePoint >> 12);
    } else {
      target[at++] = 0xf0 | (codePoint >> 18);
      target[at++] = 0x80 | ((codePoint >> 12) & 0x3f);
    }
    target[at++] = 0x80 | ((codePoint >> 6) & 0x3f);
  }
  target[at] = 0x80 | (codePoint & 0x3f);
  return at + 1;
}
