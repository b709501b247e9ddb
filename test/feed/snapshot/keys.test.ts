import { afterAll, expect, test } from "vitest";
import { Filter } from "../../../src/feed/filters/filter.ts";
import { toRowShape } from "../../../src/feed/filters/row-shape.ts";
import { TableFilter } from "../../../src/feed/filters/table-filter.ts";
import { Keyset } from "../../../src/feed/snapshot/keyset.ts";
import { WalkPlanner } from "../../../src/feed/snapshot/walk.ts";
import { ByteReader } from "../../../src/model/bytes/byte-reader.ts";
import { describeTable } from "../../../src/mysql/catalogue/table-structure.ts";
import { RawSession } from "../../../src/mysql/rows/raw-session.ts";
import { changesOf, startGateway } from "../../support/gateway.ts";
import { startMysql } from "../../support/mysql.ts";
import { LAX_SESSION } from "../../support/random-table.ts";
import { Random } from "../../support/random.ts";
import { expectSameRows, follow } from "./follow.ts";
import { numbers } from "./numbers.ts";

const mysql = await startMysql();
const gateway = await startGateway(mysql);
const session = await RawSession.open({ host: "127.0.0.1", port: mysql.port, user: "root", tls: "off" });
afterAll(() => (session.close(), Promise.all([gateway.destroy(), mysql.destroy()])));
await mysql.sql(LAX_SESSION);

const quoted = (texts: string[]) => texts.map((text) => `'${text}'`);
const TEXTS = quoted(
  "| |a|A|a |a\\t|a\\0|ab|aB|ab\\t|ab\\tc|abc|abd|ab c|á|ä|ae|ß|ss|ssa|c|ch|cha|cz|d|h|z|水|水火土|😀|\\'|\\\\|%".split(
    "|",
  ),
);
const BYTES = [
  "",
  "00",
  "0000",
  "000001",
  "20",
  "61",
  "6100",
  "6120",
  "610001",
  "7f",
  "80",
  "ff",
  "ffff",
  "ffffff",
].map((hex) => `X'${hex}'`);
const REALS = ["0", "0.1", "0.3", "-0.1", "1e-30", "1.0000001", "1.0000002", "16777216", "3e38", "-3e38", "1234.56"];
const MOMENTS = quoted([
  "0000-00-00",
  "1970-01-01 00:00:01",
  "2026-03-29 02:30:00.5",
  "2026-03-29 02:30:00.501",
  "2038-01-19",
]);
const upTo = (count: number) => Array.from({ length: count }, (_, i) => String(i));

const TYPES: Record<string, string[]> = {
  TINYINT: ["-128", "-1", "0", "1", "127"],
  "INT ZEROFILL": ["0", "8", "10", "4294967295"],
  BIGINT: ["-9223372036854775808", "-9223372036854775807", "0", "9223372036854775806", "9223372036854775807"],
  "BIGINT UNSIGNED": ["0", "9223372036854775808", "18446744073709551614", "18446744073709551615"],
  "DECIMAL(65, 30)": ["-1", "0", `0.${"0".repeat(29)}1`, `${"9".repeat(35)}.${"9".repeat(29)}8`, "1e40"],
  "DECIMAL(6, 2) ZEROFILL": ["0", "0.01", "10", "9999.99"],
  FLOAT: REALS,
  "FLOAT(9, 2)": REALS,
  DOUBLE: [...REALS, "0.30000000000000004e0", "1.7976931348623157e308", "5e-324"],
  "DOUBLE(12, 3)": REALS,
  "BIT(3)": upTo(8),
  "BIT(64)": ["0", "48", "9223372036854775808", "18446744073709551614", "18446744073709551615"],
  YEAR: ["0", "1901", "2000", "2155"],
  DATE: quoted(["0000-00-00", "0001-01-01", "2026-00-00", "2026-02-31", "2026-03-01", "9999-12-31"]),
  "TIME(2)": quoted(["-838:59:59", "-00:00:00.01", "00:00:00", "00:00:00.01", "24:00:00", "838:59:59"]),
  "DATETIME(3)": [...MOMENTS, "'2026-02-31 00:00:00'"],
  "TIMESTAMP(3)": MOMENTS,
  "ENUM('z', '2', 'a', '', 'it''s', '1')": upTo(7),
  "SET('z', 'a', 'm')": upTo(8),
  [`SET(${quoted(upTo(64).map((i) => `s${i}`)).join()})`]: [
    "0",
    "1",
    "2",
    "9223372036854775808",
    "9223372036854775809",
  ],
  "BINARY(3)": BYTES,
  "VARBINARY(3)": BYTES,
  BLOB: BYTES,
  "CHAR(4) COLLATE utf8mb4_0900_ai_ci": TEXTS,
  "CHAR(4) COLLATE utf8mb4_0900_bin": TEXTS,
  "CHAR(4) COLLATE latin1_german2_ci": TEXTS,
  "TEXT COLLATE utf8mb4_general_ci": TEXTS,
  "TEXT COLLATE utf8mb4_0900_as_cs": TEXTS,
  "TEXT COLLATE utf16_bin": TEXTS,
  "TEXT COLLATE utf8mb4_cs_0900_as_cs": TEXTS,
  "TEXT COLLATE latin1_german2_ci": TEXTS,
  "VARCHAR(4) COLLATE utf8mb4_cs_0900_ai_ci": TEXTS,
};

