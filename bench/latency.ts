import { open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { repeat } from "./bench.ts";
import type { Bench } from "./bench.ts";
import { startPeer } from "./peers/run.ts";
import { readMessages } from "./readers.ts";
import { medians, percentile, seconds } from "./scenario.ts";
import type { Scenario } from "./scenario.ts";

/** At 1,000 a second. The first are left out, so that both sides are measured warm. */
const WARM_UP = 12_000;
const MEASURED = 3000;

const now = () => performance.timeOrigin + performance.now();

/** The p99, in milliseconds, from just before an INSERT until its message is in a subscriber's hands. */
export async function p99(bench: Bench, port: number) {
  await bench.mysql.sql(
    "CREATE TABLE IF NOT EXISTS ticks (id INT AUTO_INCREMENT PRIMARY KEY, k INT, note CHAR(255), sent DOUBLE)",
  );
  const delays: number[] = [];
  const onMessage = (message: Buffer) => {
    const arrived = now();
    const { k, sent } = JSON.parse(message.toString()).changes?.[0].after ?? {};
    if (k >= WARM_UP) delays.push(arrived - sent * 1000);
  };
  const reader = readMessages(`ws://127.0.0.1:${port}/v1/ws`, onMessage);
  await reader.opened;
  const clock = "UNIX_TIMESTAMP(SYSDATE(6))";
  const tick = `DO SLEEP(GREATEST(@start + k / 1000 - ${clock}, 0)); INSERT INTO ticks (k, note, sent) VALUES (k, REPEAT('x', 255), ${clock})`;
  await bench.mysql.sql(`SET @start = ${clock} + 0.1; ${repeat(WARM_UP + MEASURED, tick)}`);
  await bench.finish();
  await reader.finished;
  return percentile(delays, 0.99);
}

async function baselineP99(bench: Bench) {
  const peer = await startPeer("zongji.js", bench.mysql.port);
  const finished = peer.ask({ start: await bench.mysql.executed() });
  return (await Promise.all([p99(bench, peer.port), finished]).finally(peer.stop))[0];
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
  const [ours, baseline, sync] = await medians(
    () =>
      bench.withGateway({}, async (gateway) => {
        await gateway.streaming();
        return p99(bench, gateway.port);
      }),
    () => baselineP99(bench),
    syncP99,
  );
  yield {
    work: "1 subscriber",
    unit: "ms at p99",
    ours,
    peer: "zongji and ws.send, plus a sync",
    theirs: baseline + sync,
  };
};
