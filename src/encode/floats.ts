import { CLOSE_BRACKET, COMMA, MINUS, OPEN_BRACKET, POINT, ZERO } from "../model/bytes/ascii.ts";
import { Undecodable } from "../model/bytes/byte-reader.ts";
import { countDigits, POWERS_OF_TEN, putManyDigits, putUnsigned } from "../model/bytes/digits.ts";
import { putAscii } from "../model/bytes/literal.ts";
import { sharedMemory } from "./memory.ts";
import { putByte } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

const memory = sharedMemory();

/** Below this, JavaScript prints an exponent. */
const SMALLEST_PLAIN = 1e-6;
/** No two decimals of this many digits read as the same double, or float. One that reads back is thus the shortest. */
const SURE_DIGITS = { DOUBLE: 15, FLOAT: 6 } as const;
/** This many digits tell any float from its neighbours. */
const MOST_FLOAT_DIGITS = 9;
/** Most doubles that people store have no more decimals than this, and are cheapest to write that way. */
const FEW_DECIMALS = 4;

/** `digits` ÷ 10^`decimals`, with no zeros at the end of the fraction. */
function putScaled(at: number, negative: boolean, digits: number, decimals: number): number {
  const whole = Math.floor(digits / POWERS_OF_TEN[decimals]!);
  const fraction = digits - whole * POWERS_OF_TEN[decimals]!;
  at = putUnsigned(memory.view, negative ? putByte(at, MINUS) : at, whole);
  if (fraction === 0) return at;
  at = putManyDigits(memory.view, putByte(at, POINT), fraction, decimals);
  while (memory.bytes[at - 1] === ZERO) at--;
  return at;
}

const scaled = (size: number, decimals: number): number => Math.floor(size * POWERS_OF_TEN[decimals]! + 0.5);

const fits = (size: number, decimals: number): boolean => size === scaled(size, decimals) / POWERS_OF_TEN[decimals]!;

/** As JavaScript prints it, except that a negative zero keeps its sign. */
export function putDouble(at: number, value: number): number {
  const size = Math.abs(value);
  if (Number.isSafeInteger(value)) return putScaled(at, value < 0 || Object.is(value, -0), size, 0);
  if (size >= SMALLEST_PLAIN && size < 10 ** (SURE_DIGITS.DOUBLE - FEW_DECIMALS)) {
    if (fits(size, FEW_DECIMALS)) return putScaled(at, value < 0, scaled(size, FEW_DECIMALS), FEW_DECIMALS);
    const decimals = SURE_DIGITS.DOUBLE - countDigits(size);
    if (fits(size, decimals)) return putScaled(at, value < 0, scaled(size, decimals), decimals);
  }
  if (!Number.isFinite(value)) throw new Undecodable("JSON has no number for a NaN or an infinity");
  return putAscii(memory.view, at, String(value));
}

/** The shortest number that reads back as this 32-bit float. */
export function putFloat(at: number, value: number): number {
  const size = Math.abs(value);
  if (!(size >= SMALLEST_PLAIN && size < 2 ** 24)) return putDouble(at, shortestFloat(value));
  let decimals = Math.max(0, SURE_DIGITS.FLOAT - countDigits(size));
  while (size * POWERS_OF_TEN[decimals]! < 10 ** (SURE_DIGITS.FLOAT - 1)) decimals++;
  while (Math.fround(scaled(size, decimals) / POWERS_OF_TEN[decimals]!) !== size) decimals++;
  return putScaled(at, value < 0, scaled(size, decimals), decimals);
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

export const putStoredDouble = (at: number, start: number): number =>
  putDouble(at, memory.view.getFloat64(start, true));

export const putStoredFloat: ValueWriter = (at, start) => putFloat(at, memory.view.getFloat32(start, true));

/** Little-endian floats, end to end. */
export const putVector: ValueWriter = (at, start, end) => {
  if ((end - start) % 4 !== 0) throw new Undecodable("a vector ends within a number");
  at = putByte(at, OPEN_BRACKET);
  for (let from = start; from < end; from += 4) {
    at = putFloat(from > start ? putByte(at, COMMA) : at, memory.view.getFloat32(from, true));
  }
  return putByte(at, CLOSE_BRACKET);
};
