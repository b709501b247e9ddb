import { pino } from "pino";
import { afterAll, afterEach, expect, test } from "vitest";
import { Filter } from "../../../src/feed/filters/filter.ts";
import { Shares } from "../../../src/feed/shares/shares.ts";
import { decodeSnapshotCheckpoint } from "../../../src/feed/snapshot/snapshot-checkpoint.ts";
import { MysqlSnapshots } from "../../../src/feed/snapshot/snapshots.ts";
import { TableHistory } from "../../../src/log/table-history.ts";
import { Capture } from "../../../src/model/capture.ts";
import { ExcludedColumns } from "../../../src/model/excluded-columns.ts";
import { changesOf, startGateway, until } from "../../support/gateway.ts";
import { startMysql } from "../../support/mysql.ts";
import { subscribe } from "../../support/subscriber.ts";
import { follow } from "./follow.ts";
import { numbers } from "./numbers.ts";

// Defaults that would each spoil a snapshot, were they left in force.
const mysql = await startMysql([
  "--default-time-zone=+05:00",
  "--transaction-isolation=READ-UNCOMMITTED",
  "--sql-mode=ANSI,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH",
]);
let gateway;
afterEach(() => gateway.destroy());
afterAll(() => mysql.destroy());

const ids = (changes: any[]) => changes.map(({ key }) => key.id);

async function begin(flags = {}, rows = 1000) {
  const database = await mysql.newDatabase();
  await mysql.sql(`CREATE TABLE t (id INT PRIMARY KEY, c CHAR(3), at TIMESTAMP NULL);
    INSERT INTO t SELECT i, 'a', FROM_UNIXTIME(1) FROM ${numbers(rows)}`);
  gateway = await startGateway(mysql, { capture: `${database}.*`, ...flags });
  const { body } = await gateway.page({ from: "snapshot", limit: 1 });
  return { from: body.checkpoint as string, sent: changesOf(body.messages), database };
}

const blockedQuery = () =>
  until(async () => (await mysql.sql("SHOW PROCESSLIST")).find(({ State }) => /metadata lock/.test(State)));

test("the server's defaults change nothing, and uncommitted rows stay unseen", async () => {
  await begin({}, 1);
  const writer = await mysql.connect({ database: await mysql.value("DATABASE()") });
  await writer.query("BEGIN; INSERT INTO t (id) VALUES (2)");
  const { changes } = await follow(gateway, {});
  expect(changes.map(({ after }) => after)).toEqual([{ id: 1, c: "a", at: "1970-01-01T00:00:01Z" }]);
  writer.destroy();
});

test("a failed query ends that subscription only, and its checkpoint goes on", async () => {
  const { from, sent } = await begin();
  await mysql.sql("LOCK TABLES t WRITE");
  const subscriber = subscribe("ws", gateway, { from });
  await mysql.sql(`KILL QUERY ${(await blockedQuery()).Id}; UNLOCK TABLES`);
  expect(await subscriber.ends()).toBe(4503);
  expect(subscriber.messages.at(-1)).toMatchObject({ code: "unavailable", retryable: true });
  expect((await gateway.get("/health")).state).toBe("streaming");
  const { changes } = await follow(gateway, { from: subscriber.checkpoint });
  expect(new Set(ids([...sent, ...subscriber.changes, ...changes])).size).toBe(1000);
});

test("a query that waits holds up no shutdown, and a restart of either side loses nothing", async () => {
  const { from, sent } = await begin();
  await mysql.sql("LOCK TABLES t WRITE");
  const subscriber = subscribe("ws", gateway, { from });
  await blockedQuery();
  expect([await gateway.stop(), await subscriber.ends()]).toEqual([0, 1012]);
  await mysql.sql("UNLOCK TABLES");
  await gateway.start();
  await gateway.page({ from, limit: 1 });
  await mysql.restart();
  const { changes } = await follow(gateway, { from });
  expect(new Set(ids([...sent, ...changes])).size).toBe(1000);
});

test("among hidden rows a checkpoint names the last row sent, yet resumes where the scan was", async () => {
  const { database } = await begin({}, 5000);
  // MySQL takes every row for a match, and the gateway only these two.
  await mysql.sql(
    "ALTER TABLE t MODIFY c CHAR(3) COLLATE utf8mb4_0900_ai_ci; UPDATE t SET c = 'A' WHERE id IN (5, 4000)",
  );
  const where = { c: "A" };
  const filter = new Filter({ where });
  const source = { host: "127.0.0.1", port: mysql.port, user: "root", tls: "off" } as const;
  const snapshots = new MysqlSnapshots({
    source,
    connections: 1,
    logger: pino({ enabled: false }),
  });
  const { checkpoint, gtidSet } = await gateway.caughtUp(mysql);
  // The rows need no more of a feed than a place in its log.
  const feed: any = {
    health: {},
    shares: new Shares({} as any),
    capture: new Capture({ include: [`${database}.*`] }),
    log: { tip: { checkpoint, gtidSet }, tables: new TableHistory(), excluded: ExcludedColumns.NONE, segmentAt() {} },
    openCursor: async () => ({ checkpoint, filter, close() {} }),
  };
  const readOnce = async (from: string) => {
    const reader = await snapshots.open(feed, from, filter);
    const messages = (await reader.read()).map(({ bytes }) => JSON.parse(bytes.toString()));
    reader.close();
    return { sent: ids(changesOf(messages)), from: reader.checkpoint };
  };

  let step = await readOnce("snapshot");
  expect(step.sent).toEqual([5]);
  const afterFirst = step.from;
  for (let reads = 0; !step.sent.includes(4000); reads++) {
    expect(decodeSnapshotCheckpoint(step.from).stage).toMatchObject({
      rows: 1,
      place: { after: { key: [btoa("5")] } },
    });
    expect(reads).toBeLessThan(20);
    step = await readOnce(step.from);
  }
  // The gateway is another process, which has no such bookmark.
  expect(ids((await follow(gateway, { from: afterFirst, where })).changes)).toEqual([4000]);
  await snapshots.close();
});

