import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { JWT_SECRET, mint } from "../client/jwt.ts";
import { tailrace } from "../support/command.ts";
import { until } from "../support/gateway.ts";
import { TRANSPORTS, subscribe } from "../support/subscriber.ts";
import { consumerOn, idsOf, useShop } from "./shop.ts";

const [READER, ADMIN] = ["reader", "admin"].map((word) => word.padEnd(40, "-secret"));
const shop = useShop({ token: READER, "admin-token": ADMIN, "jwt-secret": JWT_SECRET });

const longPolls = (count) => shop.gateway.reaches(({ subscribers }) => subscribers.poll === count);
const pullOnceFree = (consumer) =>
  until(() => consumer.pull().then(({ status, body }) => status === 200 && body), "the lease to lapse");

test("pages follow one another through the consumer's filter, each after the last is acknowledged", async () => {
  const consumer = await shop.newConsumer({ tables: ["shop.orders"], where: { tenant: 7 }, columns: "tenant" });
  await shop.write(2, { table: "other", tenant: 7 });
  await shop.write(2);
  const ids = await shop.write(5, { tenant: 7 });
  expect(await consumer.get()).toMatchObject({ leased: false, lagBytes: expect.toSatisfy((bytes) => bytes > 0) });

  const first = await consumer.pull({ limit: 3 });
  expect(first.headers.get("cache-control")).toBe("no-store");
  expect(idsOf(first.body.messages)).toEqual(ids.slice(0, 3));
  expect(first.body.messages[0].changes[0].after).toEqual({ id: ids[0], tenant: 7 });
  expect((await consumer.ack(first.body)).body).toMatchObject({ checkpoint: first.body.checkpoint, leased: false });

  const second = await consumer.page();
  expect(idsOf(second.messages)).toEqual(ids.slice(3));
  expect((await consumer.ack(second)).body).toMatchObject({ lagBytes: 0, lagMs: 0, lastError: null });
  expect(await consumer.page()).toEqual({ messages: [], checkpoint: second.checkpoint, upToDate: expect.anything() });
});

test("a consumer shows every part of its filter", async () => {
  const filter = {
    tables: ["shop.orders"],
    ops: ["update"],
    columns: ["id"],
    changed: ["tenant"],
    where: { tenant: 7 },
  };
  const consumer = await shop.newConsumer(filter);
  expect(await consumer.get()).toMatchObject(filter);
});

test("an empty page advances the position", async () => {
  const consumer = await shop.newConsumer({ tables: "shop.orders" });
  await shop.write(2, { table: "other" });
  await consumer.pull();
  expect(await consumer.get()).toMatchObject({ checkpoint: await shop.now(), lagBytes: 0 });
});

test("the lag is the age of the oldest change that the consumer wants", async () => {
  const consumer = await shop.newConsumer({ tables: "shop.orders" });
  await shop.write(1, { table: "other" });
  await sleep(300);
  const before = Date.now();
  await shop.write(1);
  await expect
    .poll(async () => (await consumer.get()).lagMs)
    .toSatisfy((lagMs) => lagMs > 300 && lagMs <= Date.now() - before + 1);
});

test("an ack leaves the lag at the age of the next change", async () => {
  const consumer = await shop.newConsumer();
  await shop.write(1);
  await shop.write(1);
  await sleep(300);
  const { body } = await consumer.ack(await consumer.page({ limit: 1 }));
  expect(body.lagMs).toBeGreaterThan(290);
});

