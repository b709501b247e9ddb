import { connect } from "node:net";
import { SignJWT } from "jose";
import { afterAll, describe, expect, test } from "vitest";
import { plainCheckpoint } from "../../../src/feed/sealed-checkpoint.ts";
import { decodeSnapshotCheckpoint, encodeSnapshotCheckpoint } from "../../../src/feed/snapshot/snapshot-checkpoint.ts";
import { changesOf, startGateway, until } from "../../support/gateway.ts";
import { startMysql } from "../../support/mysql.ts";
import { selectAsWire } from "../../support/oracle.ts";
import { TRANSPORTS, subscribe } from "../../support/subscriber.ts";
import { apply, expectSameRows, follow } from "./follow.ts";
import { numbers } from "./numbers.ts";
import { convergeUnderFire, createOrders } from "./ordeal.ts";

const [token, secret] = ["t".repeat(32), "s".repeat(32)];
const mysql = await startMysql();
const gateway = await startGateway(mysql, {
  token,
  "admin-token": "a".repeat(32),
  "jwt-secret": secret,
  "snapshot-connections": 2,
});
afterAll(() => Promise.all([gateway.destroy(), mysql.destroy()]));

/** A database with a table `t` of so many rows. Gives the pattern for all of it. */
async function tableOf(rows: number) {
  const database = await mysql.newDatabase();
  await mysql.sql(`CREATE TABLE t (id INT PRIMARY KEY, tenant INT, name VARCHAR(20));
    INSERT INTO t SELECT i, i % 10, CONCAT('n', i) FROM ${numbers(rows)}`);
  return { database, tables: `${database}.*` };
}

async function firstMessage(parameters: object) {
  const { body } = await gateway.page({ from: "snapshot", limit: 1, ...parameters });
  return { from: body.checkpoint as string, changes: changesOf(body.messages) };
}

const ids = (changes: any[]) => changes.map(({ key }) => key.id);
const upTo = (count: number) => Array.from({ length: count }, (_, i) => i + 1);

test.each(TRANSPORTS)("%s: rows, then the changes since, then upToDate with a plain checkpoint", async (transport) => {
  const { database, tables } = await tableOf(1200);
  const first = await firstMessage({ tables });
  await mysql.sql("UPDATE t SET id = -id WHERE id IN (1, 1200); UPDATE t SET name = 'new' WHERE id % 100 = 0");
  const subscriber = subscribe(transport, gateway, { from: first.from, tables, token });
  const current = await subscriber.receives(({ upToDate }) => upToDate);
  const before = subscriber.messages.slice(0, subscriber.messages.indexOf(current));
  expectSameRows(apply([...first.changes, ...changesOf(before)]), await selectAsWire(mysql, database, "t"));
  expect(before.filter(({ type }) => type === "transaction")).toHaveLength(2);
  for (const { checkpoint } of before) expect(checkpoint).toMatch(/^[\w-]{49,}$/);
  expect(before.findLast(({ progress }) => progress).progress).toEqual({
    tablesDone: 1,
    tables: 1,
    rows: 1199,
    estimatedRows: 1199,
  });
  expect(current.checkpoint).toHaveLength(48);

  await mysql.sql("ALTER TABLE t ADD extra INT");
  const { changes, checkpoint } = await subscriber.receives((message) => message.changes?.[0].op === "alter");
  expect([changes.length, checkpoint.length]).toEqual([1, 48]);
  subscriber.close();
});

test("a snapshot converges under writes, with the consumer and the gateway each killed part-way", async () => {
  const outcome = await convergeUnderFire(mysql, gateway, await createOrders(mysql, 30_000), 30_000, { token });
  expect(outcome.differences).toBe(0);
  expect(outcome.replayedChanges).toBeGreaterThan(0);
});

test("pages of one message give each row of each table once, and skip views", async () => {
  const { tables } = await tableOf(1000);
  await mysql.sql("CREATE TABLE a LIKE t; CREATE TABLE z LIKE t; INSERT INTO z TABLE t; CREATE VIEW v AS TABLE t");
  const { changes, last } = await follow(gateway, { tables, limit: 1 });
  expect(ids(changes)).toEqual([...upTo(1000), ...upTo(1000)]);
  expect(last.progress).toMatchObject({ tablesDone: 3, tables: 3, rows: 2000 });
});

