import { repeat } from "./bench.ts";
import type { Bench } from "./bench.ts";
import { peakMegabytes } from "./memory.ts";
import { timeGateway } from "./pipeline.ts";
import { drainSocket } from "./readers.ts";
import { medians, seconds } from "./scenario.ts";
import type { Scenario } from "./scenario.ts";

async function measure(bench: Bench, rows: number) {
  const { start } = await bench.load(repeat(rows / 1000, "CALL put(k * 1000, 1000)"));
  let [replayed, peaked] = [0, 0];
  const follow = () =>
    timeGateway(bench, start, async ({ port, pid }) => {
      replayed = await seconds(() => drainSocket(port, "/v1/ws?from=earliest").finished);
      peaked = peakMegabytes(pid);
    });
  const [following, replaying, peak] = await medians(
    follow,
    async () => replayed,
    async () => peaked,
  );
  return [
    { work: "MySQL to a subscriber", unit: "rows/s", figure: rows / following },
    { work: "Replay", unit: "rows/s", figure: rows / replaying },
    { work: "Peak memory", unit: "MB", figure: peak },
  ];
}

/** Linux only. The rows are logged and not stored, which spares MySQL most of the loading. */
export const growth: Scenario = async function* (bench) {
  await bench.mysql.sql("ALTER TABLE orders ENGINE = BLACKHOLE");
  const [usual, large] = [await measure(bench, 1_000_000), await measure(bench, 10_000_000)];
  for (const [i, { work, unit, figure }] of large.entries()) {
    yield {
      work: `${work}, 10,000,000 rows`,
      unit,
      ours: figure,
      peer: "the same, 1,000,000",
      theirs: usual[i].figure,
    };
  }
};