describe("a lease", () => {
  test("keeps other pulls out, and says for how long", async () => {
    const consumer = await shop.newConsumer();
    await shop.write(1);
    await consumer.pull();
    const { status, headers, body } = await consumer.pull({ waitMs: 60_000 });
    expect([status, body]).toMatchObject([409, { code: "consumer_busy", retryable: true }]);
    expect(Number(headers.get("retry-after"))).toSatisfy((seconds) => seconds > 1 && seconds <= 30);
  });

  test("goes to exactly one of many long polls", async () => {
    const consumer = await shop.newConsumer();
    const polls = Array.from({ length: 5 }, () => consumer.pull({ waitMs: 60_000 }));
    await longPolls(5);
    await shop.write(1);
    expect((await Promise.all(polls)).map(({ status }) => status).toSorted((a, b) => a - b)).toEqual([
      200, 409, 409, 409, 409,
    ]);
  });

  test("is not taken for a long poll whose client has left", async () => {
    const consumer = await shop.newConsumer();
    const poll = subscribe("poll", shop.gateway, { consumer: consumer.name, waitMs: 60_000, token: READER });
    await longPolls(1);
    poll.close();
    await longPolls(0);
    const ids = await shop.write(1);
    expect(idsOf((await consumer.page()).messages)).toEqual(ids);
  });

  test("that has lapsed is good until another pull takes the page", async () => {
    const consumer = await shop.newConsumer({ leaseMs: 50 });
    const ids = await shop.write(2);
    const lost = await consumer.page();
    const taken = await pullOnceFree(consumer);
    expect(idsOf(taken.messages)).toEqual(ids);
    expect(await consumer.ack(lost)).toMatchObject({ status: 409, body: { code: "lease_lost" } });
    await until(async () => !(await consumer.get()).leased);
    expect((await consumer.ack(taken)).status).toBe(200);
    expect((await consumer.ack(lost)).status).toBe(409);
  });

  test("lets overlapping workers handle each change once, in order", async () => {
    const consumer = await shop.newConsumer({ tables: "shop.orders" });
    const handled: number[] = [];
    const workers = Array.from({ length: 4 }, async (_, worker) => {
      while (handled.length < 60) {
        const { status, body } = await consumer.pull({ limit: 4, waitMs: worker * 20 });
        if (status === 409 || !body.lease) continue;
        handled.push(...idsOf(body.messages));
        expect((await consumer.ack(body)).status).toBe(200);
      }
    });
    const ids: number[] = [];
    for (let round = 0; round < 6; round++) {
      ids.push(...(await shop.write(10)));
      await shop.write(3, { table: "other" });
    }
    await Promise.all(workers);
    expect(handled).toEqual(ids);
  });
});

describe("an ack", () => {
  test("may be repeated, even late, and never moves the consumer back", async () => {
    const consumer = await shop.newConsumer();
    await shop.write(4);
    const first = await consumer.page({ limit: 2 });
    await Promise.all([consumer.ack(first), consumer.ack(first)]);
    const second = await consumer.page();
    expect((await consumer.ack(first)).body).toMatchObject({ checkpoint: first.checkpoint, leased: true });
    expect((await consumer.ack({ ...second, checkpoint: first.messages[0].checkpoint })).status).toBe(400);
    await consumer.ack(second);
    expect(await consumer.ack(first)).toMatchObject({ status: 200, body: { checkpoint: second.checkpoint } });
  });

  test("may take part of a page, and leaves the rest for the next pull", async () => {
    const consumer = await shop.newConsumer();
    const ids = await shop.write(4);
    const { messages, lease } = await consumer.page();
    for (const index of [0, 2, 1]) expect((await consumer.ack({ ...messages[index], lease })).status).toBe(200);
    expect(idsOf((await consumer.page()).messages)).toEqual(ids.slice(3));
    expect((await consumer.ack({ ...messages[2], lease })).status).toBe(200);
    expect((await consumer.ack({ ...messages[3], lease })).status).toBe(409);
  });

  test("cannot skip what was not handed out", async () => {
    const consumer = await shop.newConsumer();
    const start = await shop.now();
    await shop.write(3);
    const { lease } = await consumer.page({ limit: 1 });
    for (const checkpoint of [await shop.now(), "now", ""]) {
      expect(await consumer.ack({ checkpoint, lease })).toMatchObject({ status: 400 });
    }
    expect(await consumer.get()).toMatchObject({ checkpoint: start, leased: true });
  });
});

