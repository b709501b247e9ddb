import { charsetWriter, isCharset } from "../../encode/charsets/collations.ts";
import { jsonOf } from "../../encode/value-writer.ts";
import { shortDigest } from "../../model/short-digest.ts";
import { SqlTokens } from "./tokens.ts";

/** The server marks an expression's strings with the character set of the session that last rebuilt the table. */
const INTRODUCER = /^_(?!BINARY)/;

/**
 * Takes a generated column's expression, with its parentheses. Two have one digest if they differ only in white space,
 * quoting, case and parentheses around the whole.
 */
export function digestExpression(sql: SqlTokens): number {
  let parts: string[] = [];
  let depth = 0;
  do {
    const { kind, text, key } = sql.take();
    depth += Number(key === "(") - Number(key === ")");
    if (kind === "string") parts.push(`'${text}`);
    else if (!INTRODUCER.test(key) || sql.peek().kind !== "string") parts.push(text.toLowerCase());
  } while (depth > 0 && !sql.done);
  // In `(a) + (b)` these two are no pair, but the same is then taken from any expression that is to be equal.
  while (parts[0] === "(" && parts.at(-1) === ")") parts = parts.slice(1, -1);
  return shortDigest(parts);
}

const CONTROL_ESCAPES: Readonly<Record<string, string>> = { 0: "\0", n: "\n", r: "\r", Z: "\x1a" };

const unescaped = (text: string): string =>
  text.replace(/\\(.)/gs, (_, escaped: string) => CONTROL_ESCAPES[escaped] ?? escaped);

/** The catalogue escapes an expression as if it were a string. */
export function digestCatalogued(expression: string): number {
  const text = `(${unescaped(expression)})`;
  return digestExpression(new SqlTokens(text, { ansiQuotes: false, backslashEscapes: true, serverVersion: 0 }));
}

/** The catalogue shows each byte of a string as one character. */
const CATALOGUED_STRING = /\b_([a-z\d]+)'((?:[^'\\]|\\.)*)'/gs;
const CONVERSION = /\bconvert\(| using \w+\)/g;

/**
 * A catalogued expression in a form that outlasts any ALTER TABLE. The first of those converts its strings and numbers to
 * the character sets of the columns beside them.
 */
export const withoutCharsets = (expression: string): string =>
  unescaped(expression)
    .replace(CATALOGUED_STRING, (whole, charset: string, bytes: string) =>
      charset !== "binary" && isCharset(charset)
        ? jsonOf(charsetWriter(charset), Buffer.from(unescaped(bytes), "latin1"))
        : whole,
    )
    .replace(CONVERSION, "");
