// npm run bench [-- scenario ...]. Prints a Markdown table for each scenario. docs/performance.md gives the method.
import { cpus } from "node:os";
import { openBench } from "./bench.ts";
import { consumerPaths } from "./consumers.ts";
import { edge } from "./edge.ts";
import { fanOut } from "./fan-out.ts";
import { filters } from "./filters.ts";
import { latency } from "./latency.ts";
import { pipeline, shapes } from "./pipeline.ts";
import { replay } from "./replay.ts";
import { advantage } from "./scenario.ts";
import type { Scenario } from "./scenario.ts";
import { snapshot } from "./snapshot.ts";
import { startUp } from "./start-up.ts";

const SCENARIOS: Record<string, Scenario> = {
  pipeline,
  shapes,
  "fan-out": fanOut,
  latency,
  replay,
  filters,
  snapshot,
  consumers: consumerPaths,
  edge,
  "start-up": startUp,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SCENARIOS);
const unknown = names.find((name) => !(name in SCENARIOS));
if (unknown) throw new Error(`There is no scenario ${unknown}. There are: ${Object.keys(SCENARIOS).join(", ")}.`);

const figure = (value: number) => value.toLocaleString("en", { maximumSignificantDigits: 3 });

process.once("SIGINT", () => process.exit(130));
const bench = await openBench();
console.log(
  `${cpus().length} × ${cpus()[0].model}, Node ${process.version}, MySQL ${await bench.mysql.value("@@version")}`,
);
for (const name of names) {
  console.log(
    `\n### ${name}\n\n| Work | Unit | Tailrace | Peer | Its figure | Ratio | Goal |\n| --- | --- | --: | --- | --: | --: | --- |`,
  );
  for await (const result of SCENARIOS[name](bench)) {
    const { work, unit, ours, peer, theirs, goal } = result;
    const verdict = goal === undefined ? "" : `${goal}×, ${advantage(result) >= goal ? "met" : "**short**"}`;
    console.log(
      `| ${[work, unit, figure(ours), peer, figure(theirs), `${figure(advantage(result))}×`, verdict].join(" | ")} |`,
    );
  }
}
await bench.mysql.destroy();
