import { ByteReader } from "../model/bytes/byte-reader.ts";
import type { ColumnShape } from "../model/table-shape.ts";
import { BINARY_COLLATION, charsetOf, textWriter } from "./charsets/collations.ts";
import { ColumnType } from "./column-type.ts";
import { readColumnNames, readGeometryTypes, readTraits } from "./table-metadata.ts";
import type { ColumnTraits, MetadataFields } from "./table-metadata.ts";
import { jsonOf } from "./value-writer.ts";

const INTEGERS = new Map<number, string>([
  [ColumnType.TINY, "tinyint"],
  [ColumnType.SHORT, "smallint"],
  [ColumnType.INT24, "mediumint"],
  [ColumnType.LONG, "int"],
  [ColumnType.LONGLONG, "bigint"],
]);
/** By the size of a value's length, from 1. */
const BLOB_PREFIXES = ["tiny", "", "medium", "long"];
const GEOMETRIES = "geometry point linestring polygon multipoint multilinestring multipolygon geomcollection".split(
  " ",
);
/** The most bytes that a character takes, where that is more than one. */
const CHARACTER_BYTES = new Map(
  Object.entries({
    2: "big5 cp932 euckr gb2312 gbk sjis ucs2",
    3: "eucjpms ujis utf8mb3",
    4: "gb18030 utf16 utf16le utf32 utf8mb4",
  }).flatMap(([bytes, names]) => names.split(" ").map((name) => [name, Number(bytes)] as const)),
);
const LABEL_ESCAPES: Record<string, string> = { "'": "''", "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\0": "\\0" };

/** The columns of a table map, with their types as the catalogue spells them. A map has no display widths or ZEROFILL. */
export function describeColumns(types: Buffer, metadata: Buffer, nulls: Buffer, fields: MetadataFields): ColumnShape[] {
  const [reader, traits, geometries] = [new ByteReader(metadata), readTraits(fields), readGeometryTypes(fields)];
  return readColumnNames(fields).map((name, i) => ({
    name,
    type: spellType(types[i]!, reader, traits, geometries),
    nullable: (nulls[i >> 3]! & (1 << (i & 7))) !== 0,
  }));
}

function spellType(type: number, metadata: ByteReader, traits: ColumnTraits, geometries: number[]): string {
  const signed = (name: string): string => (traits.nextIsUnsigned() ? `${name} unsigned` : name);
  const withFraction = (name: string, digits = metadata.uint(1)): string => (digits > 0 ? `${name}(${digits})` : name);
  switch (type) {
    case ColumnType.YEAR:
      traits.nextIsUnsigned();
      return "year";
    case ColumnType.FLOAT:
    case ColumnType.DOUBLE:
      metadata.skip(1);
      return signed(type === ColumnType.FLOAT ? "float" : "double");
    case ColumnType.NEWDECIMAL:
      return signed(`decimal(${metadata.uint(1)},${metadata.uint(1)})`);
    case ColumnType.BIT:
      return `bit(${metadata.uint(1) + 8 * metadata.uint(1)})`;
    case ColumnType.DATE:
      return "date";
    case ColumnType.TIME2:
      return withFraction("time");
    case ColumnType.DATETIME2:
      return withFraction("datetime");
    case ColumnType.TIMESTAMP2:
      return withFraction("timestamp");
    case ColumnType.VARCHAR:
      return `var${spellString(metadata.uint(2), traits.nextCollation())}`;
    case ColumnType.STRING:
      return spellFixedString(metadata.uint(1), metadata.uint(1), traits);
    case ColumnType.BLOB:
      return BLOB_PREFIXES[metadata.uint(1) - 1] + (traits.nextCollation() === BINARY_COLLATION ? "blob" : "text");
    case ColumnType.JSON:
      metadata.skip(1);
      return "json";
    case ColumnType.GEOMETRY:
      metadata.skip(1);
      return GEOMETRIES[geometries.shift() ?? 0] ?? "geometry";
    case ColumnType.VECTOR:
      metadata.skip(1);
      traits.nextCollation();
      return "vector";
    default:
      return signed(INTEGERS.get(type)!);
  }
}

const spellString = (bytes: number, collation: number): string =>
  `${collation === BINARY_COLLATION ? "binary" : "char"}(${bytes / (CHARACTER_BYTES.get(charsetOf(collation)) ?? 1)})`;

function spellFixedString(first: number, second: number, traits: ColumnTraits): string {
  if (first === ColumnType.ENUM) return `enum(${spellLabels(traits.nextEnumLabels(), traits.nextLabelCollation())})`;
  if (first === ColumnType.SET) return `set(${spellLabels(traits.nextSetLabels(), traits.nextLabelCollation())})`;
  return spellString(second | ((~first & 0x30) << 4), traits.nextCollation());
}

function spellLabels(labels: readonly Buffer[], collation: number): string {
  const texts = labels.map((label): string => JSON.parse(jsonOf(textWriter(collation), label)));
  return texts.map((text) => `'${Array.from(text, (letter) => LABEL_ESCAPES[letter] ?? letter).join("")}'`).join();
}
