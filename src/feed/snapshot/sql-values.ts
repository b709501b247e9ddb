import type { ColumnStructure } from "../../mysql/catalogue/table-structure.ts";
import { compareDecimals, wholeLength } from "../filters/decimals.ts";
import { isOnCalendar } from "../filters/moments.ts";
import type { ValueType } from "../filters/value-types.ts";

/*
 * A filter's values as SQL. Each comes from a canonical text: digits for a number or a time, and else bytes, which are
 * written in hex. So nothing that a subscriber typed reaches a query as it was.
 */

export interface Literal {
  readonly sql: string;
  /** False if it was cut to the digits that the column has, or if SQL takes other values for equal to it. */
  readonly isExact: boolean;
}

const MOST_DECIMAL_DIGITS = 65;
const [FLOAT_ERROR, LEAST_FLOAT] = [2 ** -22, 2 ** -149];
const LONGEST_TIME = "8385959";
/** Well within what a TIMESTAMP holds. */
const TIMESTAMPS = { FROM: "1970-01-02", TO: "2038-01-18" } as const;
/** These spell each character in one way. */
const PLAIN_CHARSETS = /^(?:utf|ucs2$|latin1$)/;
/** U+FFFD in UTF-8. In a message it may stand for any stray bytes. */
const REPLACEMENT = "\xef\xbf\xbd";

export const bytesLiteral = (value: string): string => `X'${Buffer.from(value, "latin1").toString("hex")}'`;

/** Undefined where MySQL cannot be trusted to compare the column with the value as the filter does. */
export function literalFor(column: ColumnStructure, type: ValueType, value: string): Literal | undefined {
  switch (type.name) {
    case "exact":
      return numberLiteral(column, value);
    case "moment":
      return momentLiteral(column, value);
    case "time":
      return timeLiteral(column, value);
    case "bytes":
      // An index on BINARY(n) pads or cuts what it looks for.
      return {
        sql: `_binary ${bytesLiteral(value)}`,
        isExact: column.type !== "binary" || value.length === column.size,
      };
    case "text":
      return textLiteral(column, value);
    default:
      return undefined;
  }
}

/** Between these lies any FLOAT or DOUBLE that is shown as the number, even after SQL has rounded it to (M, D). */
export function realBounds({ scale }: ColumnStructure, value: number): [least: number, most: number] {
  const slack = (scale === undefined ? LEAST_FLOAT : 2 * 10 ** -scale) + Math.abs(value) * FLOAT_ERROR;
  return [value - slack, value + slack];
}

/** Cuts a fraction to so many digits. An index would round it. */
function cut(value: string, digits = 0): Literal {
  const sql = value.slice(0, wholeLength(value) + (digits > 0 ? digits + 1 : 0));
  return { sql, isExact: sql === value };
}

function numberLiteral({ type, size = 1, scale }: ColumnStructure, value: string): Literal | undefined {
  const literal = cut(value, scale);
  const isWithin = (least: string, most: string): boolean =>
    compareDecimals(value, least) >= 0 && compareDecimals(value, most) <= 0;
  // MySQL reads 27 as the year 2027.
  if (type === "year") return value === "0" || isWithin("1901", "2155") ? literal : undefined;
  if (type === "bit") return isWithin("0", String(2n ** BigInt(size) - 1n)) ? literal : undefined;
  return literal.sql.replace(/\D/g, "").length <= MOST_DECIMAL_DIGITS ? literal : undefined;
}

function momentLiteral({ type, size }: ColumnStructure, value: string): Literal | undefined {
  if (!isOnCalendar(value) || value.startsWith("0000")) return undefined;
  if (type === "timestamp" && (value < TIMESTAMPS.FROM || value > TIMESTAMPS.TO)) return undefined;
  const [date, clock] = value.split("T");
  if (type === "date") return { sql: `'${date}'`, isExact: clock === "00:00:00" };
  const { sql, isExact } = cut(`${date} ${clock}`, size);
  return { sql: `'${sql}'`, isExact };
}

function timeLiteral({ size }: ColumnStructure, value: string): Literal | undefined {
  if (compareDecimals(value.replace("-", ""), LONGEST_TIME) > 0) return undefined;
  const { sql, isExact } = cut(value, size);
  const withColons = sql.replace(/\d+/, (digits) => digits.padStart(6, "0").replace(/(\d\d)(\d\d)$/, ":$1:$2"));
  return { sql: `TIME'${withColons}'`, isExact };
}

/** In the column's own collation, so that an index serves. That may ignore case, accents and spaces at the end. */
function textLiteral({ type, charset, collation }: ColumnStructure, value: string): Literal | undefined {
  // Other sets have several codes for some characters, and show one that Unicode lacks as a question mark.
  const hasOneSpelling = PLAIN_CHARSETS.test(charset)
    ? !value.includes(REPLACEMENT)
    : (charset === "armscii8" ? /^\w*$/ : /^[\w -]*$/).test(value) || (charset === "ascii" && !value.includes("?"));
  // An ENUM's index finds an empty label or the invalid value, but not both.
  if (!hasOneSpelling || charset === "binary" || (type === "enum" && value.trim() === "")) return undefined;
  return {
    sql: `CONVERT(_utf8mb4 ${bytesLiteral(value)} USING \`${charset}\`) COLLATE \`${collation}\``,
    isExact: false,
  };
}
