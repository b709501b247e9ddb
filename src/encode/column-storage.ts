import { ByteReader, Undecodable } from "../model/bytes/byte-reader.ts";
import { ColumnType } from "./column-type.ts";
import { decimalSize } from "./decimal.ts";
import { fractionSize } from "./temporal.ts";

/** How a column's values lie in a row. */
export interface ColumnStorage {
  readonly type: number;
  /** The size of the length that precedes each value, or 0 if all have one size. */
  readonly lengthSize: number;
  /** The size of every value, or for a CHAR or a BINARY of the longest. */
  readonly size: number;
  /** A DECIMAL's digits. */
  readonly precision: number;
  /** The digits after the point of a DECIMAL or a time. */
  readonly scale: number;
}

/** From a table map's type bytes, and the metadata that says more about each. */
export function readStorage(types: Buffer, metadata: Buffer): ColumnStorage[] {
  const reader = new ByteReader(metadata);
  const columns = Array.from(types, (type) => readColumn(type, reader));
  if (!reader.done) throw new Undecodable("its table map has metadata for no column");
  return columns;
}

function fixed(type: number, size: number, scale = 0, precision = 0): ColumnStorage {
  return { type, lengthSize: 0, size, precision, scale };
}

function variable(type: number, lengthSize: number, size = 0): ColumnStorage {
  return { type, lengthSize, size, precision: 0, scale: 0 };
}

function within(most: number, size: number): number {
  if (size < 1 || size > most) throw new Undecodable("a column has an impossible size");
  return size;
}

function readColumn(type: number, metadata: ByteReader): ColumnStorage {
  switch (type) {
    case ColumnType.TINY:
    case ColumnType.YEAR:
      return fixed(type, 1);
    case ColumnType.SHORT:
      return fixed(type, 2);
    case ColumnType.INT24:
    case ColumnType.DATE:
      return fixed(type, 3);
    case ColumnType.LONG:
      return fixed(type, 4);
    case ColumnType.LONGLONG:
      return fixed(type, 8);
    case ColumnType.FLOAT:
    case ColumnType.DOUBLE:
      metadata.skip(1);
      return fixed(type, type === ColumnType.FLOAT ? 4 : 8);
    case ColumnType.NEWDECIMAL: {
      const [precision, scale] = [metadata.uint(1), metadata.uint(1)];
      return fixed(type, decimalSize(precision, scale), scale, precision);
    }
    case ColumnType.BIT: {
      const [oddBits, wholeBytes] = [metadata.uint(1), metadata.uint(1)];
      return fixed(type, within(8, wholeBytes + Math.sign(oddBits)));
    }
    case ColumnType.TIME2:
      return withFraction(type, 3, metadata.uint(1));
    case ColumnType.TIMESTAMP2:
      return withFraction(type, 4, metadata.uint(1));
    case ColumnType.DATETIME2:
      return withFraction(type, 5, metadata.uint(1));
    case ColumnType.VARCHAR:
      return variable(type, metadata.uint(2) > 255 ? 2 : 1);
    case ColumnType.BLOB:
    case ColumnType.JSON:
    case ColumnType.GEOMETRY:
    case ColumnType.VECTOR:
      return variable(type, within(4, metadata.uint(1)));
    case ColumnType.STRING:
      return readString(metadata.uint(1), metadata.uint(1));
    default:
      throw new Undecodable(`column type ${type} is not known`);
  }
}

const withFraction = (type: number, size: number, scale: number) => fixed(type, size + fractionSize(scale), scale);

/** The first byte is the real type, in which bits 4 and 5 are flipped by bits 8 and 9 of the size. */
function readString(first: number, second: number): ColumnStorage {
  const type = first | 0x30;
  const size = second | ((~first & 0x30) << 4);
  if (type === ColumnType.STRING) return variable(type, size > 255 ? 2 : 1, size);
  if (type === ColumnType.ENUM) return fixed(type, within(2, size));
  if (type === ColumnType.SET) return fixed(type, within(8, size));
  throw new Undecodable(`column type ${type} is not known`);
}
