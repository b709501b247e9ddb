import { describe, expect, test } from "vitest";
import { consumerOn } from "../../consumers/shop.ts";
import { SECRET, endingOf, follow, mint, useStage } from "../../server/access/stage.ts";
import { changesOf, until } from "../../support/gateway.ts";
import { TRANSPORTS } from "../../support/subscriber.ts";

const stage = useStage();
const where = { tenant: 7 };
const opsOf = (messages) => changesOf(messages).map(({ op }) => op);

async function newTable() {
  const schema = await stage.mysql.newDatabase();
  await stage.run("CREATE TABLE t (id INT PRIMARY KEY, tenant INT); CREATE TABLE plain (id INT PRIMARY KEY)");
  return schema;
}

async function restart(flags = {}) {
  await stage.gateway.stop();
  await stage.gateway.start(flags);
  await stage.gateway.streaming();
}

describe.each(TRANSPORTS)("over %s", (transport) => {
  test.each([
    ["t", "DROP COLUMN tenant"],
    ["*", "RENAME COLUMN tenant TO owner"],
  ])("a subscription to %s ends at %s, and cannot be resumed past it", async (table, migration) => {
    const parameters = { tables: `${await newTable()}.${table}`, where };
    const live = follow(transport, stage.gateway, parameters);
    await live.opened();
    await stage.run(`INSERT INTO t VALUES (1, 7); ALTER TABLE t ${migration}`);
    await live.receives(({ changes }) => changes?.[0].op === "alter");
    await stage.run("INSERT INTO t (id) VALUES (2)");
    await live.ends();
    expect(opsOf(live.messages)).toEqual(["insert", "alter"]);
    const error = { code: "invalid_request", message: expect.stringContaining("no longer has the column tenant") };
    expect(live.messages.at(-1)).toMatchObject(error);

    // On SSE only a status stops an EventSource from coming back.
    const resumed = follow(transport, stage.gateway, { ...parameters, from: live.checkpoint });
    expect(await resumed.ends()).toBe(endingOf(transport, 400));
    expect(resumed.messages.at(-1)).toMatchObject(error);
  });
});

test("a table without the column yields no rows, unless the request names it", async () => {
  const schema = await newTable();
  const from = await stage.run(
    "INSERT INTO plain VALUES (1); INSERT INTO t VALUES (1, 7); INSERT INTO plain VALUES (2)",
  );
  await restart();
  const { messages } = await stage.gateway.drain({ from, where });
  expect(changesOf(messages)).toMatchObject([{ table: "t" }]);
  for (const start of [from, messages[0].checkpoint]) {
    expect((await stage.gateway.drain({ from: start, where, tables: `${schema}.plain` })).messages).toMatchObject([
      { code: "invalid_request", message: expect.stringContaining(`${schema}.plain has no column tenant`) },
    ]);
  }
});

test("a removal is noticed in a table whose rows came from a snapshot alone", async () => {
  const parameters = { tables: `${await newTable()}.*`, where };
  await stage.run("INSERT INTO t VALUES (1, 7)");
  await stage.gateway.reaches(({ upToDate }) => upToDate);
  const live = follow("ws", stage.gateway, { ...parameters, from: "snapshot" });
  await live.receives(({ upToDate }) => upToDate);
  await stage.run("ALTER TABLE t RENAME COLUMN tenant TO owner; DELETE FROM t");
  await live.ends();
  expect(live.messages.at(-1).message).toContain("no longer has the column tenant");
});

test("a token for one table ends at a removal, though no earlier row was seen", async () => {
  const token = await mint({ tables: [`${await newTable()}.t`], where });
  const live = follow("ws", await stage.another({ token: "reader", "jwt-secret": SECRET }), { token });
  await live.opened();
  await stage.run("ALTER TABLE t DROP tenant; INSERT INTO t VALUES (1)");
  await live.ends();
  expect(live.messages.at(-1)).toMatchObject({ code: "invalid_request", message: expect.stringContaining("tenant") });
});

test("a replay meets a removal even if others have read what came later first", async () => {
  await newTable();
  const from = await stage.run("INSERT INTO t VALUES (1, 7); ALTER TABLE t DROP tenant");
  const later = await stage.run("INSERT INTO t VALUES (2); ALTER TABLE t ADD tenant INT; INSERT INTO t VALUES (3, 7)");
  expect(opsOf((await stage.gateway.drain({ from: later, where: { id: 3 } })).messages)).toEqual(["alter", "insert"]);
  expect((await stage.gateway.drain({ from: later, where })).messages).toMatchObject([{ code: "invalid_request" }]);
  const { messages } = await stage.gateway.drain({ from, where });
  expect(opsOf(messages)).toEqual(["insert", "alter"]);
  expect(messages.at(-1).code).toBe("invalid_request");
});

