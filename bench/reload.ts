import { FINISH, repeat } from "./bench.ts";
import type { Bench } from "./bench.ts";
import { peakMegabytes } from "./memory.ts";
import { drainSocket } from "./readers.ts";
import { medians, seconds } from "./scenario.ts";
import type { Scenario } from "./scenario.ts";

const [FEW, MANY] = [300_000, 3_000_000];
const LEAST_ROW_BYTES = 50;

/** Reading a table again after it goes stale under a subscriber, and reading it as a plain snapshot. */
async function measure(bench: Bench, rows: number) {
  const { mysql } = bench;
  await mysql.sql(`DROP TABLE IF EXISTS narrow; SET sql_log_bin = 0;
    CREATE TABLE narrow (id INT PRIMARY KEY AUTO_INCREMENT, n INT, word VARCHAR(20));
    ${repeat(rows / 100_000, "INSERT INTO narrow (n) SELECT a.i FROM n a, n b WHERE a.i < 100")}`);
  await mysql.sql("INSERT INTO narrow (word) VALUES (?); SET sql_log_bin = 1", [FINISH]);
  let [round, peaked] = [0, 0];
  const reloadOnce = () =>
    bench.withGateway({}, async (gateway) => {
      await gateway.streaming();
      const { opened, finished } = drainSocket(gateway.port, "/v1/ws?sync=true&from=now&tables=bench.narrow");
      await opened;
      await mysql.sql(`DO SLEEP(1); ALTER TABLE narrow ADD extra${++round} INT`);
      const taken = await seconds(() => finished);
      if ((await finished) < rows * LEAST_ROW_BYTES) throw new Error("The reload ended early.");
      peaked = peakMegabytes(gateway.pid);
      return taken;
    });
  const snapshotOnce = () =>
    bench.withGateway({}, async (gateway) => {
      await gateway.streaming();
      return seconds(() => drainSocket(gateway.port, "/v1/ws?from=snapshot&tables=bench.narrow").finished);
    });
  const [reloading, peak, snapshot] = await medians(reloadOnce, async () => peaked, snapshotOnce);
  const work = `Reloading ${rows.toLocaleString("en")} narrow rows`;
  return { peak, speed: { work, unit: "rows/s", ours: rows / reloading, peer: "a snapshot", theirs: rows / snapshot } };
}

/** Linux only. */
export const reload: Scenario = async function* (bench) {
  const [few, many] = [await measure(bench, FEW), await measure(bench, MANY)];
  yield few.speed;
  yield many.speed;
  yield {
    work: "Peak memory, 3,000,000 rows",
    unit: "MB",
    ours: many.peak,
    peer: "the same, 300,000",
    theirs: few.peak,
  };
};
