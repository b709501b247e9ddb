import { paddedBinaryFormat, putBase64, putGeometry } from "./binary.ts";
import { BINARY_COLLATION, textFormat, textWriter } from "./charsets/collations.ts";
import type { ColumnStorage } from "./column-storage.ts";
import { ColumnType } from "./column-type.ts";
import { putStoredFloat, putVector } from "./floats.ts";
import { Kind, writtenBy } from "./format.ts";
import type { Format } from "./format.ts";
import { putBits, putYear } from "./integers.ts";
import { enumFormat, setFormat } from "./labels.ts";
import type { ColumnTraits } from "./table-metadata.ts";
import { timeWriter } from "./temporal.ts";

/** To be called for each column in order. Some take a trait that they have no use for, since the server lists it. */
export function columnFormat({ type, size, precision, scale }: ColumnStorage, traits: ColumnTraits): Format {
  switch (type) {
    case ColumnType.YEAR:
      traits.nextIsUnsigned();
      return writtenBy(putYear);
    case ColumnType.FLOAT:
      traits.nextIsUnsigned();
      return writtenBy(putStoredFloat);
    case ColumnType.DOUBLE:
      traits.nextIsUnsigned();
      return { kind: Kind.DOUBLE };
    case ColumnType.NEWDECIMAL:
      traits.nextIsUnsigned();
      return { kind: Kind.DECIMAL, precision, scale };
    case ColumnType.BIT:
      return writtenBy(putBits);
    case ColumnType.DATE:
      return { kind: Kind.DATE };
    case ColumnType.TIME2:
      return writtenBy(timeWriter(scale));
    case ColumnType.DATETIME2:
      return { kind: Kind.DATETIME, scale };
    case ColumnType.TIMESTAMP2:
      return { kind: Kind.TIMESTAMP, scale };
    case ColumnType.STRING:
      return stringFormat(traits.nextCollation(), paddedBinaryFormat(size));
    case ColumnType.VARCHAR:
    case ColumnType.BLOB:
      return stringFormat(traits.nextCollation(), writtenBy(putBase64));
    case ColumnType.ENUM:
      return enumFormat(traits.nextEnumLabels(), textWriter(traits.nextLabelCollation()));
    case ColumnType.SET:
      return setFormat(traits.nextSetLabels(), textWriter(traits.nextLabelCollation()));
    case ColumnType.JSON:
      return { kind: Kind.JSON };
    case ColumnType.GEOMETRY:
      return writtenBy(putGeometry);
    case ColumnType.VECTOR:
      traits.nextCollation();
      return writtenBy(putVector);
    case ColumnType.LONGLONG:
      return { kind: traits.nextIsUnsigned() ? Kind.UNSIGNED_BIGINT : Kind.BIGINT };
    default:
      return { kind: traits.nextIsUnsigned() ? Kind.UNSIGNED_INT : Kind.INT };
  }
}

const stringFormat = (collation: number, binary: Format): Format =>
  collation === BINARY_COLLATION ? binary : textFormat(collation);
