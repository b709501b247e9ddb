import { ByteReader, Undecodable } from "../model/bytes/byte-reader.ts";

/** The fields that end a table map. The others, such as visibility, have no bearing on values. */
const Field = {
  SIGNEDNESS: 1,
  DEFAULT_CHARSET: 2,
  COLUMN_CHARSET: 3,
  COLUMN_NAME: 4,
  SET_LABELS: 5,
  ENUM_LABELS: 6,
  GEOMETRY_TYPES: 7,
  SIMPLE_PRIMARY_KEY: 8,
  PRIMARY_KEY_WITH_PREFIX: 9,
  LABEL_DEFAULT_CHARSET: 10,
  LABEL_COLUMN_CHARSET: 11,
  /** Our own, in the map of an event that we hold: the columns whose values have been erased from its rows. */
  ERASED_COLUMNS: 240,
} as const;

/** Each field is a type u8, then its bytes, sized. */
export type MetadataFields = ReadonlyMap<number, Buffer>;

export function readFields(bytes: Buffer): MetadataFields {
  return new Map(readAll(bytes, (reader) => [reader.uint(1), reader.sized()]));
}

function readAll<Item>(bytes: Buffer | undefined, readItem: (reader: ByteReader) => Item): Item[] {
  const items: Item[] = [];
  for (const reader = new ByteReader(bytes ?? Buffer.alloc(0)); !reader.done;) items.push(readItem(reader));
  return items;
}

export function readColumnNames(fields: MetadataFields): string[] {
  return readAll(fields.get(Field.COLUMN_NAME), (reader) => reader.sized().toString());
}

export function readGeometryTypes(fields: MetadataFields): number[] {
  return readAll(fields.get(Field.GEOMETRY_TYPES), (reader) => reader.packed());
}

/** The indexes of the key's columns. Where the key holds a prefix of a column, the whole value is as unique. */
export function readPrimaryKey(fields: MetadataFields): number[] {
  const withPrefixes = readAll(fields.get(Field.PRIMARY_KEY_WITH_PREFIX), readPair).map(([column]) => column);
  return [...withPrefixes, ...readAll(fields.get(Field.SIMPLE_PRIMARY_KEY), (reader) => reader.packed())];
}

export const readErasedColumns = (fields: MetadataFields): number[] =>
  readAll(fields.get(Field.ERASED_COLUMNS), (reader) => reader.uint(2));

/** The field to append to a table map. Its size is packed in the form of two bytes. */
export function erasedColumnsField(positions: readonly number[]): Buffer {
  const field = Buffer.of(Field.ERASED_COLUMNS, 0xfc, ...Buffer.alloc(2 + 2 * positions.length));
  [2 * positions.length, ...positions].forEach((value, i) => field.writeUInt16LE(value, 2 + 2 * i));
  return field;
}

const readPair = (reader: ByteReader): [number, number] => [reader.packed(), reader.packed()];

/** Each field lists only the columns that it applies to, so each column in turn takes the next of what it needs. */
export interface ColumnTraits {
  nextIsUnsigned(): boolean;
  nextCollation(): number;
  nextLabelCollation(): number;
  nextEnumLabels(): Buffer[];
  nextSetLabels(): Buffer[];
}

export function readTraits(fields: MetadataFields): ColumnTraits {
  const signs = fields.get(Field.SIGNEDNESS);
  const enums = readAll(fields.get(Field.ENUM_LABELS), readLabels);
  const sets = readAll(fields.get(Field.SET_LABELS), readLabels);
  return {
    nextIsUnsigned: inTurn((n) =>
      signs && n < signs.length * 8 ? (signs[n >> 3]! & (0x80 >> (n % 8))) > 0 : undefined,
    ),
    nextCollation: collations(fields.get(Field.DEFAULT_CHARSET), fields.get(Field.COLUMN_CHARSET)),
    nextLabelCollation: collations(fields.get(Field.LABEL_DEFAULT_CHARSET), fields.get(Field.LABEL_COLUMN_CHARSET)),
    nextEnumLabels: inTurn((n) => enums[n]),
    nextSetLabels: inTurn((n) => sets[n]),
  };
}

function inTurn<Item>(nth: (n: number) => Item | undefined): () => Item {
  let taken = 0;
  return () => {
    const item = nth(taken++);
    if (item === undefined) throw new Undecodable("its table map does not describe every column");
    return item;
  };
}

function readLabels(reader: ByteReader): Buffer[] {
  const labels: Buffer[] = [];
  for (let count = reader.packed(); count > 0; count--) labels.push(reader.sized());
  return labels;
}

/** The server sends the shorter of two forms: the usual collation and pairs of exceptions, or a plain list. */
function collations(withExceptions: Buffer | undefined, list: Buffer | undefined): () => number {
  if (withExceptions === undefined) {
    const ids = readAll(list, (reader) => reader.packed());
    return inTurn((n) => ids[n]);
  }
  const reader = new ByteReader(withExceptions);
  const usual = reader.packed();
  const exceptions = new Map(readAll(withExceptions.subarray(reader.at), readPair));
  return inTurn((n) => exceptions.get(n) ?? usual);
}
