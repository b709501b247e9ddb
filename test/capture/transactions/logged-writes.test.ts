import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { Capture } from "../../../src/model/capture.ts";
import { startMysql } from "../../support/mysql.ts";
import type { Mysql } from "../../support/mysql.ts";
import { assemble, newAssembler, outline, record } from "../recording.ts";

const capture = new Capture({ exclude: ["*.x*", "tools.*"] });

let mysql: Mysql;
beforeAll(async () => {
  mysql = await startMysql(["--secure-file-priv=", "--log-bin-trust-function-creators", "--performance-schema=ON"]);
  writeFileSync(join(mysql.server.directory, "rows"), "5\t5\n");
  await mysql.sql("CREATE DATABASE tools; CREATE TABLE tools.sums (v INT); CREATE TABLE mysql.rds_heartbeat2 (v INT)");
});
afterAll(() => mysql.destroy());

/** `t` is captured and `x` is not. */
async function changesOf(statements: string, setting = "binlog_format = STATEMENT", options = {}) {
  const home = await mysql.newDatabase();
  await mysql.sql(`CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1);
    CREATE TABLE x (id INT PRIMARY KEY AUTO_INCREMENT, w INT); INSERT INTO x VALUES (1, 1)`);
  const session = await mysql.connect({ database: home });
  const text = `SET ${setting}; ${statements.replace("$file", join(mysql.server.directory, "rows"))}`;
  try {
    return outline(await assemble(mysql, () => session.query(text), { capture, ...options }), home);
  } finally {
    await session.end();
  }
}

const WRITER = "CREATE FUNCTION f() RETURNS INT BEGIN UPDATE t SET v = 9; RETURN 9; END";

test.each([
  "insert low_priority ignore t values (2, 2)",
  "REPLACE /* x */ INTO `t` SELECT * FROM x",
  "UPDATE IGNORE t SET v = 2",
  "UPDATE x JOIN t USING (id) SET v = 2",
  "UPDATE x, t AS x2 SET x.w = (SELECT 1), x2.v = 2",
  "UPDATE x AS t JOIN (t AS x) ON t.id = x.id SET x.v = 2",
  "UPDATE x USE INDEX FOR ORDER BY (PRIMARY) STRAIGHT_JOIN t FORCE KEY FOR JOIN (PRIMARY) SET t.v = 2",
  "UPDATE (SELECT 1 AS k) AS d, { OJ x LEFT JOIN t ON x.id = t.id } SET t.v = 2",
  "UPDATE ((SELECT 1 AS k) AS d JOIN t ON k = id) SET v = 2",
  "DELETE QUICK FROM t AS x WHERE id = 1",
  "DELETE x FROM t x",
  "DELETE FROM x, t.* USING x JOIN t",
  "WITH RECURSIVE c (n) AS (SELECT 1), d AS (SELECT 2) DELETE FROM t WHERE id IN (TABLE c)",
  "LOAD DATA INFILE '$file' REPLACE INTO TABLE t",
  "XA START 'a'; DELETE FROM t; XA END 'a'; XA PREPARE 'a'; XA COMMIT 'a'",
  "CREATE TEMPORARY TABLE t (id INT); DROP TABLE t; INSERT INTO t VALUES (CONNECTION_ID() + 1, 0)",
  `${WRITER}; DO f()`,
  `${WRITER}; INSERT INTO x VALUES (2, F ())`,
  `${WRITER}; CREATE TEMPORARY TABLE tmp (v INT); INSERT INTO tmp VALUES (f())`,
  `${WRITER}; CREATE TRIGGER g BEFORE INSERT ON x FOR EACH ROW SET NEW.w = f(); INSERT INTO x VALUES (2, 2)`,
  "CREATE TRIGGER g AFTER UPDATE ON x FOR EACH ROW DELETE FROM t; UPDATE x SET w = 2",
  `${WRITER}; CREATE VIEW reading AS SELECT f() AS w; INSERT INTO x (w) SELECT w FROM reading`,
  "CREATE VIEW xv AS SELECT * FROM t; UPDATE xv SET v = 2",
])("halts at %s", async (statements) => {
  await expect(changesOf(statements)).rejects.toMatchObject({ reason: "statement_logged" });
});

