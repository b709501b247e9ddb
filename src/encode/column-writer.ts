import { putBinaryJson } from "./binary-json.ts";
import { paddedBinaryWriter, putBase64, putGeometry } from "./binary.ts";
import { BINARY_COLLATION, textWriter } from "./charsets/collations.ts";
import type { ColumnStorage } from "./column-storage.ts";
import { ColumnType } from "./column-type.ts";
import { putDecimal } from "./decimal.ts";
import { putStoredDouble, putStoredFloat, putVector } from "./floats.ts";
import { integerWriter, putBits, putYear } from "./integers.ts";
import { enumWriter, setWriter } from "./labels.ts";
import type { ColumnTraits } from "./table-metadata.ts";
import { datetimeWriter, timestampWriter, timeWriter, putStoredDate } from "./temporal.ts";
import { putQuote } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

/** To be called for each column in order. Some take a trait that they have no use for, since the server lists it. */
export function columnWriter({ type, size, precision, scale }: ColumnStorage, traits: ColumnTraits): ValueWriter {
  switch (type) {
    case ColumnType.YEAR:
      traits.nextIsUnsigned();
      return putYear;
    case ColumnType.FLOAT:
      traits.nextIsUnsigned();
      return putStoredFloat;
    case ColumnType.DOUBLE:
      traits.nextIsUnsigned();
      return putStoredDouble;
    case ColumnType.NEWDECIMAL:
      traits.nextIsUnsigned();
      return (target, at, source, start) =>
        putQuote(target, putDecimal(target, putQuote(target, at), source, start, precision, scale));
    case ColumnType.BIT:
      return putBits;
    case ColumnType.DATE:
      return putStoredDate;
    case ColumnType.TIME2:
      return timeWriter(scale);
    case ColumnType.DATETIME2:
      return datetimeWriter(scale);
    case ColumnType.TIMESTAMP2:
      return timestampWriter(scale);
    case ColumnType.STRING:
      return stringWriter(traits.nextCollation(), paddedBinaryWriter(size));
    case ColumnType.VARCHAR:
    case ColumnType.BLOB:
      return stringWriter(traits.nextCollation(), putBase64);
    case ColumnType.ENUM:
      return enumWriter(traits.nextEnumLabels(), textWriter(traits.nextLabelCollation()));
    case ColumnType.SET:
      return setWriter(traits.nextSetLabels(), textWriter(traits.nextLabelCollation()));
    case ColumnType.JSON:
      return putBinaryJson;
    case ColumnType.GEOMETRY:
      return putGeometry;
    case ColumnType.VECTOR:
      traits.nextCollation();
      return putVector;
    default:
      return integerWriter(size, traits.nextIsUnsigned());
  }
}

const stringWriter = (collation: number, putBinary: ValueWriter): ValueWriter =>
  collation === BINARY_COLLATION ? putBinary : textWriter(collation);
