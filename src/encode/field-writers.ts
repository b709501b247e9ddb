import { isUtf8 } from "node:buffer";
import { BACKSLASH, NEWLINE, POINT, QUOTE, SPACE, ZERO } from "../model/bytes/ascii.ts";
import { bytesOf } from "../model/bytes/byte-view.ts";
import { putBase64, putGeometry } from "./binary.ts";
import { BINARY_COLLATION, textWriter } from "./charsets/collations.ts";
import { ColumnType } from "./column-type.ts";
import { putDouble, putFloat, putVector } from "./floats.ts";
import { putBits } from "./integers.ts";
import type { Field } from "./result-field.ts";
import { copyPlain, putEscaped } from "./text.ts";
import { needing, putByte, putQuote } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

const ENUM_FLAG = 0x100;
const MOST_LABELS = 64;
const [LETTER_T, LETTER_Z, LETTER_E] = [0x54, 0x5a, 0x65];
const DATE_LENGTH = "2027-01-02".length;
/** A double of this many characters, with no exponent, is one that JavaScript prints the same. */
const PLAIN_DOUBLE = { WHOLE: 15, BELOW_ONE: "0.000001".length } as const;

/**
 * Turns a field of the text protocol, selected as keyset.ts does, into the JSON that the binary log gives for it.
 * The result's own type decides, so the JSON is sound even if the table has just been altered.
 */
export function fieldWriter(column: { readonly type: string }, { type, collation, flags }: Field): ValueWriter {
  if (column.type === "set") return setWriter(textWriter(collation));
  switch (type) {
    case ColumnType.TINY:
    case ColumnType.SHORT:
    case ColumnType.INT24:
    case ColumnType.LONG:
    case ColumnType.YEAR:
      return putNumber;
    case ColumnType.LONGLONG:
    case ColumnType.NEWDECIMAL:
      return putQuotedNumber;
    case ColumnType.DOUBLE:
      return column.type === "float" ? putFloatText : putDoubleText;
    case ColumnType.BIT:
      return putBits;
    case ColumnType.DATE:
    case ColumnType.TIME:
      return textWriter(BINARY_COLLATION);
    case ColumnType.DATETIME:
      return momentWriter(false);
    case ColumnType.TIMESTAMP:
      return momentWriter(true);
    case ColumnType.JSON:
      return putDocument;
    case ColumnType.GEOMETRY:
      return putGeometry;
    case ColumnType.VECTOR:
      return putVector;
    default:
      return collation === BINARY_COLLATION && (flags & ENUM_FLAG) === 0 ? putBase64 : textWriter(collation);
  }
}

/** For text that needs no escapes. */
const putPlain: ValueWriter = (target, at, source, start, end) => at + copyPlain(target, at, source, start, end, 0);

/** Without the zeros of ZEROFILL. */
const putNumber: ValueWriter = (target, at, source, start, end) => {
  while (start + 1 < end && source.getUint8(start) === ZERO && source.getUint8(start + 1) !== POINT) start++;
  return putPlain(target, at, source, start, end);
};

const putQuotedNumber: ValueWriter = (target, at, source, start, end) =>
  putQuote(target, putNumber(target, putQuote(target, at), source, start, end));

const numberAt = (source: DataView, start: number, end: number): number =>
  Number(bytesOf(source, start, end).toString("latin1"));

const putFloatText: ValueWriter = (target, at, source, start, end) =>
  putFloat(target, at, numberAt(source, start, end));

const putDoubleText: ValueWriter = (target, at, source, start, end) => {
  const mayBeTiny = source.getUint8(start) <= ZERO;
  let isPlain = end - start <= (mayBeTiny ? PLAIN_DOUBLE.BELOW_ONE : PLAIN_DOUBLE.WHOLE);
  for (let from = start; isPlain && from < end; from++) isPlain = source.getUint8(from) !== LETTER_E;
  return isPlain ? putPlain(target, at, source, start, end) : putDouble(target, at, numberAt(source, start, end));
};

const momentWriter =
  (isUtc: boolean): ValueWriter =>
  (target, at, source, start, end) => {
    const after = putPlain(target, putQuote(target, at), source, start, end);
    target.setUint8(at + 1 + DATE_LENGTH, LETTER_T);
    return putQuote(target, isUtc ? putByte(target, after, LETTER_Z) : after);
  };

/** The number of labels, then the labels, with commas between. */
const setWriter = (putText: ValueWriter): ValueWriter =>
  needing(MOST_LABELS * '"",'.length, (target, at, source, start, end) => {
    const text = bytesOf(target, at + 1, putText(target, at, source, start, end) - 1).toString();
    const [count, ...labels] = text.split(",");
    while (labels.length < Number(count)) labels.unshift("");
    return at + bytesOf(target, at).write(count === "0" ? "[]" : `["${labels.join('","')}"]`);
  });

/** The server's text without its spaces. It breaks base64 into lines, and forgets to escape the breaks. */
const putDocument: ValueWriter = (target, at, source, start, end) => {
  const first = at;
  let inString = false;
  let allBits = 0;
  for (let from = start; from < end; from++) {
    const byte = source.getUint8(from);
    allBits |= byte;
    if (byte === SPACE && !inString) continue;
    at = byte === NEWLINE ? putEscaped(target, at, byte) : putByte(target, at, byte);
    if (byte === QUOTE) inString = !inString;
    else if (byte === BACKSLASH) at = putByte(target, at, source.getUint8(++from));
  }
  if (allBits < 0x80 || isUtf8(bytesOf(target, first, at))) return at;
  return first + bytesOf(target, first).write(bytesOf(target, first, at).toString());
};
