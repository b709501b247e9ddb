import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { brotliDecompressSync } from "node:zlib";
import { headers } from "@nats-io/transport-node";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { changesOf, launchGateway, startGateway, until } from "../support/gateway.ts";
import type { Gateway } from "../support/gateway.ts";
import type { Mysql } from "../support/mysql.ts";
import { connectNats, startNats } from "../support/nats.ts";
import { idsOf } from "../support/rig.ts";
import { startServer } from "../support/server.ts";
import { SECRET, SNAPSHOTS, UNREADABLE, commitAs, writeHistory } from "./released/history.ts";

// What the first release really stored and gave out, as released/record.ts wrote it down. Never record it again.
const v1 = JSON.parse(
  String(brotliDecompressSync(readFileSync(new URL("released/v1/running.json.br", import.meta.url)))),
);

const cleanups: (() => unknown)[] = [];
const kept = <T extends { destroy(): unknown }>(thing: T) => (cleanups.unshift(() => thing.destroy()), thing);
afterAll(async () => {
  for (const cleanup of cleanups) await cleanup();
});

function unpack(files: Record<string, string>) {
  const dataDir = mkdtempSync(join(tmpdir(), "tailrace-data-"));
  cleanups.unshift(() => rmSync(dataDir, { recursive: true }));
  for (const [path, bytes] of Object.entries(files)) {
    mkdirSync(dirname(join(dataDir, path)), { recursive: true });
    writeFileSync(join(dataDir, path), bytes, "latin1");
  }
  return dataDir;
}

let mysql: Mysql;
beforeAll(async () => {
  mysql = kept(await startServer([]));
  await writeHistory(mysql);
});

