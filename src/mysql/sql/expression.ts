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

/** The catalogue escapes an expression as if it were a string. */
export function digestCatalogued(expression: string): number {
  const text = `(${expression.replace(/\\(.)/gs, "$1")})`;
  return digestExpression(new SqlTokens(text, { ansiQuotes: false, backslashEscapes: true, serverVersion: 0 }));
}
