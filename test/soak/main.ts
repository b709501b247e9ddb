// npm run soak -- --seconds 600 --seed 7
// Faults strike one after another while MySQL takes writes. At the end the feed must add up to what SELECT says.
// The seed fixes the faults and the writes, and not how they interleave.
import assert from "node:assert/strict";
import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { startFaultLink } from "../support/fault-link.ts";
import { startGateway } from "../support/gateway.ts";
import { startMysql } from "../support/mysql.ts";
import { selectAsWire } from "../support/oracle.ts";
import { Random } from "../support/random.ts";
import { FAULTS, STALL_MS } from "./faults.ts";
import type { Stage } from "./faults.ts";
import { Mirror } from "./mirror.ts";
import { SCHEMA, startWriting } from "./workload.ts";

const { values } = parseArgs({ options: { seconds: { type: "string" }, seed: { type: "string" } } });
const [seconds, seed] = [Number(values.seconds ?? 60), Number(values.seed ?? randomInt(1e9))];
assert.ok(seconds > 0 && Number.isInteger(seed), "--seconds takes a positive number, and --seed an integer.");
console.log(`npm run soak -- --seconds ${seconds} --seed ${seed}`);
// Exiting is what sweeps the servers away.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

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

// Drawn like cards, so that a short run meets as many kinds as it can.
let [deck, struck] = [[] as string[], 0];
for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; struck++) {
  if (deck.length === 0) deck = Object.keys(FAULTS);
  const [name] = deck.splice(random.int(0, deck.length - 1), 1);
  console.log(`  ${name}`);
  await FAULTS[name](stage);
  link.heal();
  await sleep(random.int(0, 300));
  await gateway.caughtUp(stage.source);
  await gateway.streaming();
}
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
process.exit(0);
