// npm run soak -- --seconds 600 --seed 7 [--cluster | --sync]
// Faults strike one after another while MySQL takes writes. At the end the feed must add up to what SELECT says.
// The seed fixes the faults and the writes, and not how they interleave.
import assert from "node:assert/strict";
import { randomInt } from "node:crypto";
import { parseArgs } from "node:util";
import { simulate } from "../feed/sync/simulation.ts";
import { soakCluster } from "./cluster.ts";
import { soakSingle } from "./single.ts";

const { values } = parseArgs({
  options: {
    seconds: { type: "string" },
    seed: { type: "string" },
    cluster: { type: "boolean" },
    sync: { type: "boolean" },
  },
});
const [seconds, seed] = [Number(values.seconds ?? 60), Number(values.seed ?? randomInt(1e9))];
assert.ok(seconds > 0 && Number.isInteger(seed), "--seconds takes a positive number, and --seed an integer.");
console.log(
  `npm run soak -- --seconds ${seconds} --seed ${seed}${values.cluster ? " --cluster" : values.sync ? " --sync" : ""}`,
);
// Exiting is what sweeps the servers away.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

async function soakSync() {
  const until = Date.now() + seconds * 1000;
  console.log(await simulate(seed, () => Date.now() < until));
}

await (values.cluster ? soakCluster : values.sync ? soakSync : soakSingle)(seconds, seed);
process.exit(0);
