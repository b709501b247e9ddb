/* Exact numbers, as text in one plain form: no exponent, no plus sign, and no zero that could be left out. */

const NUMBER = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;

/** The plain form of a number in any usual spelling, or undefined if the text is not a number. */
export function parseDecimal(text: string): string | undefined {
  const [, sign, whole, fraction = "", exponent = "0"] = NUMBER.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const point = whole.length + Number(exponent);
  const digits = "0".repeat(Math.max(-point, 0)) + (whole + fraction).padEnd(point, "0");
  const before = digits.slice(0, Math.max(point, 0)).replace(/^0+/, "") || "0";
  return trimFraction(`${sign === "-" ? "-" : ""}${before}.${digits.slice(Math.max(point, 0))}`);
}

/** Drops the zeros at the end of a fraction, and then a point with nothing behind it. */
export function trimFraction(text: string): string {
  if (!text.includes(".")) return text;
  let end = text.length;
  while (text[end - 1] === "0") end--;
  const trimmed = text.slice(0, text[end - 1] === "." ? end - 1 : end);
  return trimmed === "-0" ? "0" : trimmed;
}

/** How many characters stand before the point. */
export const wholeLength = (text: string): number => (text.includes(".") ? text.indexOf(".") : text.length);

export const compareTexts = (a: string, b: string): number => (a < b ? -1 : Number(a > b));

export function compareDecimals(a: string, b: string): number {
  const isNegative = a.startsWith("-");
  if (isNegative !== b.startsWith("-")) return isNegative ? -1 : 1;
  const order = wholeLength(a) - wholeLength(b) || compareTexts(a, b);
  return isNegative ? -order : order;
}
