import { once } from "node:events";
import { get } from "node:http";
import { connect } from "node:net";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { changesOf, until } from "../../support/gateway.ts";
import { openPausable } from "./pausable.ts";
import { follow, useStage } from "./stage.ts";

const stage = useStage();
const STREAMS = ["ws", "sse"] as const;
const idsOf = (messages) => changesOf(messages).map(({ key }) => key.id);
let nextId = 1;

beforeAll(() => stage.run("CREATE TABLE t (id INT PRIMARY KEY, tenant INT, note MEDIUMTEXT)"));

/** Commits a quarter of a megabyte at a time, and gives the ids. */
async function write(megabytes) {
  const ids = Array.from({ length: megabytes * 4 }, () => nextId++);
  for (const id of ids) await stage.mysql.sql("INSERT INTO t VALUES (?, 1, REPEAT('x', 250000))", [id]);
  return ids;
}

const stall = (gateway) =>
  Promise.all(
    STREAMS.map(async (transport) => {
      const messages = [];
      const stream = await openPausable(transport, gateway.url, {}, (message) => messages.push(message));
      stream.pause();
      return { ...stream, messages };
    }),
  );

test("a subscriber that stops reading is dropped, and resumes with nothing lost", async () => {
  const gateway = await stage.another({ "subscriber-timeout-ms": 1000 });
  const stalled = await stall(gateway);
  const ids = await write(16);
  await gateway.caughtUp(stage.mysql);
  await gateway.reaches(({ subscribers }) => subscribers.total === 0);
  for (const { resume, closed, messages } of stalled) {
    resume();
    await closed;
    expect(idsOf(messages).length).toBeLessThan(ids.length);
    const rest = await gateway.drain({ from: messages.at(-1).checkpoint });
    expect(idsOf([...messages, ...rest.messages])).toEqual(ids);
  }
});

test("a page that nobody reads is dropped, and a long poll is not", async () => {
  const gateway = await stage.another({ "subscriber-timeout-ms": 300 });
  await write(16);
  await gateway.caughtUp(stage.mysql);
  expect((await gateway.page({ waitMs: 900 })).status).toBe(200);
  const socket = connect(gateway.port, "127.0.0.1").pause();
  onTestFinished(() => void socket.destroy());
  socket.write("GET /v1/changes?from=earliest&maxBytes=64MB HTTP/1.1\r\nHost: localhost\r\n\r\n");
  await once(socket, "readable");
  // Only a write shows a paused socket that its peer has gone, and only a rare one lets the peer's timer run out.
  socket.on("error", () => {});
  await expect
    .poll(
      () => {
        socket.write("\r\n");
        return socket.destroyed;
      },
      { interval: 1000 },
    )
    .toBe(true);
});

test("a peer that answers no ping is dropped, and an idle one that does is kept", async () => {
  const gateway = await stage.another({ "subscriber-timeout-ms": 1000 });
  const alive = follow("ws", gateway);
  await alive.opened();
  await once(new WebSocket(`${gateway.url}/v1/ws`, { autoPong: false }), "close");
  await write(0.25);
  await alive.receives(({ type }) => type === "transaction");
});

test("retention that overtakes a subscriber is an error, and a quiet filter stays ahead of it", async () => {
  const gateway = await stage.another({ "retention-size": "4MB" });
  const stalled = await stall(gateway);
  const where = { tenant: 2 };
  const quiet = follow("sse", gateway, { where });
  await quiet.opened();
  // More than the sockets and the gateway's cache can hold between them.
  const ids = await write(48);
  const { checkpoint } = await gateway.caughtUp(stage.mysql);
  await gateway.reaches(({ log }) => log.bytes <= 4e6);
  for (const { resume, closed, messages } of stalled) {
    resume();
    await closed;
    expect(messages.at(-1)).toMatchObject({ code: "checkpoint_expired", retryable: false });
    expect(idsOf(messages)).toEqual(ids.slice(0, idsOf(messages).length));
    expect((await gateway.page({ from: messages.at(-2).checkpoint })).status).toBe(410);
  }
  await quiet.receives((message) => message.checkpoint === checkpoint);
  expect(quiet.transactions).toEqual([]);
  expect((await gateway.page({ from: quiet.checkpoint, where })).status).toBe(200);
});

test("live subscribers, /health and the pipeline go on while many replay", async () => {
  const { gateway, mysql } = stage;
  const from = await stage.run(`CREATE TABLE deep (id INT PRIMARY KEY, note TEXT); SET cte_max_recursion_depth = 200000;
    INSERT INTO deep WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000) SELECT i, MD5(i) FROM n`);
  const live = follow("ws", gateway, { tables: "shop.t" });
  await live.opened();
  // No two filters are alike, so none shares another's work.
  const replays = Array.from({ length: 100 }, (_, i) =>
    get(`${gateway.url}/v1/sse?from=${from}&columns=c${i}`, (response) => response.resume()).on("error", () => {}),
  );
  onTestFinished(() => replays.forEach((replay) => replay.destroy()));
  await gateway.reaches(({ subscribers }) => subscribers.sse === replays.length);

  for (let i = 1; i <= 5; i++) {
    await mysql.sql("INSERT INTO t (id) VALUES (?)", [nextId++]);
    await until(() => live.transactions.length === i);
    expect((await gateway.request("GET", "/health")).status).toBe(200);
  }
  const { slowest } = (await gateway.get("/v1/status")).subscribers;
  expect(slowest.at(-1).lagBytes).toBeGreaterThan(10e6);
});
