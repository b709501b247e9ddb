import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { useShop } from "../consumers/shop.ts";
import { start } from "../support/command.ts";
import { until } from "../support/gateway.ts";

const token = "a-token-that-is-long-enough-to-be-taken";
const shop = useShop({ "admin-token": token });

const pathOf = (name: string) => fileURLToPath(new URL(`../../examples/${name}`, import.meta.url));

function run(name: string, env = {}) {
  const running = start(process.execPath, [pathOf(name)], {
    env: { TAILRACE_URL: shop.gateway.url, TAILRACE_TOKEN: token, ...env },
  });
  onTestFinished(() => void running.child.kill());
  return { ...running, lines: () => running.output.stdout.split("\n").slice(0, -1) };
}

beforeAll(() =>
  shop.mysql.sql(`CREATE TABLE products (id INT PRIMARY KEY, name TEXT);
    INSERT INTO products VALUES (1, 'Green Tea'), (2, 'Black Tea'), (3, 'Mug')`),
);

test("the cron job builds its index from a snapshot, and each run goes on from the last", async () => {
  const INDEX = join(shop.gateway.dataDir, "index.json");
  const indexAfterRun = async () => {
    await shop.now();
    const { code, stdout, stderr } = await run("search-index.js", { INDEX }).ended;
    expect([code, stderr]).toEqual([0, ""]);
    return [stdout, Object.fromEntries(JSON.parse(readFileSync(INDEX, "utf8")))];
  };
  expect(await indexAfterRun()).toEqual([
    "5 changes, up_to_date\n",
    { 1: ["green", "tea"], 2: ["black", "tea"], 3: ["mug"] },
  ]);
  await shop.mysql.sql("UPDATE products SET name = 'Cup' WHERE id = 3; DELETE FROM products WHERE id = 2");
  expect(await indexAfterRun()).toEqual(["2 changes, up_to_date\n", { 1: ["green", "tea"], 3: ["cup"] }]);
});

test("the webhook handler takes signed pages, and no others", async () => {
  const [secret, port] = [`whsec_${randomBytes(32).toString("base64")}`, await freePort()];
  const url = `http://127.0.0.1:${port}/`;
  const handler = run("webhook-handler.js", { WEBHOOK_SECRET: secret, PORT: port });
  await until(() => handler.lines().length > 0);
  const consumer = await shop.newConsumer({ tables: "shop.orders", webhook: { url, secret } });
  const ids = await shop.write(3);
  await expect.poll(() => handler.lines().slice(1)).toEqual(ids.map((id) => `New order ${id}`));
  expect((await fetch(url, { method: "POST", body: '{"messages":[]}' })).status).toBe(401);
  await consumer.remove();
});

test("the cache invalidator evicts what changes, also while the gateway is down", async () => {
  await shop.now();
  const { lines } = run("cache-invalidator.js");
  await until(() => lines().length > 0);
  await shop.mysql.sql("UPDATE products SET name = 'Sencha' WHERE id = 1");
  await until(() => lines().length > 1);
  await shop.gateway.stop();
  await shop.mysql.sql("DELETE FROM products WHERE id = 3; TRUNCATE products");
  await shop.gateway.start();
  await expect.poll(lines).toEqual(["clear", "evict product:1", "evict product:3", "clear"]);
});
