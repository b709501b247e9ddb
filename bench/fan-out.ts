import { launchGateway } from "../test/support/gateway.ts";
import { repeat } from "./bench.ts";
import type { Bench } from "./bench.ts";
import { startPeer } from "./peers/run.ts";
import { drainSocket } from "./readers.ts";
import { medians, seconds } from "./scenario.ts";
import type { Scenario } from "./scenario.ts";

/** The baseline gets less to deliver, or it would take minutes. */
const DELIVERIES = { ours: 10_000_000, baseline: 400_000 };

const oneRowTransactions = (count: number) => repeat(count, "CALL put(k, 1)");
const crowd = (size: number, port: number, path: string) => Array.from({ length: size }, () => drainSocket(port, path));
const allFinish = (sockets: ReturnType<typeof crowd>) => Promise.all(sockets.map(({ finished }) => finished));

async function timeBaseline(bench: Bench, start: string, subscribers: number) {
  const peer = await startPeer("zongji.js", bench.mysql.port);
  const sockets = crowd(subscribers, peer.port, "/ws");
  await Promise.all(sockets.map(({ opened }) => opened));
  return seconds(() => Promise.all([peer.ask({ start }), allFinish(sockets)])).finally(peer.stop);
}

/** The subscribers are attached before the first transaction is read, as the baseline's are. */
async function timeLive(bench: Bench, start: string, subscribers: number, transport: string) {
  const { gateway, sockets } = await bench.whileSuspended(async () => {
    const launched = await launchGateway({ "mysql-url": bench.mysql.url, start });
    return { gateway: launched, sockets: crowd(subscribers, launched.port, `/v1/${transport}?from=earliest`) };
  });
  return seconds(() => allFinish(sockets)).finally(() => gateway.destroy());
}

export const fanOut: Scenario = async function* (bench) {
  for (const subscribers of [200, 1000]) {
    const few = await bench.load(oneRowTransactions(DELIVERIES.baseline / subscribers));
    const [baseline] = await medians(() => timeBaseline(bench, few.start, subscribers));
    const { start } = await bench.load(oneRowTransactions(DELIVERIES.ours / subscribers));
    for (const transport of ["ws", "sse"]) {
      const [live] = await medians(() => timeLive(bench, start, subscribers, transport));
      const [replaying] = await bench.withFilledGateway(start, ({ port }) =>
        medians(() => seconds(() => allFinish(crowd(subscribers, port, `/v1/${transport}?from=earliest`)))),
      );
      for (const [mode, taken] of Object.entries({ live, replaying })) {
        const work = `${subscribers} subscribers, ${transport}, ${mode}`;
        yield {
          work,
          unit: "deliveries/s",
          ours: DELIVERIES.ours / taken,
          peer: "zongji and ws.send",
          theirs: DELIVERIES.baseline / baseline,
        };
      }
    }
  }
};
