import { isUtf8 } from "node:buffer";
import { BINARY_COLLATION, textWriter } from "../binlog/charsets/collations.ts";
import { writeBase64, writeGeometry } from "../binlog/values/binary.ts";
import { ColumnType } from "../binlog/values/column-type.ts";
import { writeDouble, writeFloat, writeVector } from "../binlog/values/floats.ts";
import { writeBits } from "../binlog/values/integers.ts";
import { putEscaped } from "../binlog/values/text.ts";
import { quoted } from "../binlog/values/value-writer.ts";
import type { ValueWriter } from "../binlog/values/value-writer.ts";
import { BACKSLASH, NEWLINE, POINT, QUOTE, SPACE, ZERO } from "../bytes/ascii.ts";
import type { Field } from "./result-reader.ts";
import type { ColumnShape } from "./table-shape.ts";

const ENUM_FLAG = 0x100;
const [LETTER_T, LETTER_Z, LETTER_E] = [0x54, 0x5a, 0x65];
const DATE_LENGTH = "2027-01-02".length;
/** A double of this many characters, with no exponent, is one that JavaScript prints the same. */
const PLAIN_DOUBLE = { WHOLE: 15, BELOW_ONE: "0.000001".length } as const;

/**
 * Turns a field of the text protocol, selected as keyset.ts does, into the JSON that the binary log gives for it.
 * The result's own type decides, so the JSON is sound even if the table has just been altered.
 */
export function fieldWriter(column: ColumnShape, { type, collation, flags }: Field): ValueWriter {
  if (column.type === "set") return setWriter(textWriter(collation));
  switch (type) {
    case ColumnType.TINY:
    case ColumnType.SHORT:
    case ColumnType.INT24:
    case ColumnType.LONG:
    case ColumnType.YEAR:
      return writeNumber;
    case ColumnType.LONGLONG:
    case ColumnType.NEWDECIMAL:
      return quoted(writeNumber);
    case ColumnType.DOUBLE:
      return column.type === "float" ? writeFloatText : writeDoubleText;
    case ColumnType.BIT:
      return writeBits;
    case ColumnType.DATE:
    case ColumnType.TIME:
      return textWriter(BINARY_COLLATION);
    case ColumnType.DATETIME:
      return momentWriter(false);
    case ColumnType.TIMESTAMP:
      return momentWriter(true);
    case ColumnType.JSON:
      return writeDocument;
    case ColumnType.GEOMETRY:
      return writeGeometry;
    case ColumnType.VECTOR:
      return writeVector;
    default:
      return collation === BINARY_COLLATION && (flags & ENUM_FLAG) === 0 ? writeBase64 : textWriter(collation);
  }
}

/** Without the zeros of ZEROFILL. */
const writeNumber: ValueWriter = (out, bytes, start, end) => {
  while (bytes[start] === ZERO && start + 1 < end && bytes[start + 1] !== POINT) start++;
  out.copy(bytes, start, end);
};

const writeFloatText: ValueWriter = (out, bytes, start, end) =>
  writeFloat(out, Number(bytes.toString("latin1", start, end)));

const writeDoubleText: ValueWriter = (out, bytes, start, end) => {
  const mayBeTiny = bytes[start]! <= ZERO;
  let isPlain = end - start <= (mayBeTiny ? PLAIN_DOUBLE.BELOW_ONE : PLAIN_DOUBLE.WHOLE);
  for (let at = start; isPlain && at < end; at++) isPlain = bytes[at] !== LETTER_E;
  if (isPlain) out.copy(bytes, start, end);
  else writeDouble(out, Number(bytes.toString("latin1", start, end)));
};

const momentWriter =
  (isUtc: boolean): ValueWriter =>
  (out, bytes, start, end) => {
    out.reserve(end - start + 3);
    const target = out.bytes;
    let to = out.length;
    target[to++] = QUOTE;
    for (let from = start; from < end; from++) target[to++] = bytes[from]!;
    target[out.length + 1 + DATE_LENGTH] = LETTER_T;
    if (isUtc) target[to++] = LETTER_Z;
    target[to++] = QUOTE;
    out.length = to;
  };

/** The number of labels, then the labels, with commas between. */
const setWriter =
  (writeText: ValueWriter): ValueWriter =>
  (out, bytes, start, end) => {
    const from = out.length;
    writeText(out, bytes, start, end);
    const [count, ...labels] = out.bytes.toString("utf8", from + 1, out.length - 1).split(",");
    while (labels.length < Number(count)) labels.unshift("");
    out.length = from;
    out.text(count === "0" ? "[]" : `["${labels.join('","')}"]`);
  };

/** The server's text without its spaces. It breaks base64 into lines, and forgets to escape the breaks. */
const writeDocument: ValueWriter = (out, bytes, start, end) => {
  out.reserve(end - start);
  let target = out.bytes;
  let to = out.length;
  let inString = false;
  let allBits = 0;
  const first = to;
  for (let from = start; from < end; from++) {
    const byte = bytes[from]!;
    allBits |= byte;
    if (byte === SPACE && !inString) continue;
    if (byte === NEWLINE) {
      out.length = to;
      out.reserve(end - from + 1);
      to = putEscaped((target = out.bytes), to, byte);
      continue;
    }
    target[to++] = byte;
    if (byte === QUOTE) inString = !inString;
    else if (byte === BACKSLASH) target[to++] = bytes[++from]!;
  }
  out.length = to;
  if (allBits < 0x80 || isUtf8(target.subarray(first, to))) return;
  out.length = first;
  out.text(target.toString("utf8", first, to));
};
