import { until, launchGateway } from "../test/support/gateway.ts";
import type { Gateway } from "../test/support/gateway.ts";
import { startNats } from "../test/support/nats.ts";
import type { Bench } from "./bench.ts";
import { p99 } from "./latency.ts";
import { drainSocket } from "./readers.ts";
import { medians, seconds } from "./scenario.ts";
import type { Scenario } from "./scenario.ts";

const peer = "the direct path";

/** Starts the gateway that subscribers talk to, and whatever lies between it and MySQL. */
type Path = (bench: Bench, flags: object) => Promise<{ gateway: Gateway; destroy(): Promise<unknown> }>;

const direct: Path = async ({ mysql }, flags) => {
  const gateway = await launchGateway({ "mysql-url": mysql.url, ...flags });
  return { gateway, destroy: () => gateway.destroy() };
};

/** One NATS server, with the stream on its disk. */
const throughEdge: Path = async (bench, flags) => {
  const nats = await startNats();
  const gateway = await launchGateway({ "follow-url": nats.url });
  const publisher = await direct(bench, { "publish-url": nats.url, ...flags });
  return { gateway, destroy: () => Promise.all([gateway.destroy(), publisher.destroy(), nats.destroy()]) };
};

/** The seconds from logging in to MySQL until a WebSocket subscriber has the last transaction, in fresh processes. */
async function timePath(bench: Bench, path: Path, start: string) {
  const running = await bench.whileSuspended(() => path(bench, { start }));
  return seconds(async () => {
    await until(async () => (await running.gateway.get("/v1/status")).checkpoint);
    await drainSocket(running.gateway.port, "/v1/ws?from=earliest").finished;
  }).finally(() => running.destroy());
}

async function pathP99(bench: Bench, path: Path) {
  const running = await path(bench, {});
  await running.gateway.streaming();
  return p99(bench, running.gateway.port).finally(() => running.destroy());
}

export const edge: Scenario = async function* (bench) {
  for (const [work, sql, rows] of [
    ["1,000-row transactions", "CALL bulk()", 1_000_000],
    ["1-row transactions", "CALL small()", 200_000],
  ] as const) {
    const { start } = await bench.load(sql);
    const [ours, theirs] = await medians(
      () => timePath(bench, throughEdge, start),
      () => timePath(bench, direct, start),
    );
    yield { work, unit: "rows/s", ours: rows / ours, peer, theirs: rows / theirs };
  }
  const [ours, theirs] = await medians(
    () => pathP99(bench, throughEdge),
    () => pathP99(bench, direct),
  );
  yield { work: "Latency, 1 subscriber", unit: "ms at p99", ours, peer, theirs };
};
