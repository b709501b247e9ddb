import { GtidSet } from "../src/model/gtid/gtid-set.ts";
// Loads one table into the cascade store, deletes the parent of all its rows, and reports the time taken and the gateway's
// peak memory. Linux only. Usage: npm run build && npx tsx bench/large-cascade.ts [rows]
import { CARTS, UNLOGGED_CASCADES, numbers } from "../test/capture/cascades/rig.ts";
import { startGateway, until } from "../test/support/gateway.ts";
import { startMysql } from "../test/support/mysql.ts";
import { peakMegabytes } from "./memory.ts";
import { seconds } from "./scenario.ts";

const MEMORY_LIMIT_MB = 400;
const ROWS_AT_ONCE = 500_000;
const PATIENCE_MS = 900_000;
const rows = Number(process.argv[2] ?? 5_000_000);

const mysql = await startMysql([...UNLOGGED_CASCADES, "--innodb-buffer-pool-size=2G", "--innodb-redo-log-capacity=1G"]);
await mysql.newDatabase();
await mysql.sql(`${CARTS}; INSERT INTO cart VALUES (1, 'ann', 1); SET sql_log_bin = 0, foreign_key_checks = 0`);
for (let done = 0; done < rows; done += ROWS_AT_ONCE) {
  await mysql.sql(
    `INSERT INTO line SELECT ${done} + n, 1, 1, REPEAT(MD5(n), 3) FROM ${numbers(Math.min(ROWS_AT_ONCE, rows - done))}`,
  );
}
await mysql.sql("SET sql_log_bin = 1, foreign_key_checks = 1");

const gateway = await startGateway(mysql);
try {
  const reach = (accept: (status: any) => boolean) =>
    seconds(() => until(async () => accept(await gateway.get("/v1/status")), String(accept), PATIENCE_MS));
  const loadSeconds = await reach(({ cascades }) => cascades.ready);
  const { storeBytes } = (await gateway.get("/v1/status")).cascades;
  const peakInLoad = peakMegabytes(gateway.pid);
  await mysql.sql("DELETE FROM cart");
  const executed = GtidSet.parse(await mysql.executed());
  const cascadeSeconds = await reach(({ gtidSet }) => GtidSet.parse(gtidSet).contains(executed));
  const { changes } = (await gateway.get("/v1/status")).totals;
  const peak = peakMegabytes(gateway.pid);
  console.table([{ rows, storeBytes, loadSeconds, peakInLoad, cascadeSeconds, changes, peakMegabytes: peak }]);
  if (changes !== rows + 1 || peak >= MEMORY_LIMIT_MB) process.exitCode = 1;
} finally {
  await gateway.destroy();
  await mysql.destroy();
}
