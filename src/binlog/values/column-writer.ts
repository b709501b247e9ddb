import { BINARY_COLLATION, textWriter } from "../charsets/collations.ts";
import { writeBinaryJson } from "./binary-json.ts";
import { paddedBinaryWriter, writeBase64, writeGeometry } from "./binary.ts";
import type { ColumnStorage } from "./column-storage.ts";
import { ColumnType } from "./column-type.ts";
import { writeDecimal } from "./decimal.ts";
import { writeStoredDouble, writeStoredFloat, writeVector } from "./floats.ts";
import { integerWriter, writeBits, writeYear } from "./integers.ts";
import { enumWriter, setWriter } from "./labels.ts";
import type { ColumnTraits } from "./table-metadata.ts";
import { datetimeWriter, timestampWriter, timeWriter, writeDate } from "./temporal.ts";
import { quoted } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

/** To be called for each column in order. Some take a trait that they have no use for, since the server lists it. */
export function columnWriter({ type, size, precision, scale }: ColumnStorage, traits: ColumnTraits): ValueWriter {
  switch (type) {
    case ColumnType.YEAR:
      traits.nextIsUnsigned();
      return writeYear;
    case ColumnType.FLOAT:
      traits.nextIsUnsigned();
      return writeStoredFloat;
    case ColumnType.DOUBLE:
      traits.nextIsUnsigned();
      return writeStoredDouble;
    case ColumnType.NEWDECIMAL:
      traits.nextIsUnsigned();
      return quoted((out, bytes, start) => writeDecimal(out, bytes, start, precision, scale));
    case ColumnType.BIT:
      return writeBits;
    case ColumnType.DATE:
      return writeDate;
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
      return stringWriter(traits.nextCollation(), writeBase64);
    case ColumnType.ENUM:
      return enumWriter(traits.nextEnumLabels(), textWriter(traits.nextLabelCollation()));
    case ColumnType.SET:
      return setWriter(traits.nextSetLabels(), textWriter(traits.nextLabelCollation()));
    case ColumnType.JSON:
      return writeBinaryJson;
    case ColumnType.GEOMETRY:
      return writeGeometry;
    case ColumnType.VECTOR:
      traits.nextCollation();
      return writeVector;
    default:
      return integerWriter(size, traits.nextIsUnsigned());
  }
}

const stringWriter = (collation: number, writeBinary: ValueWriter): ValueWriter =>
  collation === BINARY_COLLATION ? writeBinary : textWriter(collation);
