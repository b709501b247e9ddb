import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Capture } from "../../src/model/capture.ts";
import { IS_AWKWARD, startMysql } from "../support/mysql.ts";
import type { Mysql } from "../support/mysql.ts";
import { assemble, outline } from "./recording.ts";

let mysql: Mysql;
beforeAll(async () => {
  mysql = await startMysql();
});
afterAll(() => mysql.destroy());

/** Runs the statements in a session and a schema of their own, with tables `a` and `b`. `$o` is a second schema. */
async function noticesOf(statements: string, { server = mysql, connection = {}, options = {} } = {}) {
  const home = await server.newDatabase();
  await server.sql(`CREATE DATABASE ${home}o; CREATE TABLE a (id INT PRIMARY KEY, v INT); CREATE TABLE b LIKE a`);
  const session = await server.connect({ database: home, ...connection });
  const changes = await assemble(server, () => session.query(statements.replaceAll("$o", `${home}o`)), options);
  await session.end();
  return outline(changes, home).map((line) => line.replaceAll(`${home}o`, "$o"));
}

const PARTITIONED =
  "ALTER TABLE a PARTITION BY RANGE (id) (PARTITION p VALUES LESS THAN (9), PARTITION q VALUES LESS THAN (99))";

test.each([
  ["create table if not exists $o . `c d` (id int)", ["create $o.c d"]],
  ["CREATE TABLE IF NOT EXISTS a (id INT); CREATE TABLE IF NOT EXISTS b LIKE a", []],
  ["CREATE TABLE IF NOT EXISTS c (id INT) ENGINE = MyISAM", ["create c"]],
  ["CREATE TABLE IF NOT EXISTS c (id INT) ENGINE 'MEMORY'", ["create c"]],
  ["CREATE TABLE IF NOT EXISTS c (id INT PRIMARY KEY) SELECT 7 AS id", ["create c", "insert c 7"]],
  ["CREATE TABLE c (LIKE a)", ["create c"]],
  ['CREATE TABLE c (`select` INT COMMENT \'SELECT \\\' TABLE\', `table` INT) COMMENT "it""s SELECT"', ["create c"]],
  ["CREATE TABLE c (id INT) PARTITION BY LIST (id) (PARTITION p VALUES IN (1))", ["create c"]],
  ["CREATE TABLE $o.select (id INT); TRUNCATE $o.select", ["create $o.select", "truncate $o.select"]],
  ["CREATE TABLE 1e$ (id INT); CREATE TABLE $o.12 (id INT)", ["create 1e$", "create $o.12"]],
  ["CREATE TABLE `x``.y` (id INT); DROP TABLE `x``.y`", ["create x`.y", "drop x`.y"]],
  ["CREATE TABLE `/* -- #\\` (id INT); TRUNCATE`/* -- #\\`", ["create /* -- #\\", "truncate /* -- #\\"]],
  ["CREATE TABLE заказы (id INT); TRUNCATE заказы", ["create заказы", "truncate заказы"]],
  ["CREATE TABLE `temporary` (id INT); TRUNCATE temporary", ["create temporary", "truncate temporary"]],
  ['SET sql_mode = ANSI_QUOTES; RENAME TABLE "a" TO "x""y"; DROP TABLE "x""y"', ['rename a x"y', 'drop x"y']],
  ["SET sql_mode = NO_BACKSLASH_ESCAPES; ALTER TABLE a COMMENT 'C:\\', RENAME c", ["rename a c", "alter c"]],
  ["ALTER TABLE a COMMENT 'C:\\', RENAME c'", ["alter a"]],
  ["SET sql_quote_show_create = 0; DROP TABLE a", ["drop a"]],
  ["/*!50001 TRUNCATE */ /*!99999 b */ /*! a */", ["truncate a"]],
  ["TRUNCATE/*!50001TABLE*//*+ b */a# b", ["truncate a"]],
  ["--\tTRUNCATE b\r\nTRUNCATE\fa", ["truncate a"]],
  ["ALTER TABLE a ALTER v SET DEFAULT (1--1), RENAME c", ["rename a c", "alter c"]],
  ["DROP TABLES IF EXISTS a, b CASCADE", ["drop a", "drop b"]],
  ["DROP SCHEMA IF EXISTS `$o`", ["drop $o.null"]],
  ["RENAME TABLES a TO t, b TO a, t TO $o.b", ["rename a t", "rename b a", "rename t $o.b"]],
  ["ALTER TABLE a RENAME AS $o.c; ALTER TABLE $o.c RENAME d", ["rename a $o.c", "rename $o.c d"]],
  ["ALTER TABLE a RENAME TO c, LOCK = DEFAULT, RENAME = d", ["rename a d"]],
  ["ALTER TABLE a RENAME TO c, ADD w INT, ALGORITHM = COPY", ["rename a c", "alter c"]],
  ["ALTER TABLE a RENAME TO a", ["alter a"]],
  ["ALTER TABLE a RENAME COLUMN v TO w", ["alter a"]],
  ["CREATE UNIQUE INDEX i USING BTREE ON a (v); ALTER TABLE a RENAME KEY i TO j", ["alter a", "alter a"]],
  ["DROP INDEX `PRIMARY` ON a", ["alter a"]],
  [`${PARTITIONED}; ALTER TABLE a TRUNCATE PARTITION p, q`, ["alter a", "alter a"]],
  [`${PARTITIONED}; ALTER TABLE a DROP PARTITION p`, ["alter a", "alter a"]],
  [`${PARTITIONED}; TRUNCATE a`, ["alter a", "truncate a"]],
  [`${PARTITIONED}; ALTER TABLE a EXCHANGE PARTITION p WITH TABLE b`, ["alter a", "alter a", "alter b"]],
  ["ALTER TABLE a DISCARD TABLESPACE", ["alter a"]],
  ["ALTER TABLE a ENGINE MyISAM; REPAIR TABLES a QUICK; TRUNCATE a", ["alter a", "alter a", "truncate a"]],
  ["LOCK TABLES a WRITE; TRUNCATE a; RENAME TABLE a TO c; UNLOCK TABLES", ["truncate a", "rename a c"]],
  ["CREATE TEMPORARY TABLE t (id INT); CREATE TABLE c LIKE t; DROP TABLE t, a", ["create c", "drop a"]],
  ["CREATE TEMPORARY TABLE t (id INT); TRUNCATE t; TRUNCATE a; ALTER TABLE b RENAME c", ["truncate a", "rename b c"]],
  ["SET pseudo_thread_id = 7; DO CONNECTION_ID(); TRUNCATE a; RENAME TABLE b TO c", ["truncate a", "rename b c"]],
  [
    `CREATE TEMPORARY TABLE t (id INT); CREATE PROCEDURE p() BEGIN INSERT INTO t VALUES (CONNECTION_ID()); TRUNCATE a;
     RENAME TABLE b TO c; END; CALL p()`,
    ["truncate a", "rename b c"],
  ],
])("%s", async (statements, expected) => {
  expect(await noticesOf(statements)).toEqual(expected);
});

