import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort } from "../src/cli/demo/throwaway-mysql.ts";
import { launchGateway } from "../test/support/gateway.ts";
import { openSyntheticLog } from "../test/support/synthetic-log.ts";
import { medians, percentile, seconds } from "./scenario.ts";
import type { Scenario } from "./scenario.ts";

const SEEKS = 9;
const SEGMENT_BYTES = 64 << 20;

async function measure(gigabytes: number) {
  const dataDir = mkdtempSync(join(tmpdir(), "tailrace-data-"));
  const log = await openSyntheticLog(join(dataDir, "log"), SEGMENT_BYTES);
  /** One from the middle of each segment, since a seek reads its segment up to the checkpoint. */
  const middles = new Map<number, string>();
  while (log.writer.log.bytes < gigabytes * 1e9) {
    for (let i = 0; i < 1000; i++) log.commit(10, 400);
    const checkpoint = await log.flush();
    const { base, end } = log.writer.log.tip!.segment;
    if (end - base <= SEGMENT_BYTES / 2) middles.set(base, checkpoint);
  }
  const checkpoints = [...middles.values()].slice(0, -1);
  await log.writer.close();

  const flags = {
    "mysql-url": `mysql://root@127.0.0.1:${await freePort()}`,
    "retention-size": "20GB",
    "max-command-retries": 1000,
  };
  const gateway = await launchGateway(flags, { dataDir });
  const [startUp] = await medians(() => gateway.stop("SIGKILL").then(() => seconds(() => gateway.start())));
  const seeks: number[] = [];
  for (let i = 0; i < SEEKS; i++) {
    const from = checkpoints[Math.floor(((i + 0.5) / SEEKS) * checkpoints.length)];
    seeks.push(
      await seconds(async () => {
        const { status, text } = await gateway.page({ from, limit: 1 });
        if (status !== 200) throw new Error(text);
      }),
    );
  }
  await gateway.destroy();
  rmSync(dataDir, { recursive: true });
  return { "Start-up": startUp * 1000, "First seek to the middle of a segment": percentile(seeks, 0.5) * 1000 };
}

export const startUp: Scenario = async function* () {
  const [small, large] = [await measure(0.4), await measure(4)];
  for (const [step, ours] of Object.entries(large)) {
    yield { work: `${step}, 4 GB log`, unit: "ms", ours, peer: "the same, 400 MB", theirs: small[step] };
  }
};