describe("a lost column is an error though no row was ever seen with it", () => {
  const lost = { code: "invalid_request", message: expect.stringContaining("no longer has the column tenant") };

  test("for a consumer, which stays before the rows across a restart", async () => {
    const consumer = consumerOn(stage.gateway, "tenant-7");
    await consumer.put({ tables: `${await newTable()}.*`, where });
    await stage.run("ALTER TABLE t RENAME COLUMN tenant TO owner");
    await consumer.ack(await consumer.page());
    await stage.run("INSERT INTO t VALUES (1, 7)");
    for (const restarts of [false, true]) {
      if (restarts) await restart();
      // Nobody pulls, so it is the look-ahead that finds this.
      const { lastError } = await until(async () => (await consumer.get()).lastError && consumer.get());
      expect(lastError.message).toEqual(lost.message);
      expect(await consumer.page()).toMatchObject(lost);
    }
    await consumer.put({ where: { owner: 7 } });
    expect(changesOf((await consumer.page()).messages)).toMatchObject([{ after: { id: 1, owner: 7 } }]);
    await consumer.remove();
  });

  test.each([
    { where },
    { where: { $or: [{ id: 0 }, { tenant: { $gt: 1 } }] } },
    { where: { id: 0 }, changed: "tenant" },
  ])("for an idle stream with %j that began after the migration", async (filter) => {
    const tables = `${await newTable()}.*`;
    await stage.run("ALTER TABLE t DROP tenant");
    const live = follow("ws", stage.gateway, { tables, ...filter });
    await live.opened();
    await stage.run("INSERT INTO plain VALUES (1); INSERT INTO t VALUES (1)");
    await live.ends();
    expect(live.messages.at(-1)).toMatchObject(lost);
  });

  test("for pages and a snapshot, after retention has taken the migration, until the table is left out", async () => {
    const schema = await newTable();
    const gateway = await stage.another({ "retention-size": "400KB" });
    const { checkpoint: start } = await gateway.caughtUp(stage.mysql);
    await stage.mysql.sql("ALTER TABLE t DROP tenant; ALTER TABLE plain ADD filler MEDIUMTEXT");
    for (let id = 0; (await gateway.page({ from: start, limit: 1 })).status === 200; id++) {
      await stage.mysql.sql(`INSERT INTO plain VALUES (${id}, REPEAT('x', 100000))`);
      await gateway.caughtUp(stage.mysql);
    }
    await gateway.stop("SIGKILL");
    await gateway.start();
    const { checkpoint } = await gateway.caughtUp(stage.mysql);
    await stage.mysql.sql("INSERT INTO t VALUES (1)");
    await gateway.caughtUp(stage.mysql);
    for (const from of [checkpoint, "snapshot"]) {
      expect((await gateway.page({ from, tables: `${schema}.*`, where })).body).toMatchObject(lost);
      expect((await gateway.page({ from, tables: `${schema}.*,!*.t`, where })).status).toBe(200);
    }
  });
});

test("an idle stream that names a table ends at its first row, if the table never had the column", async () => {
  const schema = await newTable();
  for (const id of [1, 2]) {
    const live = follow("ws", stage.gateway, { tables: `${schema}.t,${schema}.plain`, where });
    await live.opened();
    await stage.run(`INSERT INTO plain VALUES (${id})`);
    await live.ends();
    expect(live.messages.at(-1).message).toContain("plain has no column tenant");
  }
});

test("notices pass any ops and where, and a rename is sent if either name is subscribed", async () => {
  const schema = await newTable();
  const from = await stage.run(`INSERT INTO t VALUES (1, 7); TRUNCATE t; TRUNCATE plain;
    RENAME TABLE t TO old, plain TO t, old TO older; DROP DATABASE ${schema}`);
  const { messages } = await stage.gateway.drain({ from, where, ops: "delete", tables: `${schema}.t` });
  expect(changesOf(messages)).toEqual([
    { op: "truncate", schema, table: "t" },
    { op: "rename", schema, table: "t", to: { schema, table: "old" } },
    { op: "rename", schema, table: "plain", to: { schema, table: "t" } },
    { op: "drop", schema, table: null },
  ]);
});

test("a narrowed capture is no gap, and a widened one is a gap for the tables that it adds", async () => {
  const schema = await newTable();
  const write = (id) => stage.run(`INSERT INTO t VALUES (${id}, 7); INSERT INTO plain VALUES (${id})`);
  const rows = async (parameters) => {
    const { messages } = await stage.gateway.drain(parameters);
    return messages.map(({ changes, code }) => code ?? `${changes[0].table} ${changes[0].key.id}`);
  };
  const from = await write(1);
  await restart({ exclude: `${schema}.plain` });
  await write(2);
  expect(await rows({ from })).toEqual(["t 1", "plain 1", "t 2"]);
  expect(await rows({ from, tables: `${schema}.plain` })).toEqual(["invalid_request"]);

  await restart({ exclude: undefined });
  await write(3);
  expect(await rows({ from, tables: `${schema}.t` })).toEqual(["t 1", "t 2", "t 3"]);
  expect(await rows({ from, tables: `${schema}.plain` })).toEqual(["plain 1", "data_gap"]);
  for (const transport of TRANSPORTS) {
    const subscriber = follow(transport, stage.gateway, { from });
    const { resumeFrom } = await subscriber.receives(({ code }) => code === "data_gap");
    expect(subscriber.changes).toHaveLength(3);
    expect(await rows({ from: resumeFrom })).toEqual(["t 3", "plain 3"]);
  }
});

test("a halt reaches a filter that has slept through everything, with the log's last checkpoint", async () => {
  await newTable();
  const subscribers = TRANSPORTS.map((transport) => follow(transport, stage.gateway, { where }));
  for (const subscriber of subscribers) await subscriber.opened();
  await stage.run("INSERT INTO t VALUES (1, 8)");
  const checkpoint = await stage.now();
  await stage.mysql.sql("SET binlog_row_image = MINIMAL; DELETE FROM t");
  for (const subscriber of subscribers) {
    await subscriber.ends();
    expect(subscriber.messages.at(-1)).toEqual({ type: "halted", checkpoint, reason: "binlog_row_image_not_full" });
  }
});
