import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { startFaultLink } from "../support/fault-link.ts";
import { startGateway } from "../support/gateway.ts";
import { startMysql } from "../support/mysql.ts";
import { selectAsWire } from "../support/oracle.ts";
import { Random } from "../support/random.ts";
import { strike } from "./deck.ts";
import { FAULTS, STALL_MS } from "./faults.ts";
import type { Stage } from "./faults.ts";
import { Mirror } from "./mirror.ts";
import { SCHEMA, startWriting } from "./workload.ts";

/** One gateway, and all that can go wrong between it, its disk and MySQL. */
export async function soakSingle(seconds: number, seed: number) {
  const [source, standby] = await Promise.all([startMysql(["--server-id=1"]), startMysql(["--server-id=2"])]);
  await source.sql(SCHEMA);
  const link = await startFaultLink(source);
  const gateway = await startGateway(link, {
    "heartbeat-period-ms": 100,
    "stream-timeout-ms": STALL_MS,
    "reconnect-backoff-ms": 20,
    "max-reconnect-cycles": 1000,
  });
  process.on("uncaughtExceptionMonitor", () => console.error(gateway.output.slice(-4000)));

  const [random, writes] = [new Random(seed), new Random(seed + 1)];
  let stopWriting = startWriting(source, writes);
  const stage: Stage = {
    source,
    standby,
    gateway,
    link,
    random,
    async withoutWrites(work) {
      await stopWriting();
      await work();
      stopWriting = startWriting(stage.source, writes);
    },
  };
  const live = new Mirror();
  let end: string | undefined;
  const following = live.follow(gateway, new Random(seed + 2), () => live.checkpoint !== end);

  const struck = await strike(FAULTS, seconds, random, async (fault) => {
    await fault(stage);
    link.heal();
    await sleep(random.int(0, 300));
    await gateway.caughtUp(stage.source);
    await gateway.streaming();
  });
  await stopWriting();
  end = (await gateway.caughtUp(stage.source)).checkpoint;
  await following;

  const replayed = new Mirror();
  await replayed.follow(gateway, random, () => replayed.checkpoint !== end);
  const rows = await selectAsWire(stage.source, "soak", "items");
  assert.ok(rows.length > 0, "Nothing was written");
  for (const mirror of [live, replayed]) mirror.assertHolds(rows);
  assert.deepEqual([...live.gtids], [...replayed.gtids]);
  console.log(`${struck} faults, ${live.gtids.size} transactions: the live feed and a replay both match SELECT.`);
}
