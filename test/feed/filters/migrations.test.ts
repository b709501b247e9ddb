import { describe, expect, test } from "vitest";
import { SECRET, endingOf, follow, mint, useStage } from "../../server/access/stage.ts";
import { changesOf } from "../../support/gateway.ts";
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