test.each([
  "INSERT INTO mysql.rds_heartbeat2 VALUES (1) ON DUPLICATE KEY UPDATE v = 2",
  "REPLACE INTO tools.sums SELECT BIT_XOR(CRC32(CONCAT_WS('#', id, v))) FROM t FORCE INDEX (`PRIMARY`) /*checksum*/",
  "SET @w = 3; INSERT INTO x (w) VALUES (RAND() + @w + LAST_INSERT_ID())",
  "UPDATE x SET w = (SELECT MAX(v) + 1 FROM t)",
  "UPDATE x JOIN t ON x.id = t.id SET x.w = t.v + 1",
  "UPDATE t AS x, x AS t SET t.w = 2 WHERE x.v IN (1, 2)",
  "UPDATE x, JSON_TABLE('[1]', '$[*]' COLUMNS (k INT PATH '$')) AS j SET w = 2",
  "UPDATE x, ((SELECT 1 AS k) UNION (SELECT v FROM t)) AS d SET w = 2",
  "DELETE t FROM x AS t JOIN t AS u",
  "DELETE FROM x USING t NATURAL JOIN x",
  "LOAD DATA INFILE '$file' INTO TABLE x",
  "CREATE TRIGGER g BEFORE UPDATE ON x FOR EACH ROW SET NEW.w = REPLACE(NEW.w, 1, 2); UPDATE x SET w = 2",
  "CREATE FUNCTION pure() RETURNS INT RETURN 9; INSERT INTO x VALUES (2, pure())",
  "CREATE FUNCTION tools.f() RETURNS INT BEGIN DELETE FROM tools.sums; INSERT tools.sums SET v = 1; RETURN 1; END; DO tools.f()",
  "XA START 'a'; DELETE FROM t; XA END 'a'; XA PREPARE 'a'; XA ROLLBACK 'a'",
])("passes over %s", async (statements) => {
  expect(await changesOf(statements)).toEqual([]);
});

test("a trigger that reaches a captured schema halts even if the account cannot see it", async () => {
  const home = await mysql.newDatabase();
  await mysql.sql(`CREATE TABLE t (v INT); USE tools; CREATE TABLE source (v INT);
    CREATE TRIGGER g AFTER INSERT ON source FOR EACH ROW INSERT INTO ${home}.t VALUES (1)`);
  const write = "SET binlog_format = STATEMENT; INSERT INTO source VALUES (1); SET binlog_format = ROW";
  const query = async (sql: string) => (sql.includes("information_schema") ? [] : mysql.sql(sql));
  await expect(assemble(mysql, write, { capture, query })).rejects.toMatchObject({
    reason: "statement_logged",
    details: { schema: home },
  });
});

test("with the README's grants, a trigger that the account cannot see halts, and a schema with none does not", async () => {
  await mysql.sql("CREATE USER reader; GRANT REPLICATION SLAVE, REPLICATION CLIENT, SELECT ON *.* TO reader");
  const reader = await mysql.connect({ user: "reader" });
  const options = { query: async (sql: string) => (await reader.query(sql))[0] };
  expect(await changesOf("UPDATE x SET w = 2", undefined, options)).toEqual([]);
  const statements = "CREATE TRIGGER g AFTER UPDATE ON x FOR EACH ROW DELETE FROM t; UPDATE x SET w = 2";
  await expect(changesOf(statements, undefined, options)).rejects.toMatchObject({ reason: "statement_logged" });
  await reader.end();
});

test.each([
  `${WRITER.replace("f()", "gone()")}; INSERT INTO x VALUES (2, gone()); DROP FUNCTION gone`,
  "CREATE TRIGGER g AFTER UPDATE ON x FOR EACH ROW DELETE FROM t; UPDATE x SET w = 2; DROP TRIGGER g",
  "CREATE TRIGGER g AFTER UPDATE ON x FOR EACH ROW DELETE FROM t; UPDATE x SET w = 2; DROP TABLE x",
  "CREATE VIEW xgone AS SELECT * FROM t; UPDATE xgone SET v = 2; DROP VIEW xgone",
])("every table is read again after %s, also by a gateway that restarts before the DROP", async (statements) => {
  const home = await mysql.newDatabase();
  await mysql.sql("CREATE TABLE t (id INT, v INT); CREATE TABLE x (id INT, w INT); INSERT INTO x VALUES (1, 1)");
  const { transactions, count } = await record(
    mysql,
    `SET binlog_format = STATEMENT; ${statements}; SET binlog_format = ROW`,
  );
  const first = newAssembler(mysql, count, { capture });
  const recordState = vi.spyOn(first.sink, "recordState");
  await first.feed(...transactions.slice(0, -1));
  const second = newAssembler(mysql, first.sink.count, { capture, state: recordState.mock.lastCall.at(0) });
  await second.feed(transactions.at(-1));
  expect(outline(second.committed().flat(), home)).toEqual(["cascade null"]);
});

test.each([
  "UPDATE x SET w = 2; USE tools; CREATE TRIGGER far BEFORE INSERT ON sums FOR EACH ROW SET NEW.v = 1; DROP TRIGGER far",
  "CREATE TABLE xsums (this_crc INT); REPLACE INTO xsums (this_crc) SELECT SUM(v) FROM t; DROP TABLE xsums",
])("no table is read again after %s", async (statements) => {
  expect(await changesOf(statements)).toEqual([]);
});

