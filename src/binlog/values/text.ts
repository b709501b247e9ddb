import { isUtf8 } from "node:buffer";
import { BACKSLASH, QUOTE } from "../../bytes/ascii.ts";
import { viewOf } from "../../bytes/byte-view.ts";
import type { ByteWriter } from "../../bytes/byte-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

/** Long text is written in pieces of this many bytes, so that room for the worst case is never much. */
export const PIECE = 16_384;
/** `\u0000` */
export const LONGEST_ESCAPE = 6;
/** The top bit of each byte in a word. */
export const NOT_ASCII = 0x80808080 | 0;
const SHORT_TEXT = 12;
/** From here on, a call into native code beats a loop. */
const LONG_VALIDATION = 192;

/** What follows the backslash in each byte's escape, or 0 if it needs none. */
const ESCAPES = Uint8Array.from({ length: 256 }, (_, byte) => {
  const json = JSON.stringify(String.fromCharCode(byte));
  return json.length > 3 ? json.charCodeAt(2) : 0;
});
const LETTER_U = 0x75;
const HEX_DIGITS = Buffer.from("0123456789abcdef");

/** 0 unless a byte is a control character, a quote or a backslash. The lowest bit set is in the first such byte. */
function marksOf(word: number): number {
  // Flipping bit 1 puts the quote right after the control characters. A subtraction borrows from a byte that is less.
  const belowOrQuote = ((word ^ 0x02020202) - 0x21212121) | 0;
  const backslash = ((word ^ 0x5c5c5c5c) - 0x01010101) | 0;
  return (belowOrQuote | backslash) & ~word & 0x80808080;
}

/**
 * Copies bytes, a word at a time, up to the first that needs an escape or has a bit of `unwanted`, and counts them.
 * It may scribble on three bytes more.
 */
export function copyPlain(source: DataView, start: number, end: number, view: DataView, to: number, unwanted: number) {
  const size = (end - start) | 0;
  let i = 0;
  for (; i + 4 <= size; i += 4) {
    const word = source.getInt32((start + i) | 0, true);
    view.setInt32((to + i) | 0, word, true);
    const marks = marksOf(word) | (word & unwanted);
    if (marks !== 0) return i + ((31 - Math.clz32(marks & -marks)) >> 3);
  }
  for (; i < size; i++) {
    const byte = source.getUint8(start + i);
    if ((ESCAPES[byte]! | (byte & unwanted)) !== 0) break;
    view.setUint8(to + i, byte);
  }
  return i;
}

/** One byte of a string, escaped as `JSON.stringify` would. Gives the position after it. */
export function putEscaped(target: Buffer, at: number, byte: number): number {
  const escape = ESCAPES[byte]!;
  if (escape === 0) {
    target[at] = byte;
    return at + 1;
  }
  target[at] = BACKSLASH;
  target[at + 1] = escape;
  if (escape !== LETTER_U) return at + 2;
  target[at + 2] = target[at + 3] = HEX_DIGITS[0]!;
  target[at + 4] = HEX_DIGITS[byte >> 4]!;
  target[at + 5] = HEX_DIGITS[byte & 15]!;
  return at + LONGEST_ESCAPE;
}

/** A JSON string from UTF-8. What is not UTF-8 becomes U+FFFD, as it does in any client that selects it. */
export const writeUtf8: ValueWriter = (out, bytes, start, end) => {
  if (end - start > SHORT_TEXT) return writeAnyText(out, bytes, start, end);
  // Most names and many values are a few plain characters, for which anything cleverer costs more than it saves.
  out.reserve(SHORT_TEXT + 2);
  const target = out.bytes;
  let to = out.length;
  target[to++] = QUOTE;
  for (let from = start; from < end; from++) {
    const byte = bytes[from]!;
    if (byte >= 0x80 || ESCAPES[byte] !== 0) return writeAnyText(out, bytes, start, end);
    target[to++] = byte;
  }
  target[to] = QUOTE;
  out.length = to + 1;
};

function writeAnyText(out: ByteWriter, bytes: Buffer, start: number, end: number): void {
  const source = viewOf(bytes);
  const before = out.length;
  // The first byte that is not ASCII has the rest of the text checked, after which such bytes are as plain as any.
  let unchecked = NOT_ASCII;
  out.byte(QUOTE);
  for (let from = start; from < end;) {
    const stop = Math.min(from + PIECE, end);
    out.reserve((stop - from) * LONGEST_ESCAPE);
    const { bytes: target, view } = out;
    let to = out.length;
    while (from < stop) {
      const plain = copyPlain(source, from, stop, view, to, unchecked);
      from += plain;
      to += plain;
      if (from === stop) break;
      if ((bytes[from]! & unchecked) !== 0) {
        if (!isValid(bytes, from, end)) return writeMended(out, before, bytes.subarray(start, end));
        unchecked = 0;
      }
      to = putEscaped(target, to, bytes[from++]!);
    }
    out.length = to;
  }
  out.byte(QUOTE);
}

function writeMended(out: ByteWriter, from: number, text: Buffer): void {
  out.length = from;
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  out.byte(QUOTE);
  for (let at = 0; at < text.length; at += PIECE) {
    const piece = decoder.decode(text.subarray(at, at + PIECE), { stream: at + PIECE < text.length });
    out.text(JSON.stringify(piece).slice(1, -1));
  }
  out.byte(QUOTE);
}

const isContinuation = (byte: number): boolean => (byte & 0xc0) === 0x80;

/** Checks short text of everyday characters here, and leaves all else to native code. */
function isValid(bytes: Buffer, start: number, end: number): boolean {
  if (end - start >= LONG_VALIDATION) return isUtf8(bytes.subarray(start, end));
  const source = viewOf(bytes);
  let at = start;
  while (at < end) {
    const lead = bytes[at]!;
    if (lead < 0x80) at += at + 4 <= end && (source.getInt32(at, true) & NOT_ASCII) === 0 ? 4 : 1;
    else if (at + 1 === end || !isContinuation(bytes[at + 1]!)) return false;
    else if (lead >= 0xc2 && lead <= 0xdf) at += 2;
    else if (lead >= 0xe1 && lead <= 0xef && lead !== 0xed && at + 2 < end && isContinuation(bytes[at + 2]!)) at += 3;
    else return isUtf8(bytes.subarray(at, end));
  }
  return true;
}
