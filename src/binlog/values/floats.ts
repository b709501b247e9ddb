import { CLOSE_BRACKET, COMMA, MINUS, OPEN_BRACKET, POINT, ZERO } from "../../bytes/ascii.ts";
import { Undecodable } from "../../bytes/byte-reader.ts";
import { viewOf } from "../../bytes/byte-view.ts";
import type { ByteWriter } from "../../bytes/byte-writer.ts";
import { countDigits, NUMBER_ROOM, POWERS_OF_TEN, putDigits, putUnsigned } from "./digits.ts";
import { writeInteger } from "./integers.ts";
import type { ValueWriter } from "./value-writer.ts";

/** Below this, JavaScript prints an exponent. */
const SMALLEST_PLAIN = 1e-6;
/** No two decimals of this many digits read as the same double, or float. One that reads back is thus the shortest. */
const SURE_DIGITS = { DOUBLE: 15, FLOAT: 6 } as const;
/** This many digits tell any float from its neighbours. */
const MOST_FLOAT_DIGITS = 9;
/** Most doubles that people store have no more decimals than this, and are cheapest to write that way. */
const FEW_DECIMALS = 4;

/** `digits` ÷ 10^`decimals`, with no zeros at the end of the fraction. */
function writeScaled(out: ByteWriter, negative: boolean, digits: number, decimals: number): void {
  out.reserve(NUMBER_ROOM);
  const { bytes, view } = out;
  if (negative) bytes[out.length++] = MINUS;
  const whole = Math.floor(digits / POWERS_OF_TEN[decimals]!);
  const fraction = digits - whole * POWERS_OF_TEN[decimals]!;
  let at = putUnsigned(view, out.length, whole);
  if (fraction !== 0) {
    bytes[at] = POINT;
    at = putDigits(view, at + 1, fraction, decimals);
    while (bytes[at - 1] === ZERO) at--;
  }
  out.length = at;
}

function tryDecimals(out: ByteWriter, value: number, decimals: number): boolean {
  const size = Math.abs(value);
  const digits = Math.floor(size * POWERS_OF_TEN[decimals]! + 0.5);
  if (digits / POWERS_OF_TEN[decimals]! !== size) return false;
  writeScaled(out, value < 0, digits, decimals);
  return true;
}

/** As JavaScript prints it, except that a negative zero keeps its sign. */
export function writeDouble(out: ByteWriter, value: number): void {
  if (value === 0) return writeScaled(out, Object.is(value, -0), 0, 0);
  if (Number.isSafeInteger(value)) return writeInteger(out, value);
  const size = Math.abs(value);
  if (size >= SMALLEST_PLAIN && size < 10 ** (SURE_DIGITS.DOUBLE - FEW_DECIMALS)) {
    if (tryDecimals(out, value, FEW_DECIMALS)) return;
    if (tryDecimals(out, value, SURE_DIGITS.DOUBLE - countDigits(size))) return;
  }
  if (!Number.isFinite(value)) throw new Undecodable("JSON has no number for a NaN or an infinity");
  out.ascii(String(value));
}

/** The shortest number that reads back as this 32-bit float. */
export function writeFloat(out: ByteWriter, value: number): void {
  const size = Math.abs(value);
  if (!(size >= SMALLEST_PLAIN && size < 2 ** 24)) return writeDouble(out, shortestFloat(value));
  let decimals = Math.max(0, SURE_DIGITS.FLOAT - countDigits(size));
  while (size * POWERS_OF_TEN[decimals]! < 10 ** (SURE_DIGITS.FLOAT - 1)) decimals++;
  for (; ; decimals++) {
    const digits = Math.floor(size * POWERS_OF_TEN[decimals]! + 0.5);
    if (Math.fround(digits / POWERS_OF_TEN[decimals]!) === size) return writeScaled(out, value < 0, digits, decimals);
  }
}

/** The slow way, for the very large and the very small. */
function shortestFloat(value: number): number {
  if (value === 0 || !Number.isFinite(value)) return value;
  const isSubnormal = Math.abs(value) < 2 ** -126;
  for (let digits = isSubnormal ? 1 : SURE_DIGITS.FLOAT; digits < MOST_FLOAT_DIGITS; digits++) {
    const nearest = Number(value.toPrecision(digits));
    if (Math.fround(nearest) === value) return nearest;
    // The gap above a power of two is twice the gap below, so a decimal further out may do where the nearest fails.
    const further = Number((value * (1 + 2 ** -26)).toPrecision(digits));
    if (Math.fround(further) === value) return further;
  }
  return Number(value.toPrecision(MOST_FLOAT_DIGITS));
}

export const writeStoredDouble: ValueWriter = (out, bytes, start) =>
  writeDouble(out, viewOf(bytes).getFloat64(start, true));

export const writeStoredFloat: ValueWriter = (out, bytes, start) =>
  writeFloat(out, viewOf(bytes).getFloat32(start, true));

/** Little-endian floats, end to end. */
export const writeVector: ValueWriter = (out, bytes, start, end) => {
  if ((end - start) % 4 !== 0) throw new Undecodable("a vector ends within a number");
  out.byte(OPEN_BRACKET);
  for (let at = start; at < end; at += 4) {
    if (at > start) out.byte(COMMA);
    writeStoredFloat(out, bytes, at, at + 4);
  }
  out.byte(CLOSE_BRACKET);
};
