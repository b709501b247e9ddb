import { parseDecimal, trimFraction } from "./decimals.ts";

const DATE = String.raw`\d{4}-(?:0\d|1[0-2])-(?:[0-2]\d|3[01])`;
const CLOCK = String.raw`((?:[01]\d|2[0-3]):[0-5]\d)(?::([0-5]\d)(\.\d{1,9})?)?`;
/** A plus sign that was not escaped in a URL arrives as a space. */
const ZONE = String.raw` ?(?:Z|([+ -])([01]\d)(?::?([0-5]\d))?)`;
const MOMENT = new RegExp(`^(${DATE})(?:[T ]${CLOCK}(?:${ZONE})?)?$`, "i");
const TIME = /^(-?\d{1,3}):([0-5]\d)(?::([0-5]\d)(\.\d{1,9})?)?$/;
const SECONDS_END = "2027-01-04T12:00:00".length;

/**
 * A date, or a date and a time, in a form that sorts as text: `2027-01-04T12:00:00.5`. An offset is converted to UTC.
 * Zero and impossible dates are kept as they are, since MySQL can store them.
 */
export function parseMoment(text: string): string | undefined {
  const [, date, clock = "00:00", seconds = "00", fraction = "", sign, hours, minutes = "00"] = MOMENT.exec(text) ?? [];
  if (date === undefined) return undefined;
  const local = `${date}T${clock}:${seconds}`;
  if (sign === undefined) return trimFraction(local + fraction);
  if (!isOnCalendar(local)) return undefined;
  const utc = new Date(`${local}${sign === "-" ? "-" : "+"}${hours}:${minutes}`).toISOString();
  return /^\d/.test(utc) ? trimFraction(utc.slice(0, SECONDS_END) + fraction) : undefined;
}

/** Whether a result of `parseMoment` lies on a day that exists. */
export function isOnCalendar(moment: string): boolean {
  const date = moment.slice(0, moment.indexOf("T"));
  return !Number.isNaN(Date.parse(date)) && new Date(date).toISOString().startsWith(date);
}

/** A time as microseconds since 1970, rounded up. One without a zone is in UTC. */
export function parseInstant(text: string): number | undefined {
  const moment = parseMoment(text);
  if (moment === undefined || !isOnCalendar(moment)) return undefined;
  const fraction = Number(`0${moment.slice(SECONDS_END)}e6`);
  return Date.parse(`${moment.slice(0, SECONDS_END)}Z`) * 1000 + Math.ceil(fraction);
}

/** A TIME as the decimal `HHMMSS.ffffff`, which sorts as the time does. */
export function parseTime(text: string): string | undefined {
  const [, hours, minutes, seconds = "00", fraction = ""] = TIME.exec(text) ?? [];
  return hours === undefined ? undefined : parseDecimal(`${hours}${minutes}${seconds}${fraction}`);
}
