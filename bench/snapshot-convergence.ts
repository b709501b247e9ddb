// Takes a snapshot of a table that is being written, kills the consumer and then the gateway part-way, and compares
// the outcome with SELECT. First it times a quiet one against mysql2's row stream. Linux only.
// Usage: npm run build && npx tsx bench/snapshot-convergence.ts [rows]
import { readFileSync } from "node:fs";
import { createConnection } from "mysql2";
import { WebSocket } from "ws";
import { convergeUnderFire, createOrders } from "../test/snapshot/ordeal.ts";
import { startGateway } from "../test/support/gateway.ts";
import { startMysql } from "../test/support/mysql.ts";

const rows = Number(process.argv[2] ?? 1_000_000);
const ROUNDS = 3;

const peakMegabytes = (pid: number) =>
  Math.round((Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) * 1024) / 1e6);

const mysql = await startMysql(["--innodb-buffer-pool-size=512M"]);
const database = await createOrders(mysql, rows);
const gateway = await startGateway(mysql);

const readers = {
  "mysql2 rows and JSON.stringify": async () => {
    const options = { supportBigNumbers: true, bigNumberStrings: true, dateStrings: true };
    const connection = createConnection({ uri: mysql.url, database, ...options });
    await new Promise((resolve, reject) =>
      connection
        .query("SELECT * FROM orders")
        .stream()
        .on("data", (after) =>
          JSON.stringify({ op: "insert", schema: database, table: "orders", key: { id: after.id }, after }),
        )
        .on("end", resolve)
        .on("error", reject),
    );
    connection.destroy();
  },
  "a snapshot, to a WebSocket": async () => {
    const socket = new WebSocket(`${gateway.url}/v1/ws?from=snapshot`, { skipUTF8Validation: true });
    await new Promise<void>((resolve, reject) =>
      socket.on("close", reject).on("message", (data: Buffer) => {
        if (data.length < 1000 && JSON.parse(data.toString()).upToDate) resolve();
      }),
    );
    socket.terminate();
  },
};

try {
  const seconds = new Map(Object.keys(readers).map((name) => [name, [] as number[]]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, read] of Object.entries(readers)) {
      const started = performance.now();
      await read();
      seconds.get(name).push((performance.now() - started) / 1000);
    }
  }
  const median = (times: number[]) => times.toSorted((a, b) => a - b)[ROUNDS >> 1];
  console.table([...seconds].map(([reader, times]) => ({ reader, rowsPerSecond: Math.round(rows / median(times)) })));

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
