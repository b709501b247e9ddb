import { MINUS, POINT, SPACE } from "../model/bytes/ascii.ts";
import { Undecodable } from "../model/bytes/byte-reader.ts";
import { bigEndian } from "../model/bytes/byte-view.ts";
import { fourDigits, POWERS_OF_TEN, putDigits } from "../model/bytes/digits.ts";
import { sharedMemory } from "./memory.ts";
import { putByte, putQuote, wordOf } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

const memory = sharedMemory();

// A clock is hours << 12 | minutes << 6 | seconds. A packed date is (year × 13 + month) << 5 | day.
// A fraction follows its value, big-endian, in a byte for every two digits.

const FOUR_DIGITS = fourDigits();
/** Little-endian words, with room for digits in place of the zeros. */
const DASHES = wordOf("-\0\0-");
const FIRST_COLON = wordOf("\0\0:\0");
const SECOND_COLON = wordOf("\0:\0\0");

const LETTER_T = 0x54;
const LETTER_Z = 0x5a;
const MOST_DECIMALS = 6;
const SECONDS_A_DAY = 86_400;

export function fractionSize(decimals: number): number {
  if (decimals > MOST_DECIMALS) throw new Undecodable("a time has too many fractional digits");
  return (decimals + 1) >> 1;
}

/** The last two digits of a number below 10,000, in the low half of a word. */
const twoDigits = (value: number): number => FOUR_DIGITS[value]! >> 16;

function putDate(at: number, year: number, month: number, day: number): number {
  if (year < 0 || year > 9999) throw outOfRange("a date");
  const { view } = memory;
  view.setInt32(at, FOUR_DIGITS[year]!, true);
  view.setInt32((at + 4) | 0, DASHES | (twoDigits(month) << 8), true);
  view.setInt32((at + 8) | 0, twoDigits(day), true);
  return (at + 10) | 0;
}

function putPackedDate(at: number, date: number): number {
  const months = date >> 5;
  return putDate(at, (months / 13) | 0, (months % 13) | 0, date & 31);
}

/** Counts in years that begin on the first of March, so that a leap day is the last of its year. */
function putEpochDay(at: number, epochDay: number): number {
  const quarterDays = 4 * (epochDay + 719_468) + 3;
  const century = (quarterDays / 146_097) | 0;
  const ofCentury = (quarterDays % 146_097) | 3;
  const year = century * 100 + ((ofCentury / 1461) | 0);
  const fifthDays = 5 * ((ofCentury % 1461) >> 2) + 2;
  const month = ((fifthDays / 153) | 0) + 3;
  const day = (((fifthDays % 153) / 5) | 0) + 1;
  return month > 12 ? putDate(at, year + 1, month - 12, day) : putDate(at, year, month, day);
}

/** The last two digits of the hours, then the minutes and the seconds. */
function putClock(at: number, clock: number): number {
  const { view } = memory;
  const minutes = twoDigits((clock >> 6) & 63);
  view.setInt32(at, twoDigits(clock >> 12) | FIRST_COLON | (minutes << 24), true);
  view.setInt32((at + 4) | 0, (minutes >> 8) | SECOND_COLON | (twoDigits(clock & 63) << 16), true);
  return (at + 8) | 0;
}

function putFraction(at: number, fraction: number, decimals: number): number {
  const digits = decimals & 1 ? (fraction / 10) | 0 : fraction;
  if (digits >= POWERS_OF_TEN[decimals]!) throw outOfRange("a fraction of a second");
  return putDigits(memory.view, putByte(at, POINT), digits, decimals);
}

const outOfRange = (what: string) => new Undecodable(`${what} is out of range`);

/** The bottom of the word that ends with the value. */
const readFraction = (start: number, end: number): number =>
  memory.view.getInt32(end - 4) & ((1 << (8 * (end - start))) - 1);

/** Three bytes, little-endian: year << 9 | month << 5 | day. */
export function putStoredDate(at: number, start: number): number {
  const date = memory.view.getUint16(start, true) | (memory.bytes[start + 2]! << 16);
  return putQuote(putDate(putQuote(at), date >> 9, (date >> 5) & 15, date & 31));
}

/** Five bytes, big-endian: a set bit, a packed date, and a clock in 17 bits. */
export function putDatetime(at: number, start: number, end: number, decimals: number): number {
  const low = memory.view.getInt32(start + 1);
  at = putPackedDate(putQuote(at), ((memory.bytes[start]! ^ 0x80) << 15) | (low >>> 17));
  at = putClock(putByte(at, LETTER_T), low & 0x1ffff);
  if (decimals > 0) at = putFraction(at, readFraction(start + 5, end), decimals);
  return putQuote(at);
}

/** Four bytes, big-endian: the seconds since 1970, or 0 for the zero date. */
export function putTimestamp(at: number, start: number, end: number, decimals: number): number {
  const seconds = memory.view.getUint32(start);
  const day = (seconds / SECONDS_A_DAY) | 0;
  const ofDay = (seconds - day * SECONDS_A_DAY) | 0;
  const clock = ((ofDay / 3600) << 12) | (((ofDay % 3600) / 60) << 6) | (ofDay % 60);
  at = putQuote(at);
  at = seconds === 0 ? putDate(at, 0, 0, 0) : putEpochDay(at, day);
  at = putClock(putByte(at, LETTER_T), clock);
  if (decimals > 0) at = putFraction(at, seconds === 0 ? 0 : readFraction(start + 4, end), decimals);
  return putQuote(putByte(at, LETTER_Z));
}

/** A clock in three bytes, and its fraction, as one big-endian number from which half its range is to be taken. */
export function timeWriter(decimals: number): ValueWriter {
  const second = 256 ** fractionSize(decimals);
  return (at, start, end) => {
    const time = bigEndian(memory.view, start, end) - 0x800000 * second;
    const clock = Math.floor(Math.abs(time) / second);
    return putTime(at, time < 0, clock, Math.abs(time) - clock * second, decimals);
  };
}

function putTime(at: number, negative: boolean, clock: number, fraction: number, decimals: number): number {
  const hours = clock >> 12;
  if (hours > 999) throw outOfRange("a time");
  at = negative ? putByte(putQuote(at), MINUS) : putQuote(at);
  if (hours >= 100) at = putDigits(memory.view, at, (hours / 100) | 0, 1);
  at = putClock(at, clock);
  return putQuote(decimals > 0 ? putFraction(at, fraction | 0, decimals) : at);
}

/**
 * A value within a JSON document, as the server prints it there. It is a signed, little-endian 64-bit number whose
 * magnitude holds a packed date, a clock, and microseconds in the lowest 24 bits.
 */
export function putJsonTemporal(at: number, packed: bigint, kind: "date" | "time" | "datetime") {
  const magnitude = packed < 0n ? -packed : packed;
  const microseconds = Number(magnitude & 0xffffffn);
  const whole = Number(magnitude >> 24n);
  if (kind === "time") return putTime(at, packed < 0n, whole % 2 ** 22, microseconds, MOST_DECIMALS);
  at = putPackedDate(putQuote(at), Math.floor(whole / 2 ** 17));
  if (kind === "datetime") at = putFraction(putClock(putByte(at, SPACE), whole & 0x1ffff), microseconds, MOST_DECIMALS);
  return putQuote(at);
}
