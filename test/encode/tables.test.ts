import { afterAll, beforeEach, expect, test } from "vitest";
import { HEADER } from "../../src/capture/events/event.ts";
import { collectChangedColumns, RowsFlag, rowsFlags, rowsTableId } from "../../src/capture/events/rows.ts";
import { startMysql } from "../support/mysql.ts";
import { changesOf, decode, expectReplayToMatch, logged, mapOf } from "./binlog-file.ts";

const mysql = await startMysql();
afterAll(() => mysql.destroy());

let schema: string;
beforeEach(async () => {
  schema = await mysql.newDatabase();
  await mysql.sql("SET sql_mode = '', binlog_row_image = FULL, foreign_key_checks = ON");
});

async function replay(statements: string) {
  const changes = await changesOf(mysql, statements);
  await expectReplayToMatch(mysql, changes);
  return changes;
}

const list = (length: number, make: (i: number) => string) => Array.from({ length }, (_, i) => make(i)).join();

test("changes have the layout that the feed slices, and a change of key is a delete and an insert", async () => {
  const rows = await logged(
    mysql,
    `CREATE TABLE t (v TEXT, b INT, a BIGINT, PRIMARY KEY (a, b)); INSERT INTO t VALUES ('x', 1, 2);
     UPDATE t SET v = NULL; UPDATE t SET b = 3; DELETE FROM t`,
  );
  const table = `"schema":"${schema}","table":"t"`;
  expect(decode(rows)).toEqual([
    `{"op":"insert",${table},"key":{"a":"2","b":1},"after":{"v":"x","b":1,"a":"2"}}`,
    `{"op":"update",${table},"key":{"a":"2","b":1},"before":{"v":"x","b":1,"a":"2"},"after":{"v":null,"b":1,"a":"2"}}`,
    `{"op":"delete",${table},"key":{"a":"2","b":1},"before":{"v":null,"b":1,"a":"2"}}`,
    `{"op":"insert",${table},"key":{"a":"2","b":3},"after":{"v":null,"b":3,"a":"2"}}`,
    `{"op":"delete",${table},"key":{"a":"2","b":3},"before":{"v":null,"b":3,"a":"2"}}`,
  ]);
});

test.each([
  ["a prefix key gives the whole value", "PRIMARY KEY (s(2), n)", { s: "abcdef", n: 1 }],
  ["a unique key of NOT NULL columns stands in for a primary key", "UNIQUE (v), UNIQUE (n)", { n: 1 }],
  ["a unique key that allows NULL is no key", "UNIQUE (v)", null],
  ["a unique expression is no key", "UNIQUE ((n + 1))", null],
])("%s", async (_, keys, key) => {
  const changes = await replay(`
    CREATE TABLE t (v INT, s TEXT NOT NULL, n INT NOT NULL, ${keys});
    INSERT INTO t VALUES (NULL, 'abcdef', 1); UPDATE t SET v = 5`);
  expect(changes.map((change) => [change.op, change.key])).toEqual([
    ["insert", key],
    ["update", key],
  ]);
});

test("a key that changes only in case, or past its prefix, has still changed", async () => {
  const changes = await replay(`
    CREATE TABLE t (s VARCHAR(400), PRIMARY KEY (s(3))); INSERT INTO t VALUES (REPEAT('a', 300));
    UPDATE t SET s = UPPER(s); UPDATE t SET s = CONCAT(LEFT(s, 299), 'b')`);
  expect(changes.map(({ op }) => op)).toEqual(["insert", "delete", "insert", "delete", "insert"]);
});

test("a key added after a functional index is the right column", async () => {
  const [change] = await replay(`
    CREATE TABLE t (a INT, KEY ((a + 1))); ALTER TABLE t ADD b INT UNSIGNED, ADD id INT PRIMARY KEY;
    INSERT INTO t VALUES (1, 4000000000, -3)`);
  expect(change.key).toEqual({ id: -3 });
});

