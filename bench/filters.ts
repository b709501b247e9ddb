import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launchGateway, startGateway, toQuery } from "../test/support/gateway.ts";
import { repeat } from "./bench.ts";
import type { Bench } from "./bench.ts";
import { drainSocket } from "./readers.ts";
import { medians, seconds } from "./scenario.ts";
import type { Scenario } from "./scenario.ts";

const TENANTS = 10_000;
const AT_ONCE = 500;

const newDirectory = () => mkdtempSync(join(tmpdir(), "tailrace-data-"));

/** The seconds until a backlog is durable and served, while so many subscribers each follow a tenant of their own. */
async function timeBacklog(bench: Bench, begun: string, subscribers: number) {
  const dataDir = newDirectory();
  cpSync(begun, dataDir, { recursive: true });
  const { gateway, probe } = await bench.whileSuspended(async () => {
    const launched = await launchGateway({ "mysql-url": bench.mysql.url }, { dataDir });
    for (let first = 0; first < subscribers; first += AT_ONCE) {
      const sockets = Array.from({ length: Math.min(AT_ONCE, subscribers) }, (_, i) =>
        drainSocket(launched.port, `/v1/ws?${toQuery({ where: { tenant: first + i } })}`),
      );
      // Only one tenant has the finish, and the rest are cut off at the end.
      for (const { finished } of sockets) finished.catch(() => {});
      await Promise.all(sockets.map(({ opened }) => opened));
    }
    return { gateway: launched, probe: drainSocket(launched.port, "/v1/ws?tables=bench.finish") };
  });
  const taken = await seconds(() => probe.finished);
  await gateway.destroy();
  rmSync(dataDir, { recursive: true });
  return taken;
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
    const [crowded, alone] = await medians(
      () => timeBacklog(bench, begun, TENANTS),
      () => timeBacklog(bench, begun, 1),
    );
    rmSync(begun, { recursive: true });
    const total = transactions * rows;
    yield {
      work: `${work}, 10,000 \`where\` filters`,
      unit: "rows/s",
      ours: total / crowded,
      peer: "the same, one filter",
      theirs: total / alone,
      goal: 0.5,
    };
  }
};
