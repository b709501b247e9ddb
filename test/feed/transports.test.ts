import { EventSource } from "eventsource";
import request from "supertest";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { changesOf, startGateway, until } from "../support/gateway.ts";
import { startMysql } from "../support/mysql.ts";
import { TRANSPORTS, subscribe } from "../support/subscriber.ts";

let mysql, gateway;
let nextId = 1;

beforeAll(async () => {
  mysql = await startMysql();
  await mysql.newDatabase("shop");
  await mysql.sql("CREATE TABLE orders (id INT PRIMARY KEY, note MEDIUMTEXT)");
  gateway = await startGateway(mysql);
});
afterAll(() => Promise.all([gateway?.destroy(), mysql?.destroy()]));

/** Commits transactions of `rows` inserts each, and gives the ids of each. */
async function write(transactions, rows = 2, note = "é") {
  const written = Array.from({ length: transactions }, () => Array.from({ length: rows }, () => nextId++));
  for (const ids of written) await mysql.sql("INSERT INTO orders VALUES ?", [ids.map((id) => [id, note])]);
  return written;
}

const idsOf = (transactions) => transactions.map(({ changes }) => changes.map(({ key }) => key.id));
const now = async () => (await gateway.caughtUp(mysql)).checkpoint;

function follow(transport, parameters) {
  const subscriber = subscribe(transport, gateway, parameters);
  onTestFinished(subscriber.close);
  return subscriber;
}

describe.each(TRANSPORTS)("over %s", (transport) => {
  test("transactions arrive live, whole, once and in order, and resume on every transport", async () => {
    await now();
    const live = follow(transport, {});
    await live.opened();
    const written = await write(40);
    await expect.poll(() => idsOf(live.transactions)).toEqual(written);
    expect(live.messages[0].type).toBe("checkpoint");

    for (const other of TRANSPORTS) {
      const resumed = follow(other, { from: live.transactions[16].checkpoint });
      await resumed.receives(({ upToDate }) => upToDate);
      expect(resumed.transactions).toEqual(live.transactions.slice(17));
    }
  });

  test("a large transaction arrives in parts, and resumes after any of them", async () => {
    const from = await now();
    const [ids] = await write(1, 350, "x".repeat(10_000));
    const whole = follow(transport, { from });
    await whole.receives(({ type, more }) => type === "transaction" && !more);
    const parts = whole.transactions;
    expect(parts.map(({ more }) => more)).toEqual([true, true, true, undefined]);
    expect(new Set(parts.map(({ gtid }) => gtid)).size).toBe(1);
    expect(idsOf(parts).flat()).toEqual(ids);

    const rest = follow(transport, { from: parts[1].checkpoint });
    await expect.poll(() => rest.transactions.length).toBe(2);
    expect(rest.transactions).toEqual(parts.slice(2));
  });

  test("a mangled checkpoint is refused with its code", async () => {
    const refused = follow(transport, { from: (await now()).slice(0, -1) });
    expect(await refused.ends()).toBe(transport === "ws" ? 4400 : 400);
    expect(refused.messages).toMatchObject([{ type: "error", code: "checkpoint_invalid", retryable: false }]);
  });
});

test("a message says which transaction it is and when that committed", async () => {
  const [from, before] = [await now(), Date.now()];
  await mysql.sql(
    "INSERT INTO orders VALUES (-1, 'a'); UPDATE orders SET note = 'b' WHERE id = -1; DELETE FROM orders WHERE id = -1",
  );
  await now();
  const { messages } = await gateway.drain({ from });
  const row = { schema: "shop", table: "orders", key: { id: -1 } };
  expect(changesOf(messages)).toEqual([
    { op: "insert", ...row, after: { id: -1, note: "a" } },
    { op: "update", ...row, before: { id: -1, note: "a" }, after: { id: -1, note: "b" } },
    { op: "delete", ...row, before: { id: -1, note: "b" } },
  ]);
  const { gtid, committedAt, checkpoint } = messages[2];
  expect((await mysql.executed()).replace(/:1-/, ":")).toBe(gtid);
  expect(committedAt).toMatch(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$/);
  expect(Date.parse(committedAt)).toBeGreaterThanOrEqual(before);
  expect(Date.parse(committedAt)).toBeLessThanOrEqual(Date.now());
  expect(checkpoint).toMatch(/^[\w-]{1,80}$/);
});

test("a page keeps to its limits, and always has room for one message", async () => {
  const from = await now();
  const written = await write(10, 1, "y".repeat(1000));
  await now();
  expect(idsOf((await gateway.page({ from, limit: 3 })).body.messages)).toEqual(written.slice(0, 3));
  expect(idsOf((await gateway.page({ from, maxBytes: 1 })).body.messages)).toEqual(written.slice(0, 1));
  const bounded = await gateway.page({ from, maxBytes: 6000 });
  expect(bounded.text.length).toBeLessThanOrEqual(6000);
  expect(bounded.body).toMatchObject({ upToDate: false, checkpoint: bounded.body.messages[3].checkpoint });
  expect(idsOf((await gateway.drain({ from, limit: 3 })).messages)).toEqual(written);
});

test("a long poll answers with the next commit, and an empty page still advances", async () => {
  const from = await now();
  const waiting = gateway.page({ from, waitMs: 60_000 });
  await gateway.reaches(({ subscribers }) => subscribers.poll === 1);
  const written = await write(1);
  const { body } = await waiting;
  expect(idsOf(body.messages)).toEqual(written);

  await mysql.sql("CREATE USER nobody");
  const checkpoint = await now();
  expect(checkpoint).not.toBe(body.checkpoint);
  expect((await gateway.page({ from: body.checkpoint })).body).toMatchObject({ messages: [], checkpoint });
});

test("SIGTERM ends streams cleanly, and a stock EventSource resumes by itself", async () => {
  await now();
  const received = [];
  const source = new EventSource(`${gateway.url}/v1/sse?from=now`);
  onTestFinished(() => source.close());
  source.addEventListener("message", ({ data }) => received.push(JSON.parse(data)));
  const socket = follow("ws", {});
  await Promise.all([socket.opened(), until(() => received.length > 0)]);
  const written = await write(3);
  await until(() => changesOf(received).length === 6);

  expect(await gateway.stop("SIGTERM")).toBe(0);
  expect(await socket.ends()).toBe(1012);
  written.push(...(await write(3)));
  await gateway.start();
  await expect.poll(() => idsOf(received.filter(({ changes }) => changes))).toEqual(written);
});

test("under steady writes, repeated kill -9 loses and repeats nothing", async () => {
  let from = await now();
  const [written, received, stop] = [[], [], new AbortController()];
  const writing = (async () => {
    while (!stop.signal.aborted) written.push(...(await write(1, 3)));
  })();
  for (const transport of [...TRANSPORTS, ...TRANSPORTS]) {
    const subscriber = follow(transport, { from });
    await until(() => subscriber.transactions.length > 20);
    await gateway.stop("SIGKILL");
    await subscriber.ends();
    received.push(...idsOf(subscriber.transactions));
    from = subscriber.checkpoint;
    await gateway.start();
  }
  stop.abort();
  await writing;
  await now();
  expect([...received, ...idsOf((await gateway.drain({ from })).messages)]).toEqual(written);
});

test("a client that offers to upgrade to HTTP/2 gets an ordinary answer", async () => {
  const offer = { connection: "Upgrade, HTTP2-Settings", upgrade: "h2c", "http2-settings": "" };
  await request(gateway.url)
    .get("/v1/changes")
    .set(offer)
    .expect(200, /"messages":\[\]/);
});
