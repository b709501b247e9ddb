import { BACKSLASH, CLOSE_BRACE, CLOSE_BRACKET, COMMA, OPEN_BRACE, OPEN_BRACKET, QUOTE } from "../bytes/ascii.ts";

/* Walks the compact JSON that the gateway itself wrote. Nothing here validates, and nothing runs past the bytes. */

const SHORT_STRING = 128;

/** From a string's opening quote to just past its closing one. */
export function skipString(bytes: Buffer, at: number): number {
  for (at++; at < bytes.length;) {
    for (const near = Math.min(at + SHORT_STRING, bytes.length); at < near; at++) {
      const byte = bytes[at];
      if (byte === QUOTE) return at + 1;
      if (byte === BACKSLASH) at++;
    }
    // A native search gets through a large value far sooner. The loop then decides whether that quote is escaped.
    let next = bytes.indexOf(QUOTE, at);
    if (next < 0) break;
    while (next > at && bytes[next - 1] === BACKSLASH) next--;
    at = next;
  }
  return bytes.length + 1;
}

/** From a value's first byte to the comma or bracket that follows it. */
export function skipValue(bytes: Buffer, at: number): number {
  for (let depth = 0; at < bytes.length;) {
    const byte = bytes[at];
    if (byte === QUOTE) {
      at = skipString(bytes, at);
      continue;
    }
    if (byte === OPEN_BRACE || byte === OPEN_BRACKET) depth++;
    else if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET ? depth-- === 0 : byte === COMMA && depth === 0) break;
    at++;
  }
  return at;
}

/** Whether `length` bytes at `at` equal those of `other` at `otherAt`. */
export function holdsAt(bytes: Buffer, at: number, other: Buffer, otherAt = 0, length = other.length): boolean {
  for (let i = 0; i < length; i++) if (bytes[at + i] !== other[otherAt + i]) return false;
  return true;
}

/**
 * Finds a member of the object at `at`, and gives the start of its value, or -1.
 * @param name Holds its name as JSON, quotes included.
 */
export function findMember(bytes: Buffer, at: number, name: Buffer, nameAt = 0, length = name.length): number {
  do {
    if (holdsAt(bytes, ++at, name, nameAt, length)) return at + length + 1;
    at = skipValue(bytes, at);
  } while (bytes[at] === COMMA);
  return -1;
}