test("what changes no table gives no change", async () => {
  const statements = `
    CREATE USER u IDENTIFIED BY 'it''s'; ALTER USER u IDENTIFIED BY 'x'; SET PASSWORD FOR u = 'y'; CREATE ROLE r;
    GRANT r TO u; SET DEFAULT ROLE r TO u; GRANT SELECT ON a TO u; REVOKE SELECT ON a FROM u; RENAME USER u TO w;
    DROP USER w; DROP ROLE r;
    CREATE VIEW x AS SELECT * FROM a; CREATE OR REPLACE SQL SECURITY INVOKER VIEW x AS TABLE b;
    ALTER VIEW x AS SELECT 1; DROP VIEW x;
    CREATE TRIGGER t AFTER INSERT ON a FOR EACH ROW DELETE FROM b; DROP TRIGGER t;
    CREATE PROCEDURE p() TRUNCATE a; ALTER PROCEDURE p COMMENT 'x'; DROP PROCEDURE p;
    CREATE FUNCTION f() RETURNS INT DETERMINISTIC RETURN 1; ALTER FUNCTION f COMMENT 'x'; DROP FUNCTION IF EXISTS f;
    CREATE EVENT e ON SCHEDULE EVERY 1 DAY DISABLE DO DROP TABLE a; ALTER EVENT e RENAME TO g; DROP EVENT g;
    CREATE SCHEMA $o_2; ALTER DATABASE $o_2 CHARSET latin1; ALTER SCHEMA $o_2 READ ONLY = 1;
    CREATE TABLESPACE s; ALTER TABLESPACE s RENAME TO s2; DROP TABLESPACE s2;
    CREATE UNDO TABLESPACE un ADD DATAFILE 'un.ibu'; ALTER UNDO TABLESPACE un SET INACTIVE;
    CREATE SPATIAL REFERENCE SYSTEM 9999 NAME 'x' DEFINITION 'GEOGCS["x",DATUM["x",SPHEROID["x",6378137,298]],PRIMEM["x",0],UNIT["degree",0.0174],AXIS["Lat",NORTH],AXIS["Lon",EAST]]';
    DROP SPATIAL REFERENCE SYSTEM 9999;
    ANALYZE TABLE a; ANALYZE TABLE a UPDATE HISTOGRAM ON v; OPTIMIZE TABLE a, b;
    FLUSH TABLES; FLUSH PRIVILEGES; FLUSH STATUS; FLUSH OPTIMIZER_COSTS;
    ALTER TABLE mysql.time_zone COMMENT 'x'; INSERT INTO mysql.time_zone VALUES (1, 'N')`;
  const newer = `; CREATE LIBRARY l LANGUAGE JAVASCRIPT AS 'export const x = 1'; DROP LIBRARY l;
    CREATE JSON RELATIONAL DUALITY VIEW j AS SELECT JSON_DUALITY_OBJECT('_id': id) FROM a; DROP VIEW j`;
  expect(await noticesOf(statements + (mysql.version > 9 ? newer : ""))).toEqual([]);
});

