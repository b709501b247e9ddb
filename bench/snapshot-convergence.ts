// Takes a snapshot of a table that is being written, kills the consumer and then the gateway part-way, and compares
// the outcome with SELECT. Linux only.
// Usage: npm run build && npx tsx bench/snapshot-convergence.ts [rows]
import { convergeUnderFire, createOrders } from "../test/feed/snapshot/ordeal.ts";
import { startGateway } from "../test/support/gateway.ts";
import { startMysql } from "../test/support/mysql.ts";
import { peakMegabytes } from "./memory.ts";

const rows = Number(process.argv[2] ?? 1_000_000);

const mysql = await startMysql(["--innodb-buffer-pool-size=512M"]);
const database = await createOrders(mysql, rows);
const gateway = await startGateway(mysql);

try {
  const peaks: number[] = [];
  const outcome = await convergeUnderFire(mysql, gateway, database, rows, {
    beforeKill: () => void peaks.push(peakMegabytes(gateway.pid)),
  });
  console.table([{ ...outcome, peakMegabytes: Math.max(...peaks, peakMegabytes(gateway.pid)) }]);
  if (outcome.differences > 0) process.exitCode = 1;
} finally {
  await gateway.destroy();
  await mysql.destroy();
}