test("a halt ends a snapshot, which goes on after a resume, and is told of a gap", async () => {
  const { from, sent } = await begin();
  await mysql.sql("SET binlog_row_image = MINIMAL; DELETE FROM t WHERE id = 1; SET binlog_row_image = FULL");
  await gateway.halted();
  for (const start of ["snapshot", from]) {
    const { messages } = await follow(gateway, { from: start });
    expect(messages).toEqual([
      { type: "halted", reason: "binlog_row_image_not_full", checkpoint: expect.stringMatching(/^s1/) },
    ]);
  }
  await gateway.resume({ acceptGap: true });
  await gateway.caughtUp(mysql);
  const before = await follow(gateway, { from });
  expect(before.last).toMatchObject({ code: "data_gap", resumeFrom: expect.stringMatching(/^s1/) });
  const after = await follow(gateway, { from: before.last.resumeFrom });
  expect(new Set(ids([...sent, ...before.changes, ...after.changes])).size).toBe(1000);
  expect(after.checkpoint).toHaveLength(48);
});

test("a snapshot whose start retention has taken is refused", async () => {
  const { from } = await begin({ retention: "1s" });
  const expired = await until(async () => {
    await mysql.sql("UPDATE t SET c = MID(RAND(), 3, 3) WHERE id = 1");
    return (await gateway.page({ from, limit: 1 })).body.code;
  });
  expect(expired).toBe("checkpoint_expired");
});

test("what the account may not read is refused by name, never left out", async () => {
  const database = await mysql.newDatabase();
  await mysql.sql(`CREATE TABLE a (id INT PRIMARY KEY, n INT); CREATE TABLE b LIKE a; CREATE TABLE c LIKE a; CREATE TABLE d LIKE a;
    INSERT INTO a VALUES (1, 1); CREATE USER narrow; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO narrow`);
  gateway = await startGateway({ url: `mysql://narrow@127.0.0.1:${mysql.port}` });
  const outcome = async (tables?: string) => (await follow(gateway, { tables })).last;
  const refusal = (name: string) => ({ code: "forbidden", message: expect.stringContaining(`SELECT on ${name} `) });
  expect(await outcome()).toMatchObject(refusal("*.*"));
  expect(await outcome(`${database}.a`)).toMatchObject(refusal(`${database}.a`));

  await mysql.sql("GRANT SELECT ON a TO narrow; GRANT SELECT (id) ON b TO narrow; GRANT REFERENCES ON d TO narrow");
  expect(await outcome()).toMatchObject(refusal(`${database}.*`));
  for (const table of ["b", "c", "d"]) {
    expect(await outcome(`${database}.${table}`)).toMatchObject(refusal(`${database}.${table}`));
  }
  expect((await outcome(`${database}.a`)).changes).toHaveLength(1);

  await mysql.sql(`GRANT SELECT ON ${database}.* TO narrow`);
  expect((await outcome()).changes).toHaveLength(1);
  const warningsOf = async (tables?: string) => (await gateway.page({ from: "snapshot", tables })).body.warnings;
  expect(await warningsOf()).toEqual([expect.stringMatching(/only the schemas that .* account can see/)]);
  expect(await warningsOf(`${database}.*`)).toBeUndefined();

  const other = await mysql.newDatabase();
  await mysql.sql("CREATE TABLE e (id INT PRIMARY KEY); INSERT INTO e VALUES (1); GRANT SELECT ON *.* TO narrow");
  expect((await outcome(`${other}.*`)).changes).toHaveLength(1);
  expect(await warningsOf()).toBeUndefined();
  await mysql.sql(`SET GLOBAL partial_revokes = ON; REVOKE SELECT ON ${other}.* FROM narrow`);
  expect(await outcome()).toMatchObject(refusal(`${other}.*`));
});

test("with partial_revokes on, a wildcard in a grant covers nothing", async () => {
  await mysql.sql(`SET GLOBAL partial_revokes = ON; CREATE DATABASE shop; CREATE TABLE shop.t (id INT PRIMARY KEY);
    CREATE USER wild; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO wild; GRANT SELECT ON \`sho%\`.* TO wild`);
  gateway = await startGateway({ url: `mysql://wild@127.0.0.1:${mysql.port}` });
  expect((await follow(gateway, { tables: "shop.*" })).last).toMatchObject({ code: "forbidden" });
});