test("tables that are created or truncated meanwhile converge too", async () => {
  const { database, tables } = await tableOf(1000);
  const first = await firstMessage({ tables });
  await mysql.sql(`TRUNCATE t; CREATE TABLE a LIKE t; CREATE TABLE keyless (n INT); CREATE TABLE z LIKE t;
    INSERT INTO a VALUES (1, 1, 'a'); INSERT INTO z VALUES (2, 2, 'z'); INSERT INTO keyless VALUES (3)`);
  const { changes } = await follow(gateway, { tables, from: first.from });
  const selected = await Promise.all(["a", "keyless", "z"].map((table) => selectAsWire(mysql, database, table)));
  expectSameRows(apply([...first.changes, ...changes]), selected.flat());
});

test("the parts of a large transaction resume an unconverged snapshot", async () => {
  const { database, tables } = await tableOf(20_000);
  const first = await firstMessage({ tables });
  await mysql.sql("UPDATE t SET name = 'changed'");
  const { messages, changes } = await follow(gateway, { tables, from: first.from, maxBytes: 1_500_000 });
  expect(messages.filter(({ more }) => more).length).toBeGreaterThan(1);
  expect(changes.filter(({ op }) => op === "update")).toHaveLength(20_000);
  expectSameRows(apply([...first.changes, ...changes]), await selectAsWire(mysql, database, "t"));
});

test("a named consumer takes a snapshot page by page, across a crash", async () => {
  const { database, tables } = await tableOf(2000);
  await gateway.request("PUT", "/v1/consumers/copy", { body: { from: "snapshot", tables: [tables] } });
  const changes: any[] = [];
  let pages = 0;
  await until(async () => {
    const { messages, checkpoint, lease, upToDate } = (await gateway.page({ consumer: "copy", limit: 1 })).body;
    changes.push(...changesOf(messages));
    if (lease) await gateway.request("POST", "/v1/consumers/copy/ack", { body: { checkpoint, lease } });
    if (++pages !== 2) return upToDate;
    await gateway.stop("SIGKILL");
    await mysql.sql("DELETE FROM t WHERE id IN (1, 2000)");
    return gateway.start();
  });
  expect(changes).toHaveLength(1999 + 2);
  expectSameRows(apply(changes), await selectAsWire(mysql, database, "t"));
});

test("a transaction that stays open under a GTID of its own delays nothing for good", async () => {
  const { tables } = await tableOf(10);
  const open = await mysql.connect();
  await open.query(`SET gtid_next = '${crypto.randomUUID()}${mysql.version > 8 ? ":tag" : ""}:5'; BEGIN`);
  expect(ids((await follow(gateway, { tables })).changes)).toEqual(upTo(10));
  open.destroy();
});