test("a temporary table that hides a real one is not taken for it", async () => {
  const statements = `SET binlog_format = STATEMENT; CREATE TEMPORARY TABLE a SELECT 1 AS id; INSERT INTO a SELECT id FROM b;
    TRUNCATE a; CREATE INDEX i ON a (id); ALTER TABLE a RENAME b; UPDATE b SET id = 2; DROP TABLE b; TRUNCATE b`;
  expect(await noticesOf(statements)).toEqual(["truncate b"]);
});

describe("names are read in the client's character set", () => {
  test.each([
    ["latin1", "caféñ"],
    ["cp1251", "заказы"],
    // The second bytes of these are a backtick and a backslash.
    ["sjis", "チ表"],
    ["gbk", "乣乗"],
  ])("%s", async (charset, name) => {
    // MySQL's own replicas misread the statements that the server writes for such a client, and stop.
    const [filled, model] = IS_AWKWARD ? ["(id INT)", "a"] : ["SELECT 1 AS id FROM a", "t"];
    const statements = `CREATE TABLE ${name} ${filled}; ALTER TABLE \`${name}\` COMMENT '${name}', RENAME x${name};
      DROP TABLE x${name}; CREATE TEMPORARY TABLE t (id INT); CREATE TABLE y${name} LIKE ${model}`;
    expect(await noticesOf(statements, { connection: { charset } })).toEqual([
      `create ${name}`,
      `rename ${name} x${name}`,
      `alter x${name}`,
      `drop x${name}`,
      `create y${name}`,
    ]);
  });
});

test("a rename is told if either name is captured", async () => {
  const options = { capture: new Capture({ include: ["*.a"] }) };
  const statements = "RENAME TABLE a TO old, b TO c, c TO a; DROP TABLE old; DROP DATABASE $o";
  expect(await noticesOf(statements, { options })).toEqual(["rename a old", "rename c a", "drop $o.null"]);
});

test("a notice holds its names and nothing else", async () => {
  const schema = await mysql.newDatabase();
  const changes = await assemble(mysql, "CREATE TABLE a (id INT) COMMENT 'secret'; RENAME TABLE a TO b");
  expect(JSON.stringify(changes)).toBe(
    JSON.stringify([
      { op: "create", schema, table: "a" },
      { op: "rename", schema, table: "a", to: { schema, table: "b" } },
    ]),
  );
});

test("where the server folds names to lower case, so do notices", async () => {
  const options = { foldsNames: true };
  expect(await noticesOf("CREATE TABLE ÉtÉ_ΟΔΟΣ (id INT)", { options })).toEqual(["create été_οδοσ"]);
});
