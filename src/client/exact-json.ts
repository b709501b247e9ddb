/** A number in a JSON column that a double cannot hold, such as 9007199254740993. */
export class ExactNumber {
  /** Every digit. */
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  toString(): string {
    return this.text;
  }

  /** The nearest double, for arithmetic. */
  valueOf(): number {
    return Number(this.text);
  }

  /** The number as it came. Where there is no `JSON.rawJSON`, as in Node 20, its digits in quotes: use `stringifyJson`. */
  toJSON(): unknown {
    const { rawJSON }: { rawJSON?: (text: string) => unknown } = Object(JSON);
    return rawJSON?.(this.text) ?? this.text;
  }
}

/** A double holds any 15 digits. Written out like this, the search costs 3% of a parse, and with `{16}` 40%. */
const MANY_DIGITS = new RegExp(`${String.raw`[\d.]`.repeat(16)}[\\d.]*(?:[eE][+-]?\\d+)?`, "g");
const LONG_NUMBER_OR_QUOTE = /\\.|"|[:,[]\s*(-?\d[\d.]{15,}(?:e[+-]?\d+)?)/gi;

const significantDigits = (number: string): string =>
  /[1-9](?:\d*[1-9])?/.exec(number.replace(/e.*|\./gi, ""))?.[0] ?? "";

/** Whether the double that it becomes is printed with other digits. */
function isRounded(number: string): boolean {
  const printed = String(Number(number));
  return printed !== number && significantDigits(printed) !== significantDigits(number);
}

/** The characters on either side of a number's digits. Those of a quoted BIGINT, or within a hash, have others. */
const AROUND_A_NUMBER = /^[-:,[\s][,\]}\s]$/;

/** Text that looks like JSON may mislead it, which costs only time. */
function mayRound(text: string): boolean {
  MANY_DIGITS.lastIndex = 0;
  for (let found; (found = MANY_DIGITS.exec(text));) {
    const around = text.charAt(found.index - 1) + text.charAt(MANY_DIGITS.lastIndex);
    if (AROUND_A_NUMBER.test(around) && isRounded(found[0])) return true;
  }
  return false;
}

/** Numbers get past the built-in JSON functions as strings that begin with this, which no user's text can foresee. */
const newMark = (): string => crypto.getRandomValues(new Uint32Array(4)).join("x") + "x";

/** `JSON.parse`, except that a number which that would round becomes an `ExactNumber`. */
export const parseJson: (text: string) => ReturnType<typeof JSON.parse> = (text) => {
  if (!mayRound(text)) return JSON.parse(text);
  const mark = newMark();
  let isInString = false;
  const marked = text.replace(LONG_NUMBER_OR_QUOTE, (found, number: string | undefined) => {
    if (found === '"') isInString = !isInString;
    return number === undefined || isInString || !isRounded(number) ? found : `${found[0]}"${mark}${number}"`;
  });
  return JSON.parse(marked, (_key, value: unknown) =>
    typeof value === "string" && value.startsWith(mark) ? new ExactNumber(value.slice(mark.length)) : value,
  );
};

/** `JSON.stringify`, except that an `ExactNumber` is written as a number in every runtime. */
export function stringifyJson(value: unknown): string {
  let mark: string | undefined;
  const text = JSON.stringify(value, function (this: Record<string, unknown>, key, converted: unknown) {
    const original = this[key];
    return original instanceof ExactNumber ? (mark ??= newMark()) + original.text : converted;
  });
  return mark === undefined ? text : text.replace(new RegExp(`"${mark}([^"]*)"`, "g"), "$1");
}
