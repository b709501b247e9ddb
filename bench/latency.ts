import { open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { repeat } from "./bench.ts";
import type { Bench } from "./bench.ts";
import { startPeer } from "./peers/run.ts";
import { drainSocket, readMessages } from "./readers.ts";
import { medians, percentile, seconds } from "./scenario.ts";
import type { Scenario } from "./scenario.ts";

/** At 1,000 a second. The first are left out, so that both sides are measured warm. The baseline can bear few for a crowd. */
const WARM_UP = { ALONE: 12_000, CROWD: 2000 };
const MEASURED = 3000;
/** Of a crowd, this many read their messages, and the rest only empty their sockets. */
const PROBES = 5;

const now = () => performance.timeOrigin + performance.now();

/** The p99, in milliseconds, from just before an INSERT until its message is in a subscriber's hands. */
export async function p99(bench: Bench, port: number, subscribers: number) {
  await bench.mysql.sql(
    "CREATE TABLE IF NOT EXISTS ticks (id INT AUTO_INCREMENT PRIMARY KEY, k INT, note CHAR(255), sent DOUBLE)",
  );
  const warmUp = subscribers === 1 ? WARM_UP.ALONE : WARM_UP.CROWD;
  const delays: number[] = [];
  const onMessage = (message: Buffer) => {
    const arrived = now();
    const { k, sent } = JSON.parse(message.toString()).changes?.[0].after ?? {};
    if (k >= warmUp) delays.push(arrived - sent * 1000);
  };
  const every = Math.ceil(subscribers / PROBES);
  const readers = Array.from({ length: subscribers }, (_, i) =>
    i % every === every - 1 ? readMessages(`ws://127.0.0.1:${port}/v1/ws`, onMessage) : drainSocket(port, "/v1/ws"),
  );
  await Promise.all(readers.map(({ opened }) => opened));
  const clock = "UNIX_TIMESTAMP(SYSDATE(6))";
  const tick = `DO SLEEP(GREATEST(@start + k / 1000 - ${clock}, 0)); INSERT INTO ticks (k, note, sent) VALUES (k, REPEAT('x', 255), ${clock})`;
  await bench.mysql.sql(`SET @start = ${clock} + 0.1; ${repeat(warmUp + MEASURED, tick)}`);
  await bench.finish();
  await Promise.all(readers.map(({ finished }) => finished));
  return percentile(delays, 0.99);
}

async function baselineP99(bench: Bench, subscribers: number) {
  const peer = await startPeer("zongji.js", bench.mysql.port);
  const finished = peer.ask({ start: await bench.mysql.executed() });
  return (await Promise.all([p99(bench, peer.port, subscribers), finished]).finally(peer.stop))[0];
}

/** The p99 of appending a transaction's worth of bytes and syncing, at the same pace. */
async function syncP99() {
  const path = join(tmpdir(), `tailrace-sync-${process.pid}`);
  const [file, taken] = [await open(path, "w"), [] as number[]];
  for (let i = 0; i < 1000; i++) {
    await file.write(Buffer.alloc(600));
    taken.push(1000 * (await seconds(() => file.datasync())));
    await sleep(1);
  }
  await Promise.all([file.close(), rm(path)]);
  return percentile(taken, 0.99);
}

export const latency: Scenario = async function* (bench) {
  const ourP99 = (subscribers: number) =>
    bench.withGateway({}, async (gateway) => {
      await gateway.streaming();
      return p99(bench, gateway.port, subscribers);
    });
  const unit = "ms at p99";
  const [ours, baseline, sync] = await medians(
    () => ourP99(1),
    () => baselineP99(bench, 1),
    syncP99,
  );
  yield { work: "1 subscriber", unit, ours, peer: "zongji and ws.send, plus a sync", theirs: baseline + sync, goal: 1 };
  const [crowded] = await medians(() => ourP99(1000));
  yield {
    work: "1,000 subscribers",
    unit,
    ours: crowded,
    peer: "zongji and ws.send",
    theirs: await baselineP99(bench, 1000),
    goal: 10,
  };
};
