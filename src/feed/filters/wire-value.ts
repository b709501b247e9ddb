import { QUOTE } from "../../model/bytes/ascii.ts";

/*
 * `where` compares values by their JSON text, read as Latin-1 so that nothing is decoded. A string loses its quotes,
 * which makes 7 match "7", unless it would then pass for null, true or false.
 */

export type Scalar = string | number | boolean | null;

/** No filter can hold a longer value. */
export const MAX_VALUE_BYTES = 4096;

const KEYWORDS = new Set(["null", "true", "false"]);
/** JSON text never holds a line break, so this equals no value. */
export const UNMATCHABLE = "\n";

export function wireValueAt(bytes: Buffer, start: number, end: number): string {
  if (end - start > MAX_VALUE_BYTES) return UNMATCHABLE;
  if (bytes[start] === QUOTE) {
    const text = bytes.toString("latin1", start + 1, end - 1);
    return KEYWORDS.has(text) ? `"${text}"` : text;
  }
  const text = bytes.toString("latin1", start, end);
  return text === "-0" ? "0" : text;
}

export function wireValueOf(value: Scalar): string {
  const bytes = Buffer.from(JSON.stringify(value));
  return wireValueAt(bytes, 0, bytes.length);
}