describe("before convergence", () => {
  test.each([
    "ALTER TABLE t ADD extra INT",
    "ALTER TABLE t MODIFY id VARCHAR(9)",
    "ALTER TABLE t ADD COLUMN passing INT; ALTER TABLE t DROP COLUMN passing",
    "ALTER TABLE z DROP PRIMARY KEY",
    "RENAME TABLE t TO u",
    "RENAME TABLE t TO old, z TO t",
    "DROP TABLE t",
    "DROP TABLE z",
  ])("%s invalidates a snapshot", async (statement) => {
    const { database, tables } = await tableOf(1000);
    await mysql.sql("CREATE TABLE z LIKE t");
    const { from } = await firstMessage({ tables });
    await mysql.sql(statement);
    const { last } = await follow(gateway, { tables, from });
    expect(last).toMatchObject({
      code: "snapshot_invalidated",
      retryable: false,
      message: expect.stringContaining(database),
    });
  });

  test("the checkpoint of a replayed transaction still meets an ALTER as invalidation", async () => {
    const { tables } = await tableOf(1000);
    const { from } = await firstMessage({ tables });
    await mysql.sql("DELETE FROM t WHERE id = 1; DELETE FROM t WHERE id = 2; DELETE FROM t WHERE id = 3");
    const replayed = (await follow(gateway, { tables, from })).messages.find(({ type }) => type === "transaction");
    await mysql.sql("ALTER TABLE t ADD extra INT");
    await gateway.caughtUp(mysql);
    const { changes, last } = await follow(gateway, { tables, from: replayed.checkpoint });
    expect([ids(changes), last.code]).toEqual([[2, 3], "snapshot_invalidated"]);
    expect((await gateway.page({ tables, from: plainCheckpoint(replayed.checkpoint) })).status).toBe(200);
  });

  test("other tables' DDL, earlier DDL and look-alikes in JSON do not", async () => {
    const { database } = await tableOf(1000);
    await mysql.sql("CREATE TABLE other LIKE t; ALTER TABLE t ADD doc JSON");
    const tables = `${database}.t`;
    const { from } = await firstMessage({ tables });
    await mysql.sql(`DROP TABLE other; UPDATE t SET doc = '{"op": "drop", "schema": "x"}' WHERE id = 1`);
    expect((await follow(gateway, { tables, from })).last.type).toBe("transaction");
  });
});

describe("filters", () => {
  const mint = (claims: object) =>
    new SignJWT({ snapshot: true, ...claims })
      .setProtectedHeader({ alg: "HS256" })
      .setExpirationTime("1h")
      .sign(Buffer.from(secret));

  test("`where` compares as the stream does, and `columns` keeps the key", async () => {
    const { tables } = await tableOf(1000);
    await mysql.sql("CREATE TABLE lacking (n INT); INSERT INTO lacking VALUES (1)");
    const { changes } = await follow(gateway, {
      tables,
      where: { name: ["n7", "N8", "n9 ", 0, "n999"] },
      columns: "tenant",
    });
    expect(changes.map(({ after }) => after)).toEqual([
      { id: 7, tenant: 7 },
      { id: 999, tenant: 9 },
    ]);
  });

  test("no count tells a token of other tenants' rows or tables", async () => {
    const { database, tables } = await tableOf(40_000);
    await mysql.sql("UPDATE t SET tenant = 77 WHERE id % 100 = 0; CREATE TABLE hidden LIKE t");
    const scoped = await mint({ tables: [`${database}.t`], where: { tenant: 77 } });
    const subscriber = subscribe("ws", gateway, { from: "snapshot", tables, token: scoped });
    await subscriber.receives(({ upToDate }) => upToDate);
    subscriber.close();
    expect(ids(subscriber.changes)).toEqual(upTo(400).map((i) => i * 100));
    const first = subscriber.messages.find(({ progress }) => progress).changes.length;
    expect(subscriber.messages.filter(({ progress }) => progress).map(({ progress }) => progress)).toMatchObject([
      { tables: 1, rows: first, estimatedRows: first },
      { tables: 1, rows: 400, estimatedRows: 400 },
    ]);
  });

  test("a token without `snapshot` can neither begin nor resume one", async () => {
    const { tables } = await tableOf(1000);
    const scoped = await mint({ tables: [tables], snapshot: false });
    for (const from of ["snapshot", (await firstMessage({ tables })).from]) {
      const { status } = await gateway.request("GET", `/v1/changes?from=${from}`, { token: scoped });
      expect(status).toBe(403);
    }
  });

  test("a snapshot resumes under its own filter, in any order, and no other", async () => {
    const { tables } = await tableOf(9000);
    const { from } = await firstMessage({ tables, where: { tenant: [1, 2] }, columns: "name,tenant" });
    const resume = (where: object) => gateway.page({ from, tables, where, columns: "tenant,name" });
    expect((await resume({ tenant: [2, 1] })).status).toBe(200);
    expect((await resume({ tenant: [1, 2, 3] })).body).toMatchObject({ code: "invalid_request" });
  });
});

