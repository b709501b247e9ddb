import { MINUS, POINT, ZERO } from "../model/bytes/ascii.ts";
import { Undecodable } from "../model/bytes/byte-reader.ts";
import { POWERS_OF_TEN, putDigits, putSmall } from "../model/bytes/digits.ts";
import { putByte } from "./value-writer.ts";

// A DECIMAL is big-endian groups of nine digits in four bytes, counted outwards from the point, with a shorter group
// at each end. The first bit is flipped, and a negative number has every bit flipped as well.
const GROUP_DIGITS = 9;
const GROUP_BYTES = [0, 1, 1, 2, 2, 3, 3, 4, 4, 4];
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

/** With its full scale, and no quotes. */
export function putDecimal(
  target: DataView,
  at: number,
  source: DataView,
  start: number,
  precision: number,
  scale: number,
): number {
  const flip = source.getUint8(start) & SIGN_BIT ? 0 : -1;
  if (flip !== 0) at = putByte(target, at, MINUS);

  const first = at;
  let from = start;
  for (let left = precision - scale; left > 0;) {
    const digits = left % GROUP_DIGITS || GROUP_DIGITS;
    const group = readGroup(source, from, digits, flip, from === start);
    if (at > first) at = putDigits(target, at, group, digits);
    else if (group > 0) at = putSmall(target, at, group);
    from += GROUP_BYTES[digits]!;
    left -= digits;
  }
  if (at === first) at = putByte(target, at, ZERO);

  if (scale > 0) at = putByte(target, at, POINT);
  for (let left = scale; left > 0; left -= GROUP_DIGITS) {
    const digits = Math.min(left, GROUP_DIGITS);
    at = putDigits(target, at, readGroup(source, from, digits, flip, from === start), digits);
    from += GROUP_BYTES[digits]!;
  }
  return at;
}

/** Other bytes always come before a DECIMAL, so the word that ends with a group can be read. */
function readGroup(source: DataView, start: number, digits: number, flip: number, isFirst: boolean): number {
  const size = GROUP_BYTES[digits]!;
  const atTop = ((source.getInt32(start + size - 4) ^ flip) << (32 - 8 * size)) ^ (isFirst ? SIGN_BIT << 24 : 0);
  const group = atTop >>> (32 - 8 * size);
  if (group >= POWERS_OF_TEN[digits]!) throw new Undecodable("a DECIMAL has too many digits");
  return group | 0;
}
