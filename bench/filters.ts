import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { launchGateway, startGateway, toQuery } from "../test/support/gateway.ts";
import { repeat } from "./bench.ts";
import type { Bench } from "./bench.ts";
import { drainSocket } from "./readers.ts";
import { medians, percentile, seconds } from "./scenario.ts";
import type { Scenario } from "./scenario.ts";

const TENANTS = 10_000;
const AT_ONCE = 500;

/** It holds for every row, so that as much is delivered as without it. */
const RANGE = { created: { $gte: "2020-01-01" } };

const newDirectory = () => mkdtempSync(join(tmpdir(), "tailrace-data-"));

/**
 * While so many subscribers each follow a tenant of their own: the seconds until a backlog is durable and another
 * subscriber has its end, and until every tenant has been sent its rows.
 */
async function timeBacklog(bench: Bench, begun: string, subscribers: number, beside = {}) {
  const dataDir = newDirectory();
  cpSync(begun, dataDir, { recursive: true });
  const { gateway, probe } = await bench.whileSuspended(async () => {
    const launched = await launchGateway({ "mysql-url": bench.mysql.url }, { dataDir });
    for (let first = 0; first < subscribers; first += AT_ONCE) {
      const sockets = Array.from({ length: Math.min(AT_ONCE, subscribers) }, (_, i) =>
        drainSocket(launched.port, `/v1/ws?${toQuery({ where: { tenant: first + i, ...beside } })}`),
      );
      // Only one tenant has the finish, and the rest are cut off at the end.
      for (const { finished } of sockets) finished.catch(() => {});
      await Promise.all(sockets.map(({ opened }) => opened));
    }
    return { gateway: launched, probe: drainSocket(launched.port, "/v1/ws?tables=bench.finish") };
  });
  const durable = await seconds(() => probe.finished);
  const rest = await seconds(async () => {
    while ((await gateway.get("/v1/status")).subscribers.slowest[0]?.lagBytes > 0) await sleep(100);
  });
  await gateway.destroy();
  rmSync(dataDir, { recursive: true });
  return { durable, delivered: durable + rest };
}

export const filters: Scenario = async function* (bench) {
  for (const [work, transactions, rows] of [
    ["1,000-row transactions", 1000, 1000],
    ["1-row transactions", 200_000, 1],
  ] as const) {
    const begun = newDirectory();
    await bench.mysql.sql("DROP TABLE IF EXISTS owned; CREATE TABLE owned LIKE orders");
    const values = `k * ${rows} + i, (k * ${rows} + i) % ${TENANTS}, 1, i, MD5(i), MD5(k), 1, i, NOW(), NOW(), JSON_ARRAY(i)`;
    await bench.load(repeat(transactions, `INSERT INTO owned SELECT ${values} FROM n WHERE i < ${rows}`), async () => {
      await (await startGateway(bench.mysql, {}, { dataDir: begun })).destroy();
    });
    const deliveries: number[] = [];
    const [crowded, withRange, alone] = await medians(
      async () => {
        const { durable, delivered } = await timeBacklog(bench, begun, TENANTS);
        deliveries.push(delivered);
        return durable;
      },
      async () => (await timeBacklog(bench, begun, TENANTS, RANGE)).delivered,
      async () => (await timeBacklog(bench, begun, 1)).durable,
    );
    rmSync(begun, { recursive: true });
    const total = transactions * rows;
    const against = { unit: "rows/s", peer: "the pipeline with one filter", theirs: total / alone };
    yield { ...against, work: `${work}, into the log`, ours: total / crowded };
    yield { ...against, work: `${work}, out to all 10,000`, ours: total / percentile(deliveries, 0.5) };
    yield { ...against, work: `${work}, the same with a range`, ours: total / withRange };
  }
};
