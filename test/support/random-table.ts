import type { Mysql } from "./mysql.ts";
import * as values from "./random-values.ts";
import { Random } from "./random.ts";

/** Lets in zero and impossible dates, and cuts what is too long or precise. Statements from here need it. */
export const LAX_SESSION = "SET sql_mode = 'ALLOW_INVALID_DATES,TIME_TRUNCATE_FRACTIONAL', time_zone = '+00:00'";

interface RandomColumn {
  readonly type: string;
  readonly value: () => string;
}

interface Server {
  readonly collations: readonly { charset: string; name: string }[];
  readonly hasVectors: boolean;
}

const INTEGERS = { TINYINT: 8, SMALLINT: 16, MEDIUMINT: 24, INT: 32, BIGINT: 64 };
const LOB_SIZES = ["TINY", "", "MEDIUM", "LONG"];

function numberColumn(random: Random): RandomColumn {
  const [integer, width] = random.pick(Object.entries(INTEGERS));
  const sign = random.pick(["", "", "UNSIGNED", "ZEROFILL"]);
  const bits = random.edgy(1, 64);
  const precision = random.edgy(1, 65);
  const scale = random.edgy(0, Math.min(precision, 30));
  return random.pick([
    { type: `${integer} ${sign}`, value: () => values.randomInteger(random, width, sign !== "") },
    { type: `${integer} ${sign}`, value: () => values.randomInteger(random, width, sign !== "") },
    { type: `BIT(${bits})`, value: () => String(random.bits(bits)) },
    { type: `DECIMAL(${precision}, ${scale}) ${sign}`, value: () => values.randomDecimal(random, precision, scale) },
    { type: `FLOAT ${sign}`, value: () => values.sqlReal(values.randomReal(random, 32)) },
    { type: `DOUBLE ${sign}`, value: () => values.sqlReal(values.randomReal(random, 64)) },
  ]);
}

function timeColumn(random: Random): RandomColumn {
  const decimals = random.int(0, 6);
  return random.pick([
    { type: "YEAR", value: () => String(random.oneIn(9) ? 0 : random.edgy(1901, 2155)) },
    { type: "DATE", value: () => `'${values.randomDate(random)}'` },
    { type: `TIME(${decimals})`, value: () => `'${values.randomTime(random)}'` },
    { type: `DATETIME(${decimals})`, value: () => `'${values.randomDatetime(random)}'` },
    { type: `TIMESTAMP(${decimals})`, value: () => values.randomTimestamp(random) },
  ]);
}

function stringColumn(random: Random, { collations }: Server): RandomColumn {
  const charset = random.oneIn(3) ? "utf8mb4" : random.pick(collations).charset;
  const collate = `COLLATE \`${random.pick(collations.filter((each) => each.charset === charset)).name}\``;
  const size = random.oneIn(3) ? random.pick([63, 64, 85, 86, 127, 128]) : random.edgy(0, 255);
  const text = () => `CONVERT(${values.utf8(values.randomText(random, size))} USING \`${charset}\`)`;
  const bytes = () => values.hex(random.bytes(random.edgy(0, size)));
  const count = random.edgy(1, 64);
  const labels = (length: number) => random.list(length, (i) => `'${i}${random.pick(["a", '"', "é", "水"])}'`).join();
  return random.pick([
    { type: `CHAR(${size}) ${collate}`, value: text },
    { type: `VARCHAR(${size + random.pick([0, 1, 100])}) ${collate}`, value: text },
    { type: `${random.pick(LOB_SIZES)}TEXT ${collate}`, value: text },
    { type: `${random.pick(["BINARY", "VARBINARY"])}(${size})`, value: bytes },
    { type: `${random.pick(LOB_SIZES)}BLOB`, value: bytes },
    { type: `ENUM(${labels(count * 5)}) ${collate}`, value: () => String(random.edgy(0, count * 5)) },
    { type: `SET(${labels(count)}) ${collate}`, value: () => String(random.bits(count)) },
  ]);
}

function structuredColumn(random: Random, { hasVectors }: Server): RandomColumn {
  const floats = () => Float32Array.from(random.list(random.edgy(1, 20), () => values.randomReal(random, 32)));
  return random.pick([
    { type: "JSON", value: () => values.randomJson(random) },
    { type: "GEOMETRY", value: () => values.randomGeometry(random) },
    ...(hasVectors ? [{ type: "VECTOR(20)", value: () => values.hex(Buffer.from(floats().buffer)) }] : []),
  ]);
}

/**
 * The statements for a table of random columns of every type, somewhere among which is the primary key `id`.
 * `create` and `insert` fill it, and `change` updates, re-keys and deletes some rows. Run them in a `LAX_SESSION`.
 */
export async function randomTable(mysql: Mysql, name: string, seed: number, rows = 30) {
  const server = {
    collations: await mysql.sql(
      // SELECT gives a DEL in the one left out as itself or as "?", by what precedes it.
      `SELECT CHARACTER_SET_NAME AS charset, COLLATION_NAME AS name FROM information_schema.COLLATIONS
       WHERE COLLATION_NAME <> 'latin2_czech_cs' ORDER BY ID`,
    ),
    hasVectors: mysql.version >= 9,
  };
  const random = new Random(seed);
  const kinds = [numberColumn, numberColumn, timeColumn, timeColumn, stringColumn, stringColumn, structuredColumn];
  const columns = random.list(random.edgy(1, 20), () => random.pick(kinds)(random, server));
  const definitions = columns.map(({ type }, i) => `c${i} ${type} NULL`);
  definitions.splice(random.int(0, columns.length), 0, "id INT PRIMARY KEY");

  const cell = ({ value }: RandomColumn) => (random.oneIn(8) ? "NULL" : value());
  const tuples = random.list(rows, (i) => `(${i + 1}, ${columns.map(cell).join()})`);
  const updates = random.list(5, () => {
    const i = random.int(0, columns.length - 1);
    return `UPDATE ${name} SET c${i} = ${cell(columns[i])} WHERE id % 5 = ${random.int(0, 4)};`;
  });
  return {
    create: `CREATE TABLE ${name} (${definitions.join(", ")}) ENGINE = ${random.oneIn(5) ? "MyISAM" : "InnoDB"}`,
    insert: `INSERT INTO ${name} (id, ${columns.map((_, i) => `c${i}`).join()}) VALUES ${tuples.join()}`,
    change: `${updates.join("")} UPDATE ${name} SET id = -id WHERE id % 7 = 0; DELETE FROM ${name} WHERE id % 9 = 0`,
  };
}
