import { COLON, MINUS, POINT, SPACE } from "../model/bytes/ascii.ts";
import { Undecodable } from "../model/bytes/byte-reader.ts";
import { bigEndian } from "../model/bytes/byte-view.ts";
import { POWERS_OF_TEN, putDigits, putPair } from "../model/bytes/digits.ts";
import { putByte, putQuote } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

// A clock is hours << 12 | minutes << 6 | seconds. A packed date is (year × 13 + month) << 5 | day.
// A fraction follows its value, big-endian, in a byte for every two digits.

const LETTER_T = 0x54;
const LETTER_Z = 0x5a;
const MOST_DECIMALS = 6;
const SECONDS_A_DAY = 86_400;

export function fractionSize(decimals: number): number {
  if (decimals > MOST_DECIMALS) throw new Undecodable("a time has too many fractional digits");
  return (decimals + 1) >> 1;
}

function putDate(target: DataView, at: number, year: number, month: number, day: number): number {
  if (year < 0 || year > 9999) throw new Undecodable("a date is out of range");
  return putPair(target, putPair(target, putDigits(target, at, year, 4), MINUS, month), MINUS, day);
}

function putPackedDate(target: DataView, at: number, date: number): number {
  const months = date >> 5;
  return putDate(target, at, (months / 13) | 0, months % 13, date & 31);
}

/** Counts in years that begin on the first of March, so that a leap day is the last of its year. */
function putEpochDay(target: DataView, at: number, epochDay: number): number {
  const quarterDays = 4 * (epochDay + 719_468) + 3;
  const century = (quarterDays / 146_097) | 0;
  const ofCentury = (quarterDays % 146_097) | 3;
  const year = century * 100 + ((ofCentury / 1461) | 0);
  const fifthDays = 5 * ((ofCentury % 1461) >> 2) + 2;
  const month = ((fifthDays / 153) | 0) + 3;
  const day = (((fifthDays % 153) / 5) | 0) + 1;
  return month > 12 ? putDate(target, at, year + 1, month - 12, day) : putDate(target, at, year, month, day);
}

function putClock(target: DataView, at: number, clock: number, fraction: number, decimals: number): number {
  const hours = clock >> 12;
  if (hours > 999) throw new Undecodable("a time is out of range");
  at = putDigits(target, at, hours, hours < 100 ? 2 : 3);
  at = putPair(target, putPair(target, at, COLON, (clock >> 6) & 63), COLON, clock & 63);
  if (decimals === 0) return at;
  const digits = decimals & 1 ? (fraction / 10) | 0 : fraction;
  if (digits >= POWERS_OF_TEN[decimals]!) throw new Undecodable("a fraction of a second is out of range");
  return putDigits(target, putByte(target, at, POINT), digits, decimals);
}

/** The bottom of the word that ends with the value. */
const readFraction = (source: DataView, start: number, end: number): number =>
  source.getInt32(end - 4) & ((1 << (8 * (end - start))) - 1);

/** Three bytes, little-endian: year << 9 | month << 5 | day. */
export const putStoredDate: ValueWriter = (target, at, source, start) => {
  const date = source.getUint16(start, true) | (source.getUint8(start + 2) << 16);
  return putQuote(target, putDate(target, putQuote(target, at), date >> 9, (date >> 5) & 15, date & 31));
};

/** Five bytes, big-endian: a set bit, a packed date, and a clock in 17 bits. */
export const datetimeWriter =
  (decimals: number): ValueWriter =>
  (target, at, source, start, end) => {
    const low = source.getInt32(start + 1);
    at = putPackedDate(target, putQuote(target, at), ((source.getUint8(start) ^ 0x80) << 15) | (low >>> 17));
    at = putClock(target, putByte(target, at, LETTER_T), low & 0x1ffff, readFraction(source, start + 5, end), decimals);
    return putQuote(target, at);
  };

/** Four bytes, big-endian: the seconds since 1970, or 0 for the zero date. */
export const timestampWriter =
  (decimals: number): ValueWriter =>
  (target, at, source, start, end) => {
    const seconds = source.getUint32(start);
    const fraction = seconds === 0 ? 0 : readFraction(source, start + 4, end);
    const day = (seconds / SECONDS_A_DAY) | 0;
    const ofDay = (seconds - day * SECONDS_A_DAY) | 0;
    const clock = ((ofDay / 3600) << 12) | (((ofDay % 3600) / 60) << 6) | (ofDay % 60);
    at = putQuote(target, at);
    at = seconds === 0 ? putDate(target, at, 0, 0, 0) : putEpochDay(target, at, day);
    at = putClock(target, putByte(target, at, LETTER_T), clock, fraction, decimals);
    return putQuote(target, putByte(target, at, LETTER_Z));
  };

/** A clock in three bytes, and its fraction, as one big-endian number from which half its range is to be taken. */
export function timeWriter(decimals: number): ValueWriter {
  const second = 256 ** fractionSize(decimals);
  return (target, at, source, start, end) => {
    const time = bigEndian(source, start, end) - 0x800000 * second;
    const clock = Math.floor(Math.abs(time) / second);
    return putTime(target, at, time < 0, clock, Math.abs(time) - clock * second, decimals);
  };
}

function putTime(target: DataView, at: number, negative: boolean, clock: number, fraction: number, decimals: number) {
  at = putQuote(target, at);
  return putQuote(
    target,
    putClock(target, negative ? putByte(target, at, MINUS) : at, clock | 0, fraction | 0, decimals),
  );
}

/**
 * A value within a JSON document, as the server prints it there. It is a signed, little-endian 64-bit number whose
 * magnitude holds a packed date, a clock, and microseconds in the lowest 24 bits.
 */
export function putJsonTemporal(target: DataView, at: number, packed: bigint, kind: "date" | "time" | "datetime") {
  const magnitude = packed < 0n ? -packed : packed;
  const microseconds = Number(magnitude & 0xffffffn);
  const whole = Number(magnitude >> 24n);
  if (kind === "time") return putTime(target, at, packed < 0n, whole % 2 ** 22, microseconds, MOST_DECIMALS);
  at = putPackedDate(target, putQuote(target, at), Math.floor(whole / 2 ** 17));
  if (kind === "datetime")
    at = putClock(target, putByte(target, at, SPACE), whole & 0x1ffff, microseconds, MOST_DECIMALS);
  return putQuote(target, at);
}
