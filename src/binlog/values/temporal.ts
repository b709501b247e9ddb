import { COLON, MINUS, POINT, QUOTE, SPACE } from "../../bytes/ascii.ts";
import { bigEndian, littleEndian, Undecodable } from "../../bytes/byte-reader.ts";
import { viewOf } from "../../bytes/byte-view.ts";
import type { ByteWriter } from "../../bytes/byte-writer.ts";
import { NUMBER_ROOM, POWERS_OF_TEN, putDigits, putFewDigits } from "./digits.ts";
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

function putPair(view: DataView, at: number, separator: number, value: number): number {
  view.setUint8(at, separator);
  return putFewDigits(view, at + 1, value, 2);
}

function putDate(view: DataView, at: number, year: number, month: number, day: number): number {
  if (year < 0 || year > 9999) throw new Undecodable("a date is out of range");
  return putPair(view, putPair(view, putFewDigits(view, at, year, 4), MINUS, month), MINUS, day);
}

function putPackedDate(view: DataView, at: number, date: number): number {
  const months = date >> 5;
  return putDate(view, at, (months / 13) | 0, months % 13, date & 31);
}

/** Counts in years that begin on the first of March, so that a leap day is the last of its year. */
function putEpochDay(view: DataView, at: number, epochDay: number): number {
  const quarterDays = 4 * (epochDay + 719_468) + 3;
  const century = (quarterDays / 146_097) | 0;
  const ofCentury = (quarterDays % 146_097) | 3;
  const year = century * 100 + ((ofCentury / 1461) | 0);
  const fifthDays = 5 * ((ofCentury % 1461) >> 2) + 2;
  const month = ((fifthDays / 153) | 0) + 3;
  const day = (((fifthDays % 153) / 5) | 0) + 1;
  return month > 12 ? putDate(view, at, year + 1, month - 12, day) : putDate(view, at, year, month, day);
}

function putClock(view: DataView, start: number, clock: number, fraction: number, decimals: number): number {
  const hours = clock >> 12;
  if (hours > 999) throw new Undecodable("a time is out of range");
  let at = putFewDigits(view, start, hours, hours < 100 ? 2 : 3);
  at = putPair(view, putPair(view, at, COLON, (clock >> 6) & 63), COLON, clock & 63);
  if (decimals === 0) return at;
  const digits = decimals & 1 ? (fraction / 10) | 0 : fraction;
  if (digits >= POWERS_OF_TEN[decimals]!) throw new Undecodable("a fraction of a second is out of range");
  view.setUint8(at, POINT);
  return putDigits(view, at + 1, digits, decimals);
}

/** Makes room and opens the string. Gives where its text begins. */
function open(out: ByteWriter): number {
  out.reserve(NUMBER_ROOM);
  out.bytes[out.length] = QUOTE;
  return out.length + 1;
}

function close(out: ByteWriter, at: number): void {
  out.bytes[at] = QUOTE;
  out.length = at + 1;
}

/** Three bytes, little-endian: year << 9 | month << 5 | day. */
export const writeDate: ValueWriter = (out, bytes, start) => {
  const date = littleEndian(bytes, start, 3);
  const at = open(out);
  close(out, putDate(out.view, at, date >> 9, (date >> 5) & 15, date & 31));
};

/** Five bytes, big-endian: a set bit, a packed date, and a clock in 17 bits. */
export const datetimeWriter =
  (decimals: number): ValueWriter =>
  (out, bytes, start, end) => {
    const low = viewOf(bytes).getInt32(start + 1);
    let at = open(out);
    at = putPackedDate(out.view, at, ((bytes[start]! ^ 0x80) << 15) | (low >>> 17));
    out.bytes[at] = LETTER_T;
    close(out, putClock(out.view, at + 1, low & 0x1ffff, bigEndian(bytes, start + 5, end - start - 5), decimals));
  };

/** Four bytes, big-endian: the seconds since 1970, or 0 for the zero date. */
export const timestampWriter =
  (decimals: number): ValueWriter =>
  (out, bytes, start, end) => {
    const seconds = viewOf(bytes).getUint32(start);
    const fraction = bigEndian(bytes, start + 4, end - start - 4);
    const day = (seconds / SECONDS_A_DAY) | 0;
    const ofDay = (seconds - day * SECONDS_A_DAY) | 0;
    const clock = ((ofDay / 3600) << 12) | (((ofDay % 3600) / 60) << 6) | (ofDay % 60);
    let at = open(out);
    at = seconds === 0 ? putDate(out.view, at, 0, 0, 0) : putEpochDay(out.view, at, day);
    out.bytes[at] = LETTER_T;
    at = putClock(out.view, at + 1, clock, seconds === 0 ? 0 : fraction, decimals);
    out.bytes[at] = LETTER_Z;
    close(out, at + 1);
  };

/** A clock in three bytes, and its fraction, as one big-endian number from which half its range is to be taken. */
export function timeWriter(decimals: number): ValueWriter {
  const second = 256 ** fractionSize(decimals);
  return (out, bytes, start, end) => {
    const time = bigEndian(bytes, start, end - start) - 0x800000 * second;
    const clock = Math.floor(Math.abs(time) / second);
    writeTime(out, time < 0, clock, Math.abs(time) - clock * second, decimals);
  };
}

function writeTime(out: ByteWriter, negative: boolean, clock: number, fraction: number, decimals: number): void {
  let at = open(out);
  if (negative) out.bytes[at++] = MINUS;
  close(out, putClock(out.view, at, clock, fraction, decimals));
}

/**
 * A value within a JSON document, as the server prints it there. It is a signed, little-endian 64-bit number whose
 * magnitude holds a packed date, a clock, and microseconds in the lowest 24 bits.
 */
export function writeJsonTemporal(out: ByteWriter, packed: bigint, kind: "date" | "time" | "datetime"): void {
  const magnitude = packed < 0n ? -packed : packed;
  const microseconds = Number(magnitude & 0xffffffn);
  const whole = Number(magnitude >> 24n);
  if (kind === "time") return writeTime(out, packed < 0n, whole % 2 ** 22, microseconds, MOST_DECIMALS);
  let at = open(out);
  at = putPackedDate(out.view, at, Math.floor(whole / 2 ** 17));
  if (kind === "date") return close(out, at);
  out.bytes[at] = SPACE;
  close(out, putClock(out.view, at + 1, whole % 2 ** 17, microseconds, MOST_DECIMALS));
}
