import { beforeAll, expect, onTestFinished, test } from "vitest";
import { peakMegabytes } from "../../../bench/memory.ts";
import { until } from "../../support/gateway.ts";
import { COSTLY_FILTERS, request } from "./greedy-tenant.ts";
import { SECRET, follow, mint, useStage } from "./stage.ts";

const FLAGS = { token: "reader", "jwt-secret": SECRET };
const MOST_MEGABYTES = 512;
const stage = useStage(FLAGS);
let nextId = 1;

beforeAll(() =>
  stage.run(`CREATE TABLE small (id INT PRIMARY KEY, tenant INT); CREATE TABLE locked LIKE small;
    CREATE TABLE pair LIKE small; INSERT INTO pair VALUES (1, 2), (2, 2);
    CREATE TABLE big (id INT PRIMARY KEY, tenant INT, note LONGTEXT); SET cte_max_recursion_depth = 20000;
    INSERT INTO big WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
      SELECT i, 1, REPEAT('x', 4000) FROM n`),
);

/** So many requests of one new token, until the test ends. */
async function greedy(count, path, parametersOf, { reads = false, gateway = stage.gateway } = {}) {
  const token = await mint({ sub: `greedy ${nextId++}`, snapshot: true });
  const all = Array.from({ length: count }, (_, i) =>
    request(gateway.port, path, { token, ...parametersOf(i) }, { reads }),
  );
  onTestFinished(() => all.forEach(({ close }) => close()));
  return { token, all };
}

/** Another token gets a snapshot and then a commit. */
async function expectBystanderServed() {
  const token = await mint({ sub: "bystander", where: { tenant: 2 }, snapshot: true });
  const snapshot = await stage.page({ token, tables: "shop.pair", from: "snapshot" });
  expect(snapshot.changes).toHaveLength(2);
  const stream = follow("ws", stage.gateway, { token, tables: "shop.small" });
  await stream.opened();
  await stage.mysql.sql("INSERT INTO small VALUES (?, 2)", [nextId++]);
  await stream.receives(({ type }) => type === "transaction");
  expect(peakMegabytes(stage.gateway.pid)).toBeLessThan(MOST_MEGABYTES);
}

test("unread pages come out of their token's share", async () => {
  const { all } = await greedy(41, "/v1/changes", () => ({ from: "earliest", maxBytes: 64 << 20 }));
  expect(new Set(await Promise.all(all.map(({ status }) => status)))).toEqual(new Set([200]));
  await expectBystanderServed();
});

test("a page keeps its seat until it has been read", async () => {
  const gateway = await stage.another({ ...FLAGS, "max-subscribers-per-token": 1 });
  await stage.mysql.sql("UPDATE big SET tenant = 3 WHERE id <= 2500");
  await gateway.caughtUp(stage.mysql);
  const { token, all } = await greedy(1, "/v1/changes", () => ({ from: "earliest", maxBytes: 64 << 20 }), { gateway });
  expect(await all[0].status).toBe(200);
  const statusOf = async (method, path) => (await gateway.request(method, path, { token })).status;
  expect(await statusOf("GET", "/v1/changes")).toBe(429);
  expect(await statusOf("GET", "/v1/tables")).toBe(429);
  expect(await statusOf("POST", "/v1/barrier")).toBe(429);
  all[0].socket.resume();
  await until(async () => (await statusOf("GET", "/v1/changes")) === 200);
});

test.each([
  ["replays", (i) => ({ from: "earliest", columns: `note,c${i}` })],
  ["snapshots", () => ({ from: "snapshot", tables: "shop.big" })],
  ...Object.entries(COSTLY_FILTERS).map(([name, of]) => [
    `replays with ${name}`,
    (i) => ({ from: "earliest", ...of(i) }),
  ]),
])("100 unread %s stay within the budget, beside a bystander", async (_name, parametersOf) => {
  const { all } = await greedy(100, "/v1/sse", parametersOf);
  expect(await Promise.all(all.map(({ status }) => status))).toContain(200);
  await expectBystanderServed();
});

test("snapshots of a locked table leave connections for the others", async () => {
  await stage.mysql.sql("LOCK TABLES locked WRITE");
  const token = await mint({ sub: "bystander", snapshot: true });
  try {
    await greedy(16, "/v1/sse", () => ({ from: "snapshot", tables: "shop.locked" }));
    const waiting = () =>
      stage.mysql.value("(SELECT COUNT(*) FROM information_schema.processlist WHERE state LIKE '%metadata lock')");
    await until(async () => Number(await waiting()) === 2);
    expect((await stage.page({ token, tables: "shop.pair", from: "snapshot" })).changes).toHaveLength(2);
    expect(Number(await waiting())).toBeLessThanOrEqual(2);
  } finally {
    await stage.mysql.sql("UNLOCK TABLES");
  }
});

test("a 50 MB row goes out under 40 filters, a few copies at a time", async () => {
  const gateway = await stage.another(FLAGS);
  const { all } = await greedy(40, "/v1/sse", (i) => ({ columns: `note,c${i}` }), { reads: true, gateway });
  await Promise.all(all.map(({ status }) => status));
  await stage.mysql.sql("INSERT INTO big VALUES (0, 1, REPEAT('x', 50000000))");
  await until(() => all.every(({ socket }) => socket.bytesRead > 50e6), "the row", 200_000);
  expect(peakMegabytes(gateway.pid)).toBeLessThan(MOST_MEGABYTES + 50);
}, 240_000);