test("a seek moves the consumer either way, ends its lease, and wakes a long poll", async () => {
  const consumer = await shop.newConsumer();
  const start = await shop.now();
  const ids = await shop.write(2);
  const page = await consumer.page();
  await consumer.seek("now");
  expect((await consumer.ack(page)).status).toBe(409);
  const poll = consumer.page({ waitMs: 80_000 });
  await longPolls(1);
  await consumer.seek(start);
  expect(idsOf((await poll).messages)).toEqual(ids);
  expect((await consumer.seek("yesterday")).body.code).toBe("checkpoint_invalid");
  expect((await consumer.seek(undefined)).body.message).toMatch(/^from: is needed/);
});

test("repeating a PUT keeps the position and the lease, also with a new filter", async () => {
  const consumer = await shop.newConsumer({ tables: "shop.orders" });
  await shop.write(1);
  const page = await consumer.page();
  const others = await shop.write(1, { table: "other" });
  await shop.write(1);
  expect((await consumer.put({ tables: "shop.orders", from: "earliest" })).body.leased).toBe(true);
  expect((await consumer.put({ tables: "mysql.user" })).status).toBe(400);
  expect((await consumer.put({ tables: "shop.other" })).body.tables).toEqual(["shop.other"]);
  await consumer.ack(page);
  expect(idsOf((await consumer.page()).messages)).toEqual(others);
});

test.each([
  ["after the leased change", ["orders", "other"]],
  ["before it", ["other", "orders"]],
])("a filter that widens under a lease gets the added table's change %s", async (_, tables) => {
  const consumer = await shop.newConsumer({ tables: "shop.orders" });
  const [first] = await shop.write(1);
  const ids = [first];
  for (const table of tables) ids.push(...(await shop.write(1, { table })));
  const page = await consumer.page();
  await consumer.put({ tables: "shop.orders,shop.other" });
  expect((await consumer.ack(page)).body).toMatchObject({ leased: false });
  expect(idsOf((await consumer.page()).messages)).toEqual(ids);
});

test("a JWT for a consumer pulls and acknowledges that one, and does nothing else", async () => {
  const [own, other] = [await shop.newConsumer(), await shop.newConsumer()];
  const minted = await tailrace(["token", "--jwt-secret", JWT_SECRET, "--consumer", own.name]);
  const token = minted.stdout.trim();
  const ask = (method, path, body?) => shop.gateway.request(method, path, { token, body });
  const ids = await shop.write(1);
  const { messages, checkpoint, lease } = (await ask("GET", `/v1/changes?consumer=${own.name}`)).body;
  expect(idsOf(messages)).toEqual(ids);
  expect((await ask("POST", `/v1/consumers/${own.name}/ack`, { checkpoint, lease })).status).toBe(200);

  const paths = ["changes", "sse", "status", "consumers", `consumers/${own.name}`, `sse?consumer=${own.name}`];
  const refused = await Promise.all([
    ...[...paths, `changes?consumer=${other.name}`, `status?consumer=${own.name}`].map((path) =>
      ask("GET", `/v1/${path}`),
    ),
    ask("POST", `/v1/consumers/${other.name}/ack?consumer=${own.name}`, { checkpoint, lease }),
    ask("POST", `/v1/consumers/${own.name}/seek`, { from: "now" }),
    ask("PUT", `/v1/consumers/${own.name}`, {}),
  ]);
  expect(refused.map(({ status }) => status)).toEqual(refused.map(() => 403));
});

test("deleting a consumer ends its long poll, and frees its name", async () => {
  const consumer = await shop.newConsumer();
  const poll = consumer.pull({ waitMs: 80_000 });
  await longPolls(1);
  expect((await consumer.remove()).status).toBe(204);
  expect([(await poll).status, (await consumer.remove()).status]).toEqual([404, 404]);
  expect((await shop.gateway.get("/v1/consumers")).consumers.map(({ name }) => name)).not.toContain(consumer.name);
});

