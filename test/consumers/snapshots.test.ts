import { randomBytes } from "node:crypto";
import { json } from "node:stream/consumers";
import { beforeAll, expect, test } from "vitest";
import { changesOf, until } from "../support/gateway.ts";
import { serve } from "./endpoint.ts";
import { useShop } from "./shop.ts";

const shop = useShop();
const settings = { from: "snapshot", tables: "shop.orders" };

beforeAll(() =>
  shop.mysql.sql("INSERT INTO orders VALUES ?", [Array.from({ length: 120 }, (_, i) => [i, 0, "x".repeat(500)])]),
);

let round = 0;
const churn = () =>
  shop.mysql.sql(`UPDATE orders SET tenant = ${++round} WHERE id % 7 = ${round % 7};
    DELETE FROM orders WHERE id % 11 = ${round}; UPDATE orders SET id = -id WHERE id % 13 = ${round} AND id > 0`);

async function expectReplica(messages) {
  const replica = new Map();
  for (const { key, after } of changesOf(messages)) replica.set(key.id, after?.tenant);
  const rows = [...replica].filter(([, tenant]) => tenant !== undefined).toSorted(([a], [b]) => a - b);
  expect(rows).toEqual((await shop.mysql.sql("SELECT id, tenant FROM orders ORDER BY id")).map(Object.values));
}

test("a pulled snapshot converges across writes, a repeated PUT and kill -9 under a lease", async () => {
  const consumer = await shop.newConsumer(settings);
  const messages: any[] = [];
  for (let [pages, upToDate] = [0, false]; !upToDate; pages++) {
    const page = await consumer.page({ limit: 1, waitMs: 100 });
    messages.push(...page.messages);
    if (pages < 3) {
      await churn();
      if (pages === 1) await shop.crash();
      await shop.now();
      expect((await consumer.put(settings)).body).toMatchObject({ leased: true, lastError: null });
    }
    if (page.lease) expect((await consumer.ack(page)).status).toBe(200);
    upToDate = page.upToDate;
  }
  await expectReplica(messages);
  expect(await consumer.get()).toMatchObject({ checkpoint: await shop.now(), lagBytes: 0 });
});

test("a webhook's snapshot page is the same after kill -9, though its rows have changed", async () => {
  const pages: any[] = [];
  const url = await serve(async (request, response) => {
    if (pages.push(await json(request)) !== 2) response.end();
  });
  const webhook = { url, secret: randomBytes(32).toString("base64"), maxBytes: 1000, timeoutMs: 80_000 };
  const consumer = await shop.newConsumer({ ...settings, webhook });
  await until(() => pages.length === 2);
  await churn();
  await shop.crash();
  await expect.poll(consumer.get).toMatchObject({ checkpoint: await shop.now() });
  expect(pages[2]).toEqual(pages[1]);
  await expectReplica(pages.flatMap(({ messages }) => messages));
});
