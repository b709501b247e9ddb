/** The parts of a column's type as MySQL spells it, such as `decimal(12,2) unsigned` or `enum('new','paid')`. */
export interface ColumnSpelling {
  /** `decimal` */
  readonly base: string;
  /** The first number in brackets: a length, a precision, or the digits of a second. */
  readonly size: number | undefined;
  /** The second. */
  readonly scale: number | undefined;
  readonly isUnsigned: boolean;
  /** Of an ENUM or a SET. */
  readonly labels: readonly string[];
}

const ESCAPED: Partial<Record<string, string>> = { "0": "\0", n: "\n", r: "\r" };

export function parseColumnType(type: string): ColumnSpelling {
  const [, base = "", size, scale] = /^(\w*)(?:\((\d+)(?:,(\d+))?\))?/.exec(type)!;
  const labels = Array.from(type.matchAll(/'((?:[^']|'')*)'/g), ([, label]) =>
    label!.replace(/''|\\(.)/gs, (_, escaped: string = "'") => ESCAPED[escaped] ?? escaped),
  );
  return {
    base,
    size: size === undefined ? undefined : Number(size),
    scale: scale === undefined ? undefined : Number(scale),
    isUnsigned: labels.length === 0 && type.includes(" unsigned"),
    labels,
  };
}