test.each(["ws", "sse"] as const)("over %s, a stream looks from the position and does not move it", async (kind) => {
  const consumer = await shop.newConsumer({ tables: "shop.orders" });
  const ids = await shop.write(2);
  await shop.write(1, { table: "other" });
  const stream = subscribe(kind, shop.gateway, { consumer: consumer.name, token: READER });
  onTestFinished(stream.close);
  await expect.poll(() => idsOf(stream.messages)).toEqual(ids);
  expect(idsOf((await consumer.page()).messages)).toEqual(ids);
});

test.each(TRANSPORTS)("over %s, a consumer takes no other feed parameter and no JWT", async (transport) => {
  const { name } = await shop.newConsumer();
  const refusalOf = (parameters) =>
    subscribe(transport, shop.gateway, { consumer: name, token: READER, ...parameters }).receives(Boolean);
  for (const [other, value] of Object.entries({ from: "now", tables: "shop.*", ops: "insert", where: { id: 1 } })) {
    expect((await refusalOf({ [other]: value })).message).toContain(`${other}: cannot be given with consumer`);
  }
  expect((await refusalOf({ token: await mint({}) })).code).toBe("forbidden");
  expect((await refusalOf({ consumer: "nobody" })).code).toBe("not_found");
});

test("the read token pulls, acknowledges and looks, and only the admin token manages", async () => {
  const { name } = await shop.newConsumer();
  await shop.write(1);
  const asReader = (method, path, body?) => shop.gateway.request(method, path, { token: READER, body });
  const { checkpoint, lease } = (await asReader("GET", `/v1/changes?consumer=${name}`)).body;
  const answers = await Promise.all([
    asReader("POST", `/v1/consumers/${name}/ack`, { checkpoint, lease }),
    asReader("GET", `/v1/consumers/${name}`),
    asReader("PUT", `/v1/consumers/${name}`, {}),
    asReader("POST", `/v1/consumers/${name}/seek`, { from: "now" }),
    asReader("DELETE", `/v1/consumers/${name}`),
  ]);
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 403, 403, 403]);
});

test.each([
  ["..%2Fescape", {}, "name: must be"],
  [".hidden", {}, "name: must be"],
  ["x".repeat(101), {}, "name: must be"],
  ["typo", { table: "shop.orders" }, "tables"],
  ["lease", { leaseMs: 0 }, "leaseMs: must be a whole number"],
  ["start", { from: "abc" }, "not a checkpoint"],
  ["scheme", { webhook: { url: "ftp://127.0.0.1/", secret: "" } }, "webhook.url: must be"],
  ["secret", { webhook: { url: "http://127.0.0.1/", secret: "hunter2" } }, "webhook.secret: must be whsec_"],
])("a PUT of %s with %j is refused", async (name, settings, message) => {
  const { status, body } = await consumerOn(shop.gateway, name).put(settings);
  expect([status, body.message]).toEqual([400, expect.stringContaining(message)]);
});

test("a halt ends the page, and a gap stops the consumer until it seeks", async () => {
  const consumer = await shop.newConsumer();
  await shop.write(1);
  await shop.halt();
  const page = await consumer.page();
  expect(page.messages.map(({ type }) => type)).toEqual(["transaction", "halted"]);
  await consumer.ack(page);
  expect(await consumer.page()).toEqual({ ...page, messages: page.messages.slice(1), lease: undefined });

  await shop.acceptGap();
  const ids = await shop.write(1);
  await expect.poll(async () => (await consumer.get()).lastError?.message).toContain("data_gap");
  const { status, body } = await consumer.pull();
  expect([status, body.code]).toEqual([410, "data_gap"]);
  expect((await consumer.seek(body.resumeFrom)).body.lastError).toBeNull();
  expect(idsOf((await consumer.page()).messages)).toEqual(ids);
});
