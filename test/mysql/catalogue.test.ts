import { afterAll, beforeAll, expect, test } from "vitest";
import { Capture } from "../../src/model/capture.ts";
import { Fingerprint } from "../../src/model/gtid/fingerprint.ts";
import { GtidSet } from "../../src/model/gtid/gtid-set.ts";
import { readCapturedShapes, readTableShapes } from "../../src/mysql/catalogue/shapes.ts";
import { startMysql } from "../support/mysql.ts";
import type { Mysql } from "../support/mysql.ts";

let mysql: Mysql;
beforeAll(async () => {
  mysql = await startMysql();
});
afterAll(() => mysql.destroy());

const countOf = (set: GtidSet) => Number(new Fingerprint(set).count);

test("the captured tables come with their columns and keys, and views do not", async () => {
  const schema = await mysql.newDatabase();
  await mysql.sql(`CREATE TABLE pairs (a INT UNSIGNED, b VARCHAR(5), price DECIMAL(12,2), PRIMARY KEY (b, a));
    CREATE TABLE codes (x INT NOT NULL, y INT NOT NULL, UNIQUE (y, x)); CREATE TABLE loose (x INT UNIQUE);
    CREATE TABLE skipped (x INT); CREATE VIEW seen AS SELECT 1 AS x`);
  const capture = new Capture({ include: [`${schema}.*`], exclude: ["*.skipped"] });
  const { tables } = await readCapturedShapes(mysql.sql, capture);
  expect(Object.fromEntries(tables.map(({ table, key }) => [table, key]))).toEqual({
    pairs: ["b", "a"],
    codes: ["y", "x"],
    loose: null,
  });
  expect(tables.find(({ table }) => table === "pairs").columns).toEqual([
    { name: "a", type: "int unsigned", nullable: false },
    { name: "b", type: "varchar(5)", nullable: false },
    { name: "price", type: "decimal(12,2)", nullable: true },
  ]);
});

test("a table of which the account sees some columns only is left out", async () => {
  const schema = await mysql.newDatabase();
  await mysql.sql(`CREATE TABLE part (a INT, b INT); CREATE TABLE whole (a INT); CREATE USER narrow;
    GRANT SELECT (a) ON part TO narrow; GRANT SELECT ON whole TO narrow`);
  const account = await mysql.connect({ user: "narrow" });
  const names = ["part", "whole", "missing"].map((table) => ({ schema, table }));
  const { tables } = await readTableShapes(async (sql) => (await account.query<any>(sql))[0], names);
  expect(tables.map(({ table }) => table)).toEqual(["whole"]);
  await account.end();
});

test("under constant ALTERs, a reading lies within its moment", async () => {
  const schema = await mysql.newDatabase();
  await mysql.sql("CREATE TABLE t (c0 INT)");
  const first = countOf(GtidSet.parse(await mysql.executed()));
  const writer = await mysql.connect({ database: schema });
  let altered = 0;
  const altering = (async () => {
    for (; altered < 100; altered++) await writer.query(`ALTER TABLE t RENAME COLUMN c${altered} TO c${altered + 1}`);
  })();
  for (let seen = 0; seen < 100;) {
    const { tables, earliest, latest } = await readTableShapes(mysql.sql, [{ schema, table: "t" }]);
    seen = Number(tables[0].columns[0].name.slice(1));
    expect(seen).toBeGreaterThanOrEqual(countOf(earliest) - first);
    expect(seen).toBeLessThanOrEqual(countOf(latest) - first);
  }
  await altering;
  await writer.end();
});