test("dropping a view that no write named has tables read again only if a function may write", async () => {
  const statements = "CREATE VIEW xv AS SELECT 1; UPDATE x SET w = 2; DROP VIEW IF EXISTS xv";
  const query = (sql: string) => mysql.sql(sql.replace("ROUTINE_SCHEMA <> 'sys'", "FALSE"));
  expect(await changesOf(statements, undefined, { query })).toEqual([]);
  expect(await changesOf(`${WRITER}; ${statements}`)).toEqual(["cascade null"]);
});

test("an account that is shown neither triggers nor functions halts for all that it cannot clear", async () => {
  await mysql.sql(`CREATE USER narrow; GRANT SELECT ON \`db%\`.* TO narrow; GRANT SELECT ON beat.* TO narrow;
    CREATE DATABASE beat; CREATE TABLE beat.x (ts DATETIME); CREATE TABLE beat.xsums (this_crc BIGINT)`);
  const asNarrow = async (statements) => {
    const account = await mysql.connect({ user: "narrow" });
    const options = { query: async (sql: string) => (await account.query(sql))[0] };
    return changesOf(statements, undefined, options).finally(() => account.end());
  };
  const trigger = "CREATE TRIGGER g AFTER UPDATE ON x FOR EACH ROW DELETE FROM t; UPDATE x SET w = 2";
  await expect(asNarrow(trigger)).rejects.toThrow("lacks TRIGGER");
  expect(await asNarrow("REPLACE INTO beat.x VALUES (NOW())")).toEqual([]);
  expect(await asNarrow("REPLACE INTO beat.xsums (this_crc) SELECT BIT_XOR(CRC32(v)) FROM t")).toEqual([]);

  await mysql.sql("GRANT TRIGGER ON `db%`.* TO narrow");
  expect(await asNarrow("INSERT INTO x (w) VALUES (UNIX_TIMESTAMP())")).toEqual([]);
  await expect(asNarrow(`${WRITER}; INSERT INTO x VALUES (2, f())`)).rejects.toThrow("lacks SHOW_ROUTINE");
});

test("renaming a temporary table that the feed never saw made has the real ones read again", async () => {
  const home = await mysql.newDatabase();
  await mysql.sql("CREATE TABLE a (id INT); SET binlog_format = STATEMENT; CREATE TEMPORARY TABLE a (id INT)");
  const changes = await assemble(mysql, "ALTER TABLE a RENAME b");
  await mysql.sql("DROP TEMPORARY TABLE b; SET binlog_format = ROW");
  expect(outline(changes, home)).toEqual(["rename a b", "alter a", "alter b"]);
});

test("emptying a temporary table that the feed never saw made does not empty the real one", async () => {
  const home = await mysql.newDatabase();
  await mysql.sql(`CREATE TABLE a (id INT); CREATE TABLE b (id INT) ENGINE = MyISAM;
    SET binlog_format = STATEMENT; CREATE TEMPORARY TABLE a (id INT)`);
  const changes = await assemble(mysql, "TRUNCATE a; TRUNCATE b; DROP TEMPORARY TABLE a; TRUNCATE a");
  await mysql.sql("SET binlog_format = ROW");
  expect(outline(changes, home)).toEqual(["alter a", "truncate b", "truncate a"]);
});

test("CREATE TABLE with a query halts if its rows were not logged", async () => {
  for (const query of ["SELECT * FROM x", "AS (TABLE x)", "VALUES ROW(1)", "(id INT) WITH c AS (SELECT 1) TABLE c"]) {
    await expect(changesOf(`CREATE TABLE c ${query}`)).rejects.toMatchObject({ reason: "statement_logged" });
  }
  expect(await changesOf("CREATE TABLE xc SELECT * FROM t")).toEqual([]);
});

test("a halt names the table and quotes nothing", async () => {
  const halt = await changesOf("UPDATE t SET v = 271828").catch((error) => error);
  expect(halt.details).toMatchObject({ table: "t" });
  expect(JSON.stringify([halt.message, halt.details])).not.toContain("271828");
});

test.each(["binlog_row_image = MINIMAL", "binlog_row_image = NOBLOB", "binlog_row_value_options = PARTIAL_JSON"])(
  "with %s, uncaptured rows do not halt",
  async (setting) => {
    const statements = `CREATE TABLE xj (id INT PRIMARY KEY, n INT, doc JSON); INSERT INTO xj VALUES (1, 1, JSON_ARRAY(REPEAT('a', 99), 1));
      UPDATE xj SET n = 2; UPDATE xj SET doc = JSON_SET(doc, '$[1]', 2); INSERT INTO t VALUES (2, 2)`;
    expect(await changesOf(statements, setting)).toEqual(["insert t 2"]);
  },
);

test("the text logged beside rows is passed over", async () => {
  expect(await changesOf("DELETE FROM t", "binlog_rows_query_log_events = ON")).toEqual(["delete t 1"]);
});
