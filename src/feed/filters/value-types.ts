import { QUOTE } from "../../model/bytes/ascii.ts";
import { compareDecimals, compareTexts, parseDecimal, trimFraction } from "./decimals.ts";
import { parseMoment, parseTime } from "./moments.ts";

/*
 * How `where` compares. A row's value and an operand are each brought into one canonical text for the column's type, so
 * that equal values have equal texts and can be looked up in a Map. Text and bytes are held a byte to a character,
 * which needs no decoding and puts UTF-8 in the order of its code points.
 */

export type Scalar = string | number | boolean | null;
type Operand = Exclude<Scalar, null>;

export interface ValueType {
  readonly name: "exact" | "real" | "text" | "set" | "bytes" | "moment" | "time" | "json" | "opaque";
  /** What an operand must look like, for a warning. */
  readonly expects: string;
  /** @param text The value's JSON, or for a string, what it says. */
  fromRow(text: string, isString: boolean): string;
  /** Undefined for an operand that is no value of this type. */
  fromOperand(operand: Operand): string | undefined;
  /** NaN for values that have no order between them. */
  compare(a: string, b: string): number;
}

/** The longest operand that a `where` may have. */
export const MAX_VALUE_BYTES = 4096;
/**
 * This much of a value's JSON decides any comparison with such an operand, even if it is all escapes of six characters.
 */
const MOST_READ_BYTES = 6 * (MAX_VALUE_BYTES + 4);

/** This character is no byte, so no canonical text of a real value begins with it. */
const UNORDERED = "\u0100";
export const NULL = `${UNORDERED}null`;

const utf8Of = (text: string): string => Buffer.from(text).toString("latin1");
const unescaped = (text: string): string =>
  text.replace(/\\(?:u[\da-fA-F]{4}|[^u])/g, (escape) => utf8Of(JSON.parse(`"${escape}"`)));

const exact: ValueType = {
  name: "exact",
  expects: "a number",
  fromRow: trimFraction,
  fromOperand: (operand) => parseDecimal(String(typeof operand === "boolean" ? Number(operand) : operand)),
  compare: compareDecimals,
};

/** A FLOAT counts as the number that a message shows for it. */
const real: ValueType = {
  name: "real",
  expects: "a number",
  fromRow: (text) => String(Number(text)),
  fromOperand: (operand) => exact.fromOperand(operand) && String(Number(operand)),
  compare: (a, b) => Number(a) - Number(b),
};

const text: ValueType = {
  name: "text",
  expects: "text",
  fromRow: (value) => value,
  fromOperand: (operand) =>
    typeof operand === "boolean" || /\p{Surrogate}/u.test(String(operand)) ? undefined : utf8Of(String(operand)),
  compare: compareTexts,
};

/** As MySQL prints one: its labels, with commas between. */
const set: ValueType = {
  ...text,
  name: "set",
  expects: "labels with commas between",
  fromRow: (json) => unescaped(json.slice('["'.length, -'"]'.length).replaceAll('","', ",")),
};

const bytes: ValueType = {
  name: "bytes",
  expects: "base64",
  fromRow: (base64) => Buffer.from(base64, "base64").toString("latin1"),
  fromOperand(operand) {
    const decoded = Buffer.from(String(operand), "base64");
    const isBase64 = typeof operand !== "boolean" && decoded.toString("base64") === String(operand);
    return isBase64 ? decoded.toString("latin1") : undefined;
  },
  compare: compareTexts,
};

const moment: ValueType = {
  name: "moment",
  expects: "a date or a time such as 2027-01-04 or 2027-01-04T12:00:00Z",
  fromRow: (value) => (value.includes("T") ? trimFraction(value.replace("Z", "")) : `${value}T00:00:00`),
  fromOperand: (operand) => parseMoment(String(operand)),
  compare: compareTexts,
};

const time: ValueType = {
  name: "time",
  expects: "a time such as 12:00:00",
  fromRow: (value) => parseTime(value) ?? value,
  fromOperand: (operand) => parseTime(String(operand)),
  compare: compareDecimals,
};

/** A document that is a string, a number or a boolean. It also serves for a column whose type is not known. */
const json: ValueType = {
  name: "json",
  expects: "text, a number or a boolean",
  fromRow: (value, isString) => (isString ? value : (parseDecimal(value) ?? UNORDERED + value)),
  fromOperand(operand) {
    if (typeof operand === "boolean") return UNORDERED + operand;
    return (typeof operand === "number" ? exact : text).fromOperand(operand);
  },
  compare(a, b) {
    const [first, second] = [parseDecimal(a), parseDecimal(b)];
    if (first && second) return compareDecimals(first, second);
    return first || second || a.startsWith(UNORDERED) || b.startsWith(UNORDERED) ? Number.NaN : compareTexts(a, b);
  },
};

/** A geometry or a vector, which is only ever null or not. */
const opaque: ValueType = {
  name: "opaque",
  expects: "null",
  fromRow: () => UNORDERED,
  fromOperand: () => undefined,
  compare: () => Number.NaN,
};

const TYPES_BY_SPELLING: readonly (readonly [RegExp, ValueType])[] = [
  [/^(?:(?:tiny|small|medium|big)?int|decimal|bit|year)\b/, exact],
  [/^(?:float|double)\b/, real],
  [/^(?:(?:var)?char|\w*text|enum)\b/, text],
  [/^set\b/, set],
  [/^(?:(?:var)?binary|\w*blob)\b/, bytes],
  [/^(?:date|datetime|timestamp)\b/, moment],
  [/^time\b/, time],
  [/^json\b/, json],
];

export const VALUE_TYPES: readonly ValueType[] = TYPES_BY_SPELLING.map(([, type]) => type);

/** @param spelling As MySQL spells a column's type. */
export const valueTypeOf = (spelling: string): ValueType =>
  TYPES_BY_SPELLING.find(([pattern]) => pattern.test(spelling))?.[1] ?? opaque;

export const canonicalOperand = (type: ValueType, operand: Scalar): string | undefined =>
  operand === null ? NULL : type.fromOperand(operand);

/** For a few bytes, such as a tenant's id, a loop beats the call into native code. */
function latin1Of(source: Buffer, start: number, end: number): string {
  if (end - start > 8) return source.toString("latin1", start, end);
  let value = "";
  for (let at = start; at < end; at++) value += String.fromCharCode(source[at]!);
  return value;
}

/** The canonical text of the JSON value that lies from `start` to `end`. */
export function canonicalValue(type: ValueType, source: Buffer, start: number, end: number): string {
  const quotes = source[start] === QUOTE ? 1 : 0;
  const value = latin1Of(source, start + quotes, Math.min(end - quotes, start + quotes + MOST_READ_BYTES));
  if (quotes === 0) return value === "null" ? NULL : type.fromRow(value, false);
  return type.fromRow(value.includes("\\") ? unescaped(value) : value, true);
}