async function fill(name: string, types: string[], key: string, values: string[][], options = "") {
  const columns = types.map((type, i) => `c${i} ${type} NOT NULL`);
  await mysql.sql(`CREATE TABLE ${name} (${columns.join()}, n INT, ${key}) ${options};
    INSERT IGNORE INTO ${name} VALUES ${values.map((row, n) => `(${row.join()}, ${n})`).join()}`);
}

/** Walks a table so many rows at a time, so that with 1 every row is a place to resume from. Gives the column `n`. */
async function walk(schema: string, table: string, limit: number, most: number, timeZone?: string) {
  const shape = await describeTable(session, { schema, table });
  const filter = new Filter({});
  const planner = new WalkPlanner(shape, filter, new TableFilter(filter, toRowShape(shape, [])));
  const keyset = new Keyset({ ...(await planner.plan(session, undefined)), timeZone });
  const seen: number[] = [];
  for (let after, before = -1; before < seen.length && seen.length <= most;) {
    before = seen.length;
    await session.read(keyset.query(after, limit), {
      fields() {},
      row(bytes, start, end) {
        const reader = new ByteReader(Buffer.from(bytes.subarray(start, end)));
        const fields: Buffer[] = [];
        while (!reader.done) fields.push(reader.sized());
        after = keyset.keyFields.map((field) => fields[field]);
        return seen.push(Number(fields[shape.columns.length - 1].toString())) > 0;
      },
    });
  }
  return seen;
}

async function expectEveryRowOnce(schema: string, table: string) {
  const all = (await mysql.sql(`SELECT n FROM ${table} ORDER BY n`)).map(({ n }) => n);
  const seen = await walk(schema, table, 1, all.length);
  const [{ "Create Table": definition }] = await mysql.sql(`SHOW CREATE TABLE ${table}`);
  expect.soft(seen.toSorted((a, b) => a - b).join(), definition).toBe(all.join());
}

const partOf = (type: string, i: number) => (/^(BLOB|TEXT)/.test(type) ? `c${i}(2)` : `c${i}`);

test("a key of any type, either way round, is walked row by row", async () => {
  const database = await mysql.newDatabase();
  for (const [i, [type, values]] of Object.entries(TYPES).entries()) {
    for (const way of ["ASC", "DESC"]) {
      const rows = values.flatMap((value) => [
        [value, "1"],
        [value, "2"],
      ]);
      await fill(
        `a${i}${way}`,
        [type],
        `PRIMARY KEY (${partOf(type, 0)} ${way})`,
        values.map((value) => [value]),
      );
      await fill(`b${i}${way}`, [type, "INT"], `PRIMARY KEY (${partOf(type, 0)} ${way}, c1)`, rows);
      await expectEveryRowOnce(database, `a${i}${way}`);
      await expectEveryRowOnce(database, `b${i}${way}`);
    }
  }
});

test("a text key under any collation is walked row by row", async () => {
  const database = await mysql.newDatabase();
  const collations = await mysql.sql(
    // With more seeds, all of them.
    `SELECT COLLATION_NAME AS name FROM information_schema.COLLATIONS WHERE ${"SEEDS" in process.env} OR IS_DEFAULT = 'Yes' OR ID % 9 = 0`,
  );
  for (const { name } of collations) {
    const rows = TEXTS.map((text) => [text]);
    await fill(`t_${name}`, [`VARCHAR(4) COLLATE \`${name}\``], "PRIMARY KEY (c0)", rows);
    await expectEveryRowOnce(database, `t_${name}`);
  }
});

test("random composite keys are walked row by row, in any engine", async () => {
  const database = await mysql.newDatabase();
  for (let seed = 0; seed < Number(process.env.SEEDS ?? 40); seed++) {
    const random = new Random(seed);
    const types = random.list(random.int(2, 3), () => random.pick(Object.keys(TYPES)));
    const isInnodb = !random.oneIn(4);
    const key = types.map((type, i) => partOf(type, i) + (isInnodb && random.oneIn(3) ? " DESC" : ""));
    const rows = random.list(60, () => types.map((type) => random.pick(TYPES[type])));
    // The server hashes a CHAR otherwise than it compares it, and lets one key into two partitions.
    const canPartition = isInnodb && !types.some((type) => /^(BLOB|TEXT|CHAR)/.test(type));
    const options = isInnodb
      ? canPartition && random.oneIn(3)
        ? "PARTITION BY KEY () PARTITIONS 3"
        : ""
      : "ENGINE = MyISAM";
    await fill(`t${seed}`, types, `PRIMARY KEY (${key.join()})`, rows, options);
    await expectEveryRowOnce(database, `t${seed}`);
  }
});

