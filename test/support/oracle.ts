// What the feed must say, worked out from SELECT alone. It shares no code with the decoder.
import type { Mysql } from "./mysql.ts";

type Reading = [expression: string, toWire: (bytes: Buffer) => unknown];

const text = (bytes: Buffer) => bytes.toString();
const number = (bytes: Buffer) => Number(text(bytes));
const withoutZerofill = (bytes: Buffer) => text(bytes).replace(/^0+(?=\d)/, "");

/** By trial: the fewest digits that read back as the float, and of those the nearest. */
export function shortestFloat(value: number): number {
  if (value === 0) return value;
  for (let digits = 0; ; digits++) {
    const [mantissa, exponent] = value.toExponential(digits).replace(".", "").split("e");
    const candidates = [0, 1, -1].map((step) => Number(`${Number(mantissa) + step}e${Number(exponent) - digits}`));
    const found = candidates.find((candidate) => Math.fround(candidate) === value);
    if (found !== undefined) return found;
  }
}

function reading(column: string, type: string, precision: number): Reading {
  if (/^(tiny|small|medium)?int$|^year$/.test(type)) return [column, number];
  if (/^(var)?char$|text$|^enum$/.test(type)) return [column, text];
  if (/binary$|blob$/.test(type)) return [column, (bytes) => bytes.toString("base64")];
  if (/^geom|point$|linestring$|polygon$/.test(type)) {
    return [column, (bytes) => ({ srid: bytes.length && bytes.readUInt32LE(), wkb: bytes.toString("base64", 4) })];
  }
  switch (type) {
    case "bigint":
    case "decimal":
      return [column, withoutZerofill];
    case "bit":
      return [`CAST(${column} AS UNSIGNED)`, precision <= 32 ? number : text];
    case "float":
      return [`CAST(${column} AS DOUBLE)`, (bytes) => shortestFloat(number(bytes))];
    case "double":
      return [`CAST(${column} AS DOUBLE)`, number];
    case "set":
      return [column, (bytes) => (bytes.length === 0 ? [] : text(bytes).split(","))];
    case "date":
    case "time":
      return [column, text];
    case "datetime":
      return [column, (bytes) => text(bytes).replace(" ", "T")];
    case "timestamp":
      return [column, (bytes) => `${text(bytes).replace(" ", "T")}Z`];
    case "json":
      return [column, (bytes) => JSON.parse(text(bytes).replaceAll("\n", "\\n"))];
    case "vector":
      return [column, (bytes) => Array.from(new Float32Array(new Uint8Array(bytes).buffer), shortestFloat)];
    default:
      throw new Error(`The oracle does not know the type ${type}.`);
  }
}

const quote = (name: string) => `\`${name.replaceAll("`", "``")}\``;

function describe(mysql: Mysql, schema: string, table: string): Promise<any[]> {
  return mysql.sql(
    `SELECT COLUMN_NAME AS name, DATA_TYPE AS type, NUMERIC_PRECISION AS digits
     FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? ORDER BY ORDINAL_POSITION`,
    [schema, table],
  );
}

/** Every row, invisible columns included, as `JSON.parse` gives it from the feed, in the order that a scan finds. */
export async function selectAsWire(mysql: Mysql, schema: string, table: string): Promise<Record<string, any>[]> {
  const columns = await describe(mysql, schema, table);
  const readings = columns.map(({ name, type, digits }) => reading(quote(name), type, digits));
  const list = readings.map(([expression], i) => `${expression} AS c${i}`);
  const query = {
    typeCast: (field) => field.buffer(),
    sql: `SELECT /*+ SET_VAR(time_zone = '+00:00') SET_VAR(sql_mode = 'ALLOW_INVALID_DATES') */ ${list.join()}
     FROM ${quote(schema)}.${quote(table)} USE INDEX ()`,
  };
  const rows = await mysql.sql(query as any);
  const toWire = (bytes: Buffer | null, i: number) => (bytes === null ? null : readings[i][1](bytes));
  return rows.map((row) => Object.fromEntries(columns.map(({ name }, i) => [name, toWire(row[`c${i}`], i)])));
}