test.each([
  ["InnoDB", 1017],
  ["MyISAM", 2500],
])("the widest %s tables replay, with their last column as the key", async (engine, count) => {
  const type = (i: number) => ["TINYINT", "TINYINT UNSIGNED", "CHAR(1) CHARSET latin1", "BINARY(1)"][i % 4];
  const value = (i: number) => (i % 7 === 0 ? "NULL" : ["-1", "255", "'é'", "'b'"][i % 4]);
  const changes = await replay(`
    CREATE TABLE t (${list(count - 1, (i) => `c${i} ${type(i)}`)}, id INT PRIMARY KEY) ENGINE = ${engine};
    INSERT INTO t VALUES (${list(count - 1, value)}, 1); UPDATE t SET c700 = 9, c701 = NULL`);
  expect(changes.map(({ key }) => key)).toEqual([{ id: 1 }, { id: 1 }]);
});

test("rows move between partitions", async () => {
  await replay(`
    CREATE TABLE t (id INT, v TEXT) PARTITION BY HASH (id) PARTITIONS 4;
    INSERT INTO t VALUES (1, 'a'), (1, 'a'), (2, 'b'), (3, NULL); UPDATE t SET id = id + 1; DELETE FROM t WHERE id = 3`);
});

test("any identifier arrives as it is", async () => {
  const names = ['a"b', "back\\slash", "new\nline", "`", "__proto__", "0", "é水\u2028", "\x7f\x01x", "表".repeat(64)];
  const odd = await mysql.newDatabase('s"ch\\é-ma');
  const table = 't\n"水';
  const quote = (name: string) => `\`${name.replaceAll("`", "``")}\``;
  const changes = await changesOf(
    mysql,
    `CREATE TABLE ${quote(table)} (${names.map((name) => `${quote(name)} INT DEFAULT 7`).join()}, PRIMARY KEY (\`a"b\`));
     INSERT INTO ${quote(table)} VALUES ()`,
  );
  const after = Object.fromEntries(names.map((name) => [name, 7]));
  expect(changes).toEqual([{ op: "insert", schema: odd, table, key: { 'a"b': 7 }, after }]);
});

test("each row decodes by the table map of its own moment", async () => {
  const changes = await changesOf(
    mysql,
    `CREATE TABLE t (a TINYINT, b ENUM('x')); INSERT INTO t VALUES (-1, 1); DELETE FROM t;
     ALTER TABLE t MODIFY a TINYINT UNSIGNED, MODIFY b ENUM('y'); INSERT INTO t VALUES (255, 1);
     ALTER TABLE t ADD c INT DEFAULT 3 FIRST, DROP a; DELETE FROM t`,
  );
  expect(changes.map(({ before, after }) => before ?? after)).toEqual([
    { a: -1, b: "x" },
    { a: -1, b: "x" },
    { a: 255, b: "y" },
    { c: 3, b: "y" },
  ]);
});

test("a table id that is reused names the new table", async () => {
  await mysql.sql("CREATE TABLE a (v TINYINT); CREATE TABLE b (v TINYINT UNSIGNED)");
  const rows = await logged(mysql, "INSERT INTO a VALUES (-1); INSERT INTO b VALUES (255)");
  // A restarted server hands out the same ids again, though to which tables is not up to a test.
  for (const { mapEvent } of rows) mapEvent.bytes.writeUIntLE(83, mapEvent.start + HEADER.LENGTH, 6);
  expect(decode([...rows, ...rows]).map((change) => JSON.parse(change).after.v)).toEqual([-1, 255, -1, 255]);
});