describe("refusals", () => {
  test.each([
    ["n INT", {}, /none in db\d+\.z\./],
    ["n INT UNIQUE", {}, /none in db\d+\.z\./],
    ["n VARCHAR(9) NOT NULL, UNIQUE (n(3))", {}, /none in db\d+\.z\./],
    ["n INT PRIMARY KEY", { ops: "update,delete" }, /must include insert/],
  ])("nothing is sent of a snapshot with z (%s) and %o", async (definition, parameters, message) => {
    const { tables } = await tableOf(10);
    await mysql.sql(`CREATE TABLE z (${definition})`);
    const subscriber = subscribe("ws", gateway, { from: "snapshot", tables, token, ...parameters });
    expect(await subscriber.ends()).toBe(4400);
    expect(subscriber.messages).toMatchObject([{ code: "invalid_request", message: expect.stringMatching(message) }]);
  });

  test("a named table must exist, and have the columns of `where`", async () => {
    const { database } = await tableOf(10);
    const refusal = async (parameters: object) =>
      (await gateway.page({ from: "snapshot", ...parameters })).body.message;
    expect(await refusal({ tables: `${database}.typo` })).toContain(`no table ${database}.typo`);
    expect(await refusal({ tables: `${database}.t`, where: { typo: 1 } })).toContain("no column typo");
  });

  test("a checkpoint that is altered anywhere, cut short or made up is invalid", async () => {
    const { tables } = await tableOf(1000);
    const { from } = await firstMessage({ tables });
    const position: any = decodeSnapshotCheckpoint(from);
    const withKey = (...key: string[]) => {
      position.stage.place.after.key = key.map((field) => btoa(field));
      return encodeSnapshotCheckpoint(position);
    };
    const altered = upTo(from.length).map(
      (i) => from.slice(0, i - 1) + (from[i - 1] === "A" ? "B" : "A") + from.slice(i),
    );
    for (const text of [
      ...altered,
      from.slice(0, 48),
      from.slice(0, -1),
      "s1",
      withKey("1 OR 1"),
      withKey(),
      withKey("1", "2"),
    ]) {
      expect((await gateway.page({ tables, from: text })).body.code).toBe("checkpoint_invalid");
    }
  });
});

describe("load", () => {
  const connections = async () =>
    Number(await mysql.value("(SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE HOST LIKE '%:%')"));

  test("rows that grow far larger than those before them all arrive, in small messages", async () => {
    const { tables } = await tableOf(330);
    await mysql.sql(
      "ALTER TABLE t ADD body LONGBLOB; UPDATE t SET body = REPEAT('x', 1 << 20) WHERE id BETWEEN 300 AND 319",
    );
    const subscriber = subscribe("ws", gateway, { from: "snapshot", tables, token });
    await subscriber.receives(({ upToDate }) => upToDate);
    subscriber.close();
    expect(ids(subscriber.changes)).toEqual(upTo(330));
    expect(Math.max(...subscriber.messages.map((message) => JSON.stringify(message).length))).toBeLessThan(2 << 20);
  });

  test("stalled snapshots hold no connection, and many share the pool", async () => {
    const big = await tableOf(300);
    await mysql.sql("ALTER TABLE t ADD body LONGBLOB; UPDATE t SET body = REPEAT('x', 1 << 16)");
    const request = `GET /v1/sse?from=snapshot&tables=${big.tables}&token=${token} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n`;
    const stalled = upTo(4).map(() =>
      connect(gateway.port, "127.0.0.1")
        .pause()
        .on("error", () => {}),
    );
    for (const socket of stalled) socket.write(request);
    await until(async () => (await gateway.get("/v1/status")).subscribers.sse === stalled.length);

    const { tables } = await tableOf(3000);
    const all = await Promise.all(upTo(12).map(() => follow(gateway, { tables })));
    for (const { changes } of all) expect(ids(changes)).toEqual(upTo(3000));
    // Beside the pool's two there are the pipeline's.
    expect(await connections()).toBeLessThanOrEqual(4);
    for (const socket of stalled) socket.destroy();
  });
});
