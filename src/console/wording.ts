import type { Loss } from "../model/gap.ts";
import type { Notice } from "../model/messages.ts";

/** Characters that cannot be seen, pass for a space, or turn text around. Joiners stay, since words and emoji need them. */
const HIDDEN = /(?![ \u200c\u200d])[\p{Cc}\p{Cf}\p{Z}]/gu;

/** Spells out hidden characters as JSON would, so a value still means the same. */
export const legible = (text: string): string =>
  text.replaceAll(HIDDEN, (character) =>
    character
      .split("")
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
      .join(""),
  );

export const nameOf = ({ schema, table }: Pick<Notice, "schema" | "table">): string =>
  legible(`${schema ?? "*"}.${table ?? "*"}`);

const TIME = { hour: "2-digit", minute: "2-digit", second: "2-digit" } as const;
const formats = {
  day: new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" }),
  dayAndYear: new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" }),
  seconds: new Intl.DateTimeFormat("en-GB", TIME),
  milliseconds: new Intl.DateTimeFormat("en-GB", { ...TIME, fractionalSecondDigits: 3 }),
};

/** In the browser's time zone, with the day unless that is today, and the year unless it is this one. */
export function clockTime(at: string | number, precision: "seconds" | "milliseconds" = "seconds"): string {
  const [date, now] = [new Date(at), new Date()];
  const dayFormat = date.getFullYear() === now.getFullYear() ? formats.day : formats.dayAndYear;
  const day = date.toDateString() === now.toDateString() ? "" : `${dayFormat.format(date)} `;
  return day + formats[precision].format(date);
}

export const skippedGtids = ({ gtids }: Loss): string => (gtids === null ? "not known" : gtids || "no transaction");

export function skippedTables({ tables, tablesComplete }: Loss): string {
  if (tables === null) return "not known";
  return tables.map(nameOf).join(", ") + (tablesComplete ? "" : " and perhaps others");
}
