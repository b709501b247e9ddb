import { isUtf8 } from "node:buffer";
import { BACKSLASH } from "../model/bytes/ascii.ts";
import { putAscii } from "../model/bytes/literal.ts";
import { sharedMemory } from "./memory.ts";
import { putByte, putQuote } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

const memory = sharedMemory();

/** Text that is not UTF-8 is mended in pieces of this many bytes, since a string has a limit. */
export const PIECE = 16_384;
/** The top bit of each byte in a word. */
const NOT_ASCII = 0x80808080 | 0;
/** From here on, a call into native code beats a loop. */
const LONG_VALIDATION = 256;

/** Each byte's escape, if it needs one. */
const ESCAPES = Array.from({ length: 128 }, (_, byte) => JSON.stringify(String.fromCharCode(byte)).slice(1, -1));
/** What follows the backslash, where that is all. */
const SHORT_ESCAPES = Uint8Array.from(ESCAPES, (escape) => (escape.length === 2 ? escape.charCodeAt(1) : 0));

/** 0 unless a byte is a control character, a quote or a backslash. The lowest bit set is in the first such byte. */
const marksOf = (word: number): number => {
  // Flipping bit 1 puts the quote right after the control characters. A subtraction borrows from a byte that is less.
  const belowOrQuote = ((word ^ 0x02020202) - 0x21212121) | 0;
  const backslash = ((word ^ 0x5c5c5c5c) - 0x01010101) | 0;
  return (belowOrQuote | backslash) & ~word & 0x80808080;
};

/** Which byte of a word has the lowest of its marks. */
const firstMarked = (marks: number): number => (31 - Math.clz32(marks & -marks)) >> 3;

/** Copies bytes, a word at a time, up to the first that needs an escape or is not ASCII, and counts them. */
export function copyPlain(at: number, start: number, end: number): number {
  const { view } = memory;
  const size = (end - start) | 0;
  for (let i = 0; i < size; i = (i + 4) | 0) {
    const word = view.getInt32((start + i) | 0, true);
    view.setInt32((at + i) | 0, word, true);
    const marks = marksOf(word) | (word & NOT_ASCII);
    // The last word may reach past the value.
    if (marks !== 0) return Math.min((i + firstMarked(marks)) | 0, size);
  }
  return size;
}

/** One ASCII character, escaped as `JSON.stringify` would. */
export function putEscaped(at: number, byte: number): number {
  const escape = SHORT_ESCAPES[byte]!;
  if (escape === 0) return putAscii(memory.view, at, ESCAPES[byte]!);
  return putByte(putByte(at, BACKSLASH), escape);
}

/** A JSON string from UTF-8. What is not UTF-8 becomes U+FFFD, as it does in any client that selects it. */
export function putUtf8(at: number, start: number, end: number): number {
  const { view } = memory;
  let unchecked = NOT_ASCII;
  let from = start;
  for (at = putQuote(at); from < end;) {
    const word = view.getInt32(from, true);
    view.setInt32(at, word, true);
    const marks = marksOf(word) | (word & unchecked);
    if (marks === 0) {
      from = (from + 4) | 0;
      at = (at + 4) | 0;
      continue;
    }
    const plain = firstMarked(marks);
    from = (from + plain) | 0;
    at = (at + plain) | 0;
    if (from >= end) break;
    const byte = (word >> (plain << 3)) & 0xff;
    if (byte < 0x80) {
      at = putEscaped(at, byte);
      from++;
    } else if (end - from >= LONG_VALIDATION) {
      // Long text is checked in one go, after which bytes that are not ASCII are as plain as any.
      if (!isUtf8(memory.bytes.subarray(from, end))) return putQuote(putMended(at, from, end));
      unchecked = 0;
    } else {
      const character = view.getInt32(from);
      const size = characterSize(character);
      if (size === 0 || from + size > end) return putQuote(putMended(at, from, end));
      view.setInt32(at, character);
      from += size;
      at += size;
    }
  }
  // The last word may have reached past the value.
  return putQuote((at - from + end) | 0);
}

/** Of the character with which a big-endian word begins, and which is not ASCII. 0 if it is not UTF-8. */
function characterSize(word: number): number {
  const two = word >>> 16;
  // Each range leaves out what is longer than it need be, the surrogates, and all past U+10FFFF.
  if (two < 0xe000) return two >= 0xc200 && (word & 0xc00000) === 0x800000 ? 2 : 0;
  if (two < 0xf000) return two >= 0xe0a0 && (two < 0xeda0 || two >= 0xee00) && (word & 0xc0c000) === 0x808000 ? 3 : 0;
  return two >= 0xf090 && two < 0xf490 && (word & 0xc0c0c0) === 0x808080 ? 4 : 0;
}

const putMended: ValueWriter = (at, start, end) => {
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  for (let from = start; from < end; from += PIECE) {
    const piece = decoder.decode(memory.bytes.subarray(from, Math.min(from + PIECE, end)), {
      stream: from + PIECE < end,
    });
    at += memory.bytes.write(JSON.stringify(piece).slice(1, -1), at);
  }
  return at;
};