test.each([
  ["INT", "i % 2", "c0, c1"],
  ["INT", "i % 2", "c0 DESC, c1"],
  ["INT", "i % 2", "c0, c1 DESC"],
  ["VARCHAR(40) COLLATE utf16_unicode_ci", "LEFT(SHA2(i % 3, 256), 32)", "c0, c1"],
  ["TEXT", "LEFT(SHA2(i, 256), 32)", "c0(9)"],
  ["BLOB", "LEFT(SHA2(i, 256), 32)", "c0(9) DESC"],
  ["BLOB", "LEFT(SHA2(i DIV 3, 256), 32)", "c0(9), c1"],
  ["ENUM('c', 'b', 'a')", "1 + i % 3", "c0, c1"],
  ["SET('c', 'b', 'a')", "i % 8", "c0 DESC, c1"],
  ["ENUM('c', 'b', 'a')", "1 + i % 3", "c0 DESC, c1"],
  ["SET('c', 'b')", "i % 4", "c0, c1"],
  ["TINYINT", "127 - i % 2", "c0, c1"],
  ["TINYINT UNSIGNED", "i % 2", "c0 DESC, c1"],
  ["FLOAT(9, 2)", "i / 100", "c0"],
  ["FLOAT", "i % 3 / 10", "c0, c1"],
  ["BIT(1)", "i % 2", "c0, c1"],
  ["BIT(9)", "i % 3", "c0, c1"],
  ["TIMESTAMP(3)", "FROM_UNIXTIME(1 + i % 3)", "c0, c1"],
  ["TIMESTAMP(3)", "FROM_UNIXTIME(1e9 + i % 3)", "c0, c1", "+08:00"],
  ["TIMESTAMP(3)", "FROM_UNIXTIME(1e9 + i DIV 2)", "c0 DESC, c1", "SYSTEM"],
  ["DECIMAL(9, 2)", "i % 3", "c0, c1"],
])("a chunk reads no more than its rows: %s, %s, key %s", async (type, value, key, timeZone) => {
  const database = await mysql.newDatabase();
  await mysql.sql(`CREATE TABLE t (c0 ${type}, c1 INT, n INT, PRIMARY KEY (${key}), KEY (n));
    INSERT INTO t SELECT ${value}, i, i FROM ${numbers(3000)}`);
  const reads = async () =>
    (await session.query("SHOW SESSION STATUS LIKE 'Handler_read%'")).reduce(
      (sum, { Value }) => sum + Number(Value),
      0,
    );
  const before = await reads();
  expect(new Set(await walk(database, "t", 50, 3000, timeZone)).size).toBe(3000);
  expect((await reads()) - before).toBeLessThan(4500);
});

test("the key is the one that the stream gives", async () => {
  const database = await mysql.newDatabase();
  const { checkpoint } = await gateway.caughtUp(mysql);
  const tables = {
    reversed: "a INT, b INT, PRIMARY KEY (b, a)",
    unique_only: "a INT, b INT NOT NULL, UNIQUE (a), UNIQUE (b)",
    two_uniques: "a INT NOT NULL, b INT NOT NULL, UNIQUE z (b, a), UNIQUE y (a, b), UNIQUE x (a)",
    after_a_prefix: "a VARCHAR(9) NOT NULL, b INT NOT NULL, UNIQUE (a(5)), UNIQUE (b)",
    prefix: "a TEXT, b INT, PRIMARY KEY (a(5))",
    invisible: "id INT AUTO_INCREMENT INVISIBLE PRIMARY KEY, a INT, b INT",
    generated_key: "a INT, b INT",
  };
  await mysql.sql("SET GLOBAL show_gipk_in_create_table_and_information_schema = OFF");
  for (const [name, definition] of Object.entries(tables)) {
    await mysql.sql(`SET sql_generate_invisible_primary_key = ${name === "generated_key"};
      CREATE TABLE ${name} (${definition}); INSERT INTO ${name} (a, b) SELECT i, -i FROM ${numbers(700)}`);
  }
  await mysql.sql("SET sql_generate_invisible_primary_key = OFF");
  const { changes } = await follow(gateway, { tables: `${database}.*`, limit: 1 });
  const streamed = changesOf((await gateway.drain({ tables: `${database}.*`, from: checkpoint })).messages);
  expectSameRows(
    changes,
    streamed.filter(({ op }) => op === "insert"),
  );
  expect(changes).toHaveLength(7 * 700);
});
