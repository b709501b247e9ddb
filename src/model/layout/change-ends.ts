import { holdsAt, skipString, skipValue } from "./json-scan.ts";

/*
 * Finds where changes end in a message that has no index, with a native search for the text between two of them.
 *
 * A JSON column can hold that text too, in a list of objects. But MySQL keeps an object's keys in order of their length,
 * so there `table` never follows `schema`. Wherever that does not settle it, the change is walked byte by byte.
 */
const BETWEEN = Buffer.from('},{"op":"');
const [SCHEMA, TABLE] = [Buffer.from(',"schema":"'), Buffer.from(',"table":')];

function opensChange(changes: Buffer, op: number): boolean {
  const schema = skipString(changes, op);
  return holdsAt(changes, schema, SCHEMA) && holdsAt(changes, skipString(changes, schema + SCHEMA.length - 1), TABLE);
}

/** @param changes Those of one message, with their commas and nothing else. @param at Where one starts. */
export function changeEnd(changes: Buffer, at: number): number {
  const found = changes.indexOf(BETWEEN, at);
  if (found < 0) return changes.length;
  return opensChange(changes, found + BETWEEN.length - 1) ? found + 1 : skipValue(changes, at);
}