test("what a lax server fills NOT NULL columns with replays", async () => {
  await mysql.sql("CREATE TABLE t (id INT PRIMARY KEY) ENGINE = MyISAM; INSERT INTO t VALUES (1)");
  await mysql.sql("ALTER TABLE t ADD j JSON NOT NULL, ADD e ENUM('a') NOT NULL, ADD z CHAR(0), ADD b BINARY(0)");
  const changes = await changesOf(mysql, "UPDATE t SET id = 2, z = '', b = ''");
  await expectReplayToMatch(mysql, changes.slice(1));
});

test("virtual columns of every size are in both images", async () => {
  await replay(`
    CREATE TABLE t (id INT PRIMARY KEY, s TEXT, n INT, big TEXT AS (REPEAT(s, 900)), doc JSON AS (JSON_ARRAY(s, n)),
      indexed VARCHAR(9) AS (UPPER(s)), KEY (indexed));
    INSERT INTO t (id, s, n) VALUES (1, 'a', 1), (2, 'b', 2), (3, NULL, 3);
    UPDATE t SET n = n + 1; UPDATE t SET s = 'c' WHERE id > 1; REPLACE INTO t (id, s) VALUES (1, 'd');
    INSERT INTO t (id) VALUES (2) ON DUPLICATE KEY UPDATE s = 'e'; DELETE FROM t WHERE id = 3`);
});

test("CHAR loses its padding whatever the writer's mode, and binary labels are text", async () => {
  const [{ after }] = await replay(`
    SET sql_mode = 'PAD_CHAR_TO_FULL_LENGTH';
    CREATE TABLE t (a CHAR(5), b CHAR(5) CHARSET latin1, e ENUM('é') CHARSET binary, s SET('x', 'y') CHARSET binary);
    INSERT INTO t VALUES ('a', 'b', 1, 3)`);
  expect(after).toEqual({ a: "a", b: "b", e: "é", s: ["x", "y"] });
});

test("an empty label is a member of its set", async () => {
  const changes = await changesOf(mysql, "CREATE TABLE t (s SET('a', '')); INSERT INTO t VALUES (0), (2), (3)");
  expect(changes.map(({ after }) => after.s)).toEqual([[], [""], ["a", ""]]);
});

test("the older rows events of 8.0 replay too", async () => {
  const older = mysql.version === 8 ? "SET GLOBAL log_bin_use_v1_row_events = ON;" : "";
  await replay(
    `${older} CREATE TABLE t (a INT); INSERT INTO t VALUES (1), (2); UPDATE t SET a = a * 3; DELETE FROM t LIMIT 1`,
  );
  await mysql.sql(older.replace("ON", "OFF") || "DO 0");
});

test("a foreign key's parent is marked, with the columns that its updates changed", async () => {
  await mysql.sql(`
    CREATE TABLE parent (id INT PRIMARY KEY, a TEXT, b INT, c INT);
    CREATE TABLE other (id INT);
    CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES parent (id));
    INSERT INTO parent VALUES (1, 'x', NULL, 1), (2, 'y', 2, 2)`);
  const [other, full, minimal] = await logged(
    mysql,
    `INSERT INTO other VALUES (1); UPDATE parent SET a = 'x', b = 2;
     SET binlog_row_image = MINIMAL, foreign_key_checks = OFF; UPDATE parent SET c = 9`,
  );
  expect(mapOf(other)).toMatchObject({ table: "other", isForeignKeyParent: false, id: rowsTableId(other.event) });
  expect(mapOf(full)).toMatchObject({ schema, isForeignKeyParent: true, columnNames: ["id", "a", "b", "c"] });
  const flags = RowsFlag.STMT_END | RowsFlag.NO_FOREIGN_KEY_CHECKS;
  expect([full, minimal].map(({ event }) => rowsFlags(event) & flags)).toEqual([RowsFlag.STMT_END, flags]);

  const changed = [full, minimal].map((rows) => {
    const columns = new Set<number>();
    collectChangedColumns(mapOf(rows), rows.event, columns);
    return columns;
  });
  expect(changed).toEqual([new Set([1, 2]), new Set([0, 1, 2, 3])]);
});