describe("what version 1 left when it was killed", () => {
  let [gateway, edge]: Gateway[] = [];
  beforeAll(async () => {
    const nats = kept(await startNats());
    const client = await connectNats(nats);
    await client.streams.add(v1.stream.config);
    for (const message of v1.stream.messages) {
      const given = headers();
      for (const [name, value] of Object.entries<string>(message.headers)) given.set(name, value);
      await client.api.jetstream().publish(message.subject, Buffer.from(message.data, "latin1"), { headers: given });
    }
    await client.close();
    edge = kept(await launchGateway({ "follow-url": nats.url }));
    await edge.reaches(({ checkpoint }) => checkpoint === v1.messages.at(-1).checkpoint);
    const flags = { capture: "shop.*", "publish-url": nats.url };
    gateway = kept(await startGateway(mysql, flags, { dataDir: unpack(v1.running) }));
  });

  test("is served whole from its log and from its stream, after every checkpoint and within a large transaction", async () => {
    expect(v1.messages.filter(({ more }) => more).length).toBeGreaterThan(1);
    for (const server of [gateway, edge]) {
      expect((await server.drain({ from: "earliest" })).messages).toEqual(v1.messages);
      for (const [i, { checkpoint }] of v1.messages.entries()) {
        expect((await server.drain({ from: checkpoint })).messages).toEqual(v1.messages.slice(i + 1));
      }
    }
  });

  test("is marked so that version 1 refuses it", () => {
    expect(JSON.parse(readFileSync(join(gateway.dataDir, "tailrace.json"), "utf8")).format).toBe(2);
  });

  test("learns its tables, and so does its edge", async () => {
    for (const server of [gateway, edge]) {
      const table = await until(async () => (await server.get("/v1/tables")).tables[0]);
      expect(table.columns.map(({ name }) => name)).toEqual(["id", "tenant", "note"]);
    }
  });

  test("has checkpoints within a transaction that also hold on a log that is built anew", async () => {
    const rebuilt = await startGateway(mysql, { capture: "shop.*", start: "earliest" });
    onTestFinished(() => rebuilt.destroy());
    await rebuilt.caughtUp(mysql);
    const at = v1.messages.findIndex(({ more }) => more);
    expect((await rebuilt.drain({ from: v1.messages[at].checkpoint })).messages).toEqual(v1.messages.slice(at + 1));
  });

  test.for([...SNAPSHOTS.keys()])("has checkpoints that go on with snapshot %i", async (n) => {
    const sent = v1.snapshots[n];
    expect(sent.length).toBeGreaterThan(1);
    for (const [i, { checkpoint }] of sent.entries()) {
      const { messages } = await gateway.drain({ ...SNAPSHOTS[n], from: checkpoint });
      expect(messages.filter(({ type }) => type === "error")).toEqual([]);
      expect(idsOf(messages)).toEqual(sent.slice(i + 1).flatMap(({ ids }) => ids));
    }
  });

  test("has a consumer whose lease can be acknowledged", async () => {
    const { checkpoint, lease, messages } = v1.leased;
    expect((await gateway.request("POST", "/v1/consumers/billing/ack", { body: { checkpoint, lease } })).status).toBe(
      200,
    );
    const { body } = await gateway.page({ consumer: "billing" });
    expect([...idsOf(messages), ...idsOf(body.messages)]).toEqual([1, 3, 4, 5, 6, 7, 8]);
  });

  test("has a webhook whose waiting page is posted with the same id and body", async () => {
    const posts: object[] = [];
    const endpoint = createServer(async (request, response) => {
      posts.push({ id: request.headers["webhook-id"], body: await text(request) });
      response.end();
    }).listen(0, "127.0.0.1");
    onTestFinished(() => void endpoint.close());
    await once(endpoint, "listening");
    const webhook = { url: `http://127.0.0.1:${(endpoint.address() as any).port}/`, secret: SECRET };
    await gateway.request("PUT", "/v1/consumers/mailer", {
      body: { tables: ["shop.orders"], where: { tenant: 7 }, webhook },
    });
    expect(await until(() => posts[0])).toEqual(v1.post);
  });

  test("delivers its prepared XA transaction when that commits, and goes on publishing", async () => {
    await commitAs(mysql, 9, "XA COMMIT 'open'");
    for (const server of [gateway, edge]) {
      await server.caughtUp(mysql);
      const { messages } = await server.drain({ from: v1.messages.at(-1).checkpoint });
      expect(changesOf(messages)).toMatchObject([{ op: "insert", after: { id: 100, tenant: 7, note: "held" } }]);
    }
  });
});

test("a halt of version 1 stands, and an operator can step over it", async () => {
  const source = kept(await startServer([]));
  await writeHistory(source);
  await commitAs(source, 8, UNREADABLE);
  await commitAs(source, 9, "INSERT INTO shop.orders VALUES (10, 7, 'after')");
  const gateway = kept(
    await launchGateway({ "mysql-url": source.url, capture: "shop.*" }, { dataDir: unpack(v1.halted) }),
  );
  const { reason, at, checkpoint, details } = v1.halt;
  expect(await gateway.get("/halt")).toMatchObject({ reason, at, checkpoint, details });

  await gateway.resume({ acceptGap: true });
  await gateway.caughtUp(source);
  const [refusal] = (await gateway.drain({ from: checkpoint })).messages;
  expect(refusal).toMatchObject({ code: "data_gap" });
  expect(idsOf((await gateway.drain({ from: refusal.resumeFrom })).messages)).toEqual([10]);
});

test("a new exclusion holds in any case before the source has said whether it folds names", async () => {
  const flags = { "mysql-url": mysql.url, capture: "shop.*", "exclude-columns": "Shop.Orders.note" };
  const gateway = kept(await launchGateway(flags, { dataDir: unpack(v1.halted) }));
  await gateway.halted();
  const rows = changesOf((await gateway.drain({ from: "earliest" })).messages).flatMap(({ after }) => after ?? []);
  expect(new Set(rows.flatMap(Object.keys))).toEqual(new Set(["id", "tenant"]));
});
