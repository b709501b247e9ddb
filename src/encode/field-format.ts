import { putBase64, putGeometry } from "./binary.ts";
import { BINARY_COLLATION, textFormat, textWriter } from "./charsets/collations.ts";
import { ColumnType } from "./column-type.ts";
import { putVector } from "./floats.ts";
import { Kind, writtenBy } from "./format.ts";
import type { Format } from "./format.ts";
import { putBits } from "./integers.ts";
import { printedSetFormat, putPrintedFloat, putPrintedJson } from "./printed-values.ts";
import type { Field } from "./result-field.ts";

const ENUM_FLAG = 0x100;

/**
 * Turns a field of the text protocol, selected as keyset.ts does, into the JSON that the binary log gives for it.
 * The result's own type decides, so the JSON is sound even if the table has just been altered.
 */
export function fieldFormat(column: { readonly type: string }, { type, collation, flags }: Field): Format {
  if (column.type === "set") return printedSetFormat(textWriter(collation));
  switch (type) {
    case ColumnType.TINY:
    case ColumnType.SHORT:
    case ColumnType.INT24:
    case ColumnType.LONG:
    case ColumnType.YEAR:
      return { kind: Kind.PRINTED_INT };
    case ColumnType.LONGLONG:
    case ColumnType.NEWDECIMAL:
      return { kind: Kind.PRINTED_BIG_NUMBER };
    case ColumnType.DOUBLE:
      return column.type === "float" ? writtenBy(putPrintedFloat) : { kind: Kind.PRINTED_DOUBLE };
    case ColumnType.BIT:
      return writtenBy(putBits);
    case ColumnType.DATE:
    case ColumnType.TIME:
      return { kind: Kind.UTF8 };
    case ColumnType.DATETIME:
      return { kind: Kind.PRINTED_DATETIME };
    case ColumnType.TIMESTAMP:
      return { kind: Kind.PRINTED_TIMESTAMP };
    case ColumnType.JSON:
      return writtenBy(putPrintedJson);
    case ColumnType.GEOMETRY:
      return writtenBy(putGeometry);
    case ColumnType.VECTOR:
      return writtenBy(putVector);
    default:
      return collation === BINARY_COLLATION && (flags & ENUM_FLAG) === 0 ? writtenBy(putBase64) : textFormat(collation);
  }
}
