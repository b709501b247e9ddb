import { FINISH } from "./bench.ts";
import type { Bench } from "./bench.ts";
import { peakMegabytes } from "./memory.ts";
import { drainSocket } from "./readers.ts";
import type { Scenario } from "./scenario.ts";

const BATCH = 1_000_000;

/** The gateway's peak memory while a table of so many batches goes stale under a subscriber, and is read again. */
async function peakWhileReloading(bench: Bench, batches: number) {
  const { mysql } = bench;
  const digits = "(SELECT n FROM JSON_TABLE('[0,1,2,3,4,5,6,7,8,9]', '$[*]' COLUMNS (n INT PATH '$')) d)";
  const million = ["a", "b", "c", "d", "e", "f"].map((name) => `${digits} ${name}`).join();
  await mysql.sql(`DROP TABLE IF EXISTS narrow; SET sql_log_bin = 0;
    CREATE TABLE narrow (id INT PRIMARY KEY AUTO_INCREMENT, n INT, word VARCHAR(20))`);
  for (let i = 0; i < batches; i++) await mysql.sql(`INSERT INTO narrow (n) SELECT a.n FROM ${million}`);
  await mysql.sql("INSERT INTO narrow (word) VALUES (?); SET sql_log_bin = 1", [FINISH]);
  return bench.withGateway({}, async (gateway) => {
    await gateway.streaming();
    const { opened, finished } = drainSocket(gateway.port, "/v1/ws?sync=true&from=now&tables=bench.narrow");
    await opened;
    await mysql.sql("DO SLEEP(1); ALTER TABLE narrow ADD extra INT");
    const bytes = await finished;
    if (bytes < batches * BATCH * 50) throw new Error(`The reload ended after only ${bytes} bytes.`);
    return peakMegabytes(gateway.pid);
  });
}

export const reload: Scenario = async function* (bench) {
  const [theirs, ours] = [await peakWhileReloading(bench, 1), await peakWhileReloading(bench, 10)];
  await bench.mysql.sql("DROP TABLE narrow");
  yield { work: "Peak memory, reloading 10,000,000 rows", unit: "MB", ours, peer: "The same with 1,000,000", theirs };
};
