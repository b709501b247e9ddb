// npm run bench [-- [--record] scenario ...]. Prints a table for each scenario, and can record it in docs/performance.md.
// BENCH_ROUNDS says how often each figure is taken.
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { openBench } from "./bench.ts";
import { cascades } from "./cascades.ts";
import { consumerPaths } from "./consumers.ts";
import { edge } from "./edge.ts";
import { fanOut } from "./fan-out.ts";
import { filters } from "./filters.ts";
import { growth } from "./growth.ts";
import { isolation } from "./isolation.ts";
import { latency } from "./latency.ts";
import { pipeline, shapes } from "./pipeline.ts";
import { reload } from "./reload.ts";
import { replay } from "./replay.ts";
import { record, TABLE_HEAD, tableRow } from "./report.ts";
import { seconds } from "./scenario.ts";
import type { Result, Scenario } from "./scenario.ts";
import { copy, snapshot } from "./snapshot.ts";
import { startUp } from "./start-up.ts";

const SCENARIOS: Record<string, Scenario> = {
  pipeline,
  shapes,
  "fan-out": fanOut,
  latency,
  replay,
  filters,
  isolation,
  snapshot,
  reload,
  copy,
  cascades,
  consumers: consumerPaths,
  edge,
  "start-up": startUp,
  growth,
};

const { values, positionals } = parseArgs({ options: { record: { type: "boolean" } }, allowPositionals: true });
const names = positionals.length > 0 ? positionals : Object.keys(SCENARIOS);
const unknown = names.find((name) => !(name in SCENARIOS));
if (unknown) throw new Error(`There is no scenario ${unknown}. There are: ${Object.keys(SCENARIOS).join(", ")}.`);

process.once("SIGINT", () => process.exit(130));
const bench = await openBench();
console.log(
  `${cpus().length} × ${cpus()[0].model}, Node ${process.version}, MySQL ${await bench.mysql.value("@@version")}`,
);

async function run(name: string) {
  await bench.reset();
  const results: Result[] = [];
  for await (const result of SCENARIOS[name](bench)) {
    console.log(tableRow(result));
    results.push(result);
  }
  if (values.record) record(name, results);
}

for (const name of names) {
  console.log(`\n### ${name}\n\n${TABLE_HEAD}`);
  const taken = await seconds(() =>
    run(name).catch((error: unknown) => {
      console.error(error);
      process.exitCode = 1;
    }),
  );
  console.log(`\n${name} took ${Math.round(taken)} s.`);
}
await bench.mysql.destroy();
// A scenario that failed may have left a socket or a peer.
process.exit();
