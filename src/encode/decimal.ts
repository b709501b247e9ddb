import { MINUS, POINT, ZERO } from "../model/bytes/ascii.ts";
import { Undecodable } from "../model/bytes/byte-reader.ts";
import { putDigits, putSmall } from "../model/bytes/digits.ts";
import { sharedMemory } from "./memory.ts";
import { putByte, putQuote } from "./value-writer.ts";

const memory = sharedMemory();

// A DECIMAL is big-endian groups of nine digits in four bytes, counted outwards from the point, with a shorter group
// at each end. The first bit is flipped, and a negative number has every bit flipped as well.
const GROUP_DIGITS = 9;
const GROUP_BYTES = Int32Array.of(0, 1, 1, 2, 2, 3, 3, 4, 4, 4);
const GROUP_LIMITS = Int32Array.from(GROUP_BYTES, (_, digits) => 10 ** digits);
const SIGN_BIT = 0x80;
/** A column has 65 at most, but the result of arithmetic, kept in a JSON document, may have more. */
const MOST_DIGITS = 81;

const sizeOfDigits = (digits: number): number =>
  Math.floor(digits / GROUP_DIGITS) * 4 + GROUP_BYTES[digits % GROUP_DIGITS]!;

export function decimalSize(precision: number, scale: number): number {
  if (precision === 0 || precision > MOST_DIGITS || scale > precision) {
    throw new Undecodable("a DECIMAL has an impossible precision");
  }
  return sizeOfDigits(precision - scale) + sizeOfDigits(scale);
}

export const putQuotedDecimal = (at: number, start: number, precision: number, scale: number): number =>
  putQuote(putDecimal(putQuote(at), start, precision, scale));

/** With its full scale, and no quotes. */
export function putDecimal(at: number, start: number, precision: number, scale: number): number {
  const { bytes, view } = memory;
  const flip = bytes[start]! & SIGN_BIT ? 0 : -1;
  if (flip !== 0) at = putByte(at, MINUS);
  const first = at;
  let from = start;
  let flipOfGroup = flip ^ (SIGN_BIT << 24);
  for (let left = precision; left > 0;) {
    const isFraction = left <= scale;
    const digits = isFraction ? Math.min(left, GROUP_DIGITS) : (((left - scale - 1) % GROUP_DIGITS) | 0) + 1;
    const size = GROUP_BYTES[digits]!;
    const group = ((view.getInt32(from) ^ flipOfGroup) >>> (32 - (size << 3))) | 0;
    if (group < 0 || group >= GROUP_LIMITS[digits]!) throw new Undecodable("a DECIMAL has too many digits");
    if (left === scale) at = putByte(at === first ? putByte(at, ZERO) : at, POINT);
    if (at > first) at = putDigits(view, at, group, digits);
    else if (group > 0) at = putSmall(view, at, group);
    flipOfGroup = flip;
    from += size;
    left -= digits;
  }
  return at === first ? putByte(at, ZERO) : at;
}
