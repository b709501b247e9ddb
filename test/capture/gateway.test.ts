import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { startMysql } from "../support/mysql.ts";
import type { Mysql } from "../support/mysql.ts";
import { follow } from "./follower.ts";
import type { Follower } from "./follower.ts";
import { outline } from "./recording.ts";

let mysql: Mysql;
let feed: Follower;
let home: string;
beforeAll(async () => {
  mysql = await startMysql();
});
afterEach(() => feed.destroy());
afterAll(() => mysql.destroy());

async function start(setUp = "DO 0", flags: (schema: string) => object = () => ({})) {
  home = await mysql.newDatabase();
  await mysql.sql(`CREATE TABLE t (id INT PRIMARY KEY, body LONGTEXT); ${setUp}`);
  feed = await follow(mysql, flags(home));
}

async function after(write: string) {
  await mysql.sql(write);
  return outline(await feed.changes(), home);
}

const prepare = (xid: string, id: number, size = 1) =>
  `XA START '${xid}'; INSERT INTO t VALUES (${id}, REPEAT('x', ${size})); XA END '${xid}'; XA PREPARE '${xid}'`;

test("prepared XA rows outlive kill -9 and a purge, and arrive once, under the commit's GTID", async () => {
  await start();
  expect(await after(`${prepare("a", 1)}; ${prepare("b", 2)}; ${prepare("c", 3, 3_000_000)}`)).toEqual([]);
  expect(await after("FLUSH BINARY LOGS; INSERT INTO t VALUES (4, '')")).toEqual(["insert t 4"]);
  await feed.restart(() => mysql.sql("PURGE BINARY LOGS BEFORE NOW() + INTERVAL 1 DAY; XA ROLLBACK 'b'"));

  await mysql.sql("XA COMMIT 'c'");
  const [committed, ...others] = (await feed.messages()).filter(({ type }) => type === "transaction");
  expect([outline(committed.changes, home), others]).toEqual([["insert t 3"], []]);
  expect((await mysql.executed()).split("-").at(-1)).toBe(committed.gtid.split(":").at(-1));

  await feed.restart();
  expect(await after(`XA COMMIT 'a'; ${prepare("c", 5)}; XA COMMIT 'c'`)).toEqual(["insert t 1", "insert t 5"]);
});

test("the commit of an XA transaction prepared before the feed began is a gap", async () => {
  await start(prepare("a", 1));
  await mysql.sql("XA COMMIT 'a'");
  expect((await feed.messages()).at(-1)).toMatchObject({ type: "halted", reason: "data_gap" });
});

test("--capture and --exclude choose the tables, and what is written to others never halts", async () => {
  await start(
    "CREATE TABLE t_sums LIKE t; CREATE TABLE u LIKE t; CREATE TABLE mysql.rds_sysinfo (v INT)",
    (schema) => ({ capture: `${schema}.t*`, exclude: "*.*_sums" }),
  );
  const write = `INSERT INTO t VALUES (1, ''); INSERT INTO u VALUES (1, '');
    SET binlog_format = STATEMENT; REPLACE INTO t_sums SELECT id, CRC32(body) FROM t; INSERT INTO mysql.rds_sysinfo VALUES (1);
    SET binlog_format = ROW, binlog_row_image = MINIMAL; UPDATE u SET body = 'x'; SET binlog_row_image = FULL;
    UPDATE t JOIN u USING (id) SET t.body = 'y', u.body = 'y'; TRUNCATE u; RENAME TABLE u TO t2`;
  expect(await after(write)).toEqual(["insert t 1", "update t 1", "rename u t2"]);
});

test("the checksum setting can change in mid-stream", async () => {
  await start();
  const write = `SET GLOBAL binlog_checksum = NONE; INSERT INTO t VALUES (1, ''); TRUNCATE t; ${prepare("a", 2)};
    SET binlog_transaction_compression = ON; INSERT INTO t VALUES (3, REPEAT('x', 999));
    SET GLOBAL binlog_checksum = CRC32; XA COMMIT 'a'; UPDATE t SET id = 4 WHERE id = 3;
    SET binlog_transaction_compression = OFF`;
  expect(await after(write)).toEqual([
    "insert t 1",
    "truncate t",
    "insert t 3",
    "insert t 2",
    "delete t 3",
    "insert t 4",
  ]);
});

test("an account that can only replicate is told that cascades are unknown, where they are not logged", async () => {
  home = await mysql.newDatabase();
  await mysql.sql(`CREATE USER bare; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO bare; CREATE TABLE t (id INT PRIMARY KEY);
    CREATE TABLE c (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE);
    INSERT INTO t VALUES (1); INSERT INTO c VALUES (1)`);
  feed = await follow({ ...mysql, url: mysql.url.replace("root", "bare") });
  expect(await after("DELETE FROM t")).toEqual(
    mysql.version < 9.6 ? ["delete t 1", "cascade null"] : ["delete c 1", "delete t 1"],
  );
});

test("a parent's write that is logged as text tells of its captured child, on every version", async () => {
  const setUp = `CREATE TABLE c (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE);
    INSERT INTO t VALUES (1, ''); INSERT INTO c VALUES (1)`;
  await start(setUp, (schema) => ({ exclude: `${schema}.t` }));
  expect(await after("SET binlog_format = STATEMENT; DELETE FROM t; SET binlog_format = ROW")).toEqual(["cascade c"]);
});

test.each(["OFF", "ON"])("a large transaction arrives in parts that resume, with compression %s", async (setting) => {
  const ROWS = 1000;
  await start();
  await mysql.sql(`SET binlog_transaction_compression = ${setting};
    INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${ROWS})
      SELECT i, CONCAT(${Array(20).fill("HEX(RANDOM_BYTES(1000))").join()}) FROM n;
    SET binlog_transaction_compression = OFF`);
  const idsIn = (messages) => messages.flatMap(({ changes = [] }) => changes.map(({ key }) => key.id));
  const parts = (await feed.messages()).filter(({ type }) => type === "transaction");
  expect(idsIn(parts)).toEqual(Array.from({ length: ROWS }, (_, i) => i + 1));
  expect(parts.length).toBeGreaterThan(30);
  expect(new Set(parts.map(({ gtid }) => gtid)).size).toBe(1);
  expect(parts.map(({ more }) => more)).toEqual([...Array(parts.length - 1).fill(true), undefined]);
  expect(idsIn(await feed.messages(parts.at(-4).checkpoint))).toEqual(idsIn(parts.slice(-3)));
});
