import { isUtf8 } from "node:buffer";
import { BACKSLASH } from "../model/bytes/ascii.ts";
import { bytesOf } from "../model/bytes/byte-view.ts";
import { putAscii } from "../model/bytes/literal.ts";
import { putByte, putQuote } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

/** Text that is not UTF-8 is mended in pieces of this many bytes, since a string has a limit. */
export const PIECE = 16_384;
/** The top bit of each byte in a word. */
export const NOT_ASCII = 0x80808080 | 0;
/** From here on, a call into native code beats a loop. */
const LONG_VALIDATION = 256;

/** Each byte's escape, if it needs one. */
const ESCAPES = Array.from({ length: 128 }, (_, byte) => JSON.stringify(String.fromCharCode(byte)).slice(1, -1));
/** What follows the backslash, where that is all. */
const SHORT_ESCAPES = Uint8Array.from(ESCAPES, (escape) => (escape.length === 2 ? escape.charCodeAt(1) : 0));

/** 0 unless a byte is a control character, a quote or a backslash. The lowest bit set is in the first such byte. */
function marksOf(word: number): number {
  // Flipping bit 1 puts the quote right after the control characters. A subtraction borrows from a byte that is less.
  const belowOrQuote = ((word ^ 0x02020202) - 0x21212121) | 0;
  const backslash = ((word ^ 0x5c5c5c5c) - 0x01010101) | 0;
  return (belowOrQuote | backslash) & ~word & 0x80808080;
}

/** The last one to three bytes before `end`, followed by zeros. */
function lastBytes(source: DataView, end: number, count: number): number {
  if (end >= 4) return (source.getInt32(end - 4, true) >>> (32 - 8 * count)) | 0;
  let word = 0;
  for (let i = 1; i <= count; i++) word = (word << 8) | source.getUint8(end - i);
  return word;
}

/** Copies bytes, a word at a time, up to the first that needs an escape or has a bit of `unwanted`, and counts them. */
export function copyPlain(
  target: DataView,
  at: number,
  source: DataView,
  start: number,
  end: number,
  unwanted: number,
) {
  const size = (end - start) | 0;
  for (let i = 0; i < size; i = (i + 4) | 0) {
    const left = (size - i) | 0;
    // The zeros after the last bytes count as control characters, and so end the run.
    const word = left >= 4 ? source.getInt32((start + i) | 0, true) : lastBytes(source, end, left);
    target.setInt32((at + i) | 0, word, true);
    const marks = marksOf(word) | (word & unwanted);
    if (marks !== 0) return (i + ((31 - Math.clz32(marks & -marks)) >> 3)) | 0;
  }
  return size;
}

/** One ASCII character, escaped as `JSON.stringify` would. */
export function putEscaped(target: DataView, at: number, byte: number): number {
  const escape = SHORT_ESCAPES[byte]!;
  if (escape === 0) return putAscii(target, at, ESCAPES[byte]!);
  return putByte(target, putByte(target, at, BACKSLASH), escape);
}

/** A JSON string from UTF-8. What is not UTF-8 becomes U+FFFD, as it does in any client that selects it. */
export const putUtf8: ValueWriter = (target, at, source, start, end) => {
  at = putQuote(target, at);
  const plain = copyPlain(target, at, source, start, end, NOT_ASCII);
  return putQuote(target, start + plain === end ? at + plain : putRest(target, at + plain, source, start + plain, end));
};

/** The inside of a string, from its first byte that is not plain ASCII. */
const putRest: ValueWriter = (target, at, source, start, end) => {
  // Long text is checked in one go, after which bytes that are not ASCII are as plain as any.
  const unchecked = end - start >= LONG_VALIDATION && isUtf8(bytesOf(source, start, end)) ? 0 : NOT_ASCII;
  for (let from = start; from < end;) {
    const byte = source.getUint8(from);
    if (byte < 0x80) {
      at = putEscaped(target, at, byte);
      from++;
    } else if (unchecked !== 0) {
      const size = characterSize(source, from, end);
      if (size === 0) return putMended(target, at, source, from, end);
      for (let i = 0; i < size; i++) at = putByte(target, at, source.getUint8(from++));
      if (from < end && source.getUint8(from) >= 0x80) continue;
    }
    const plain = copyPlain(target, at, source, from, end, unchecked);
    from += plain;
    at += plain;
  }
  return at;
};

/** Of the character at `at`, which is not ASCII. 0 if it is not UTF-8. */
function characterSize(source: DataView, at: number, end: number): number {
  const lead = source.getUint8(at);
  const size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (lead < 0xc2 || lead > 0xf4 || at + size > end) return 0;
  for (let i = 1; i < size; i++) if ((source.getUint8(at + i) & 0xc0) !== 0x80) return 0;
  // Longer than it need be, a surrogate, or past U+10FFFF.
  const two = source.getUint16(at);
  const isBarred =
    (two >= 0xe080 && two < 0xe0a0) ||
    (two >= 0xeda0 && two < 0xedc0) ||
    (two >= 0xf080 && two < 0xf090) ||
    two >= 0xf490;
  return isBarred ? 0 : size;
}

const putMended: ValueWriter = (target, at, source, start, end) => {
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  for (let from = start; from < end; from += PIECE) {
    const piece = decoder.decode(bytesOf(source, from, Math.min(from + PIECE, end)), { stream: from + PIECE < end });
    at += bytesOf(target, at).write(JSON.stringify(piece).slice(1, -1));
  }
  return at;
};
