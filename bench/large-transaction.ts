// Passes one large transaction through the built gateway while a subscriber stalls, and reports the time taken and the
// gateway's peak memory. Linux only. Usage: npm run build && npx tsx bench/large-transaction.ts [megabytes ...]
import { connect } from "node:net";
import { startGateway } from "../test/support/gateway.ts";
import { startMysql } from "../test/support/mysql.ts";
import { peakMegabytes } from "./memory.ts";

const MEMORY_LIMIT_MB = 300;
const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [250, 1000];

async function measure(megabytes: number, compression: "OFF" | "ON") {
  const mysql = await startMysql();
  await mysql.newDatabase();
  await mysql.sql("CREATE TABLE t (id INT PRIMARY KEY, body TEXT)");
  const gateway = await startGateway(mysql);
  const { hostname, port, host } = new URL(gateway.url);
  const stalled = connect(Number(port), hostname).pause();
  stalled.on("error", () => {}).write(`GET /v1/sse HTTP/1.1\r\nHost: ${host}\r\n\r\n`);
  try {
    // Rows of 1,000 bytes, which compress to about half.
    await mysql.sql(`SET binlog_transaction_compression = ${compression}, cte_max_recursion_depth = ${megabytes + 1000};
      INSERT INTO t WITH RECURSIVE a (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM a WHERE i < ${megabytes - 1}),
        b (j) AS (SELECT 0 UNION ALL SELECT j + 1 FROM b WHERE j < 999)
      SELECT ROW_NUMBER() OVER (), HEX(RANDOM_BYTES(500)) FROM a, b`);
    const started = performance.now();
    const { state } = await gateway.caughtUp(mysql);
    const seconds = Math.round((performance.now() - started) / 100) / 10;
    return { megabytes, compression, state, seconds, peakMegabytes: peakMegabytes(gateway.pid) };
  } finally {
    stalled.destroy();
    await gateway.destroy();
    await mysql.destroy();
  }
}

const results = [];
for (const compression of ["OFF", "ON"] as const) {
  for (const megabytes of sizes) results.push(await measure(megabytes, compression));
}
console.table(results);
if (results.some((result) => result.state !== "streaming" || result.peakMegabytes >= MEMORY_LIMIT_MB))
  process.exitCode = 1;
