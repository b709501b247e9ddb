import { MINUS, POINT, ZERO } from "../../bytes/ascii.ts";
import { Undecodable } from "../../bytes/byte-reader.ts";
import type { ByteWriter } from "../../bytes/byte-writer.ts";
import { POWERS_OF_TEN, putDigits, putUnsigned } from "./digits.ts";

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
export function writeDecimal(out: ByteWriter, bytes: Buffer, start: number, precision: number, scale: number): void {
  out.reserve(precision + 8);
  const { bytes: target, view } = out;
  const flip = bytes[start]! & SIGN_BIT ? 0 : 0xff;
  if (flip !== 0) target[out.length++] = MINUS;

  const first = out.length;
  let to = first;
  let from = start;
  for (let left = precision - scale; left > 0;) {
    const digits = left % GROUP_DIGITS || GROUP_DIGITS;
    const group = readGroup(bytes, from, digits, flip, from === start);
    if (to > first) to = putDigits(view, to, group, digits);
    else if (group > 0) to = putUnsigned(view, to, group);
    from += GROUP_BYTES[digits]!;
    left -= digits;
  }
  if (to === first) target[to++] = ZERO;

  if (scale > 0) target[to++] = POINT;
  for (let left = scale; left > 0; left -= GROUP_DIGITS) {
    const digits = Math.min(left, GROUP_DIGITS);
    to = putDigits(view, to, readGroup(bytes, from, digits, flip, from === start), digits);
    from += GROUP_BYTES[digits]!;
  }
  out.length = to;
}

function readGroup(bytes: Buffer, start: number, digits: number, flip: number, isFirst: boolean): number {
  let group = bytes[start]! ^ flip ^ (isFirst ? SIGN_BIT : 0);
  for (let i = 1; i < GROUP_BYTES[digits]!; i++) group = (group << 8) | (bytes[start + i]! ^ flip);
  if (group < 0 || group >= POWERS_OF_TEN[digits]!) throw new Undecodable("a DECIMAL has too many digits");
  return group;
}
