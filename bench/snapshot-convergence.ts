// Takes a snapshot of a table that is being written, kills the consumer and then the gateway part-way, and compares
// the outcome with SELECT. Then it times a quiet one against mysql2's row stream. Linux only.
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

/** User and system time are the 14th and 15th fields, in hundredths of a second. */
function cpuMs(pid: number) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(" ");
  return (Number(fields[13]) + Number(fields[14])) * 10;
}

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
  const peaks: number[] = [];
  const outcome = await convergeUnderFire(mysql, gateway, database, rows, {
    beforeKill: () => void peaks.push(peakMegabytes(gateway.pid)),
  });
  console.table([{ ...outcome, peakMegabytes: Math.max(...peaks, peakMegabytes(gateway.pid)) }]);
  if (outcome.differences > 0) process.exitCode = 1;

  const runs = new Map(Object.keys(readers).map((name) => [name, [] as number[][]]));
  const mysqld = Number(readFileSync(await mysql.value("@@pid_file"), "utf8"));
  const clocks = () => [performance.now(), ...[process.pid, gateway.pid, mysqld].map(cpuMs)];
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, read] of Object.entries(readers)) {
      const before = clocks();
      await read();
      runs.get(name).push(clocks().map((now, i) => Math.round(now - before[i])));
    }
  }
  console.table(
    [...runs].map(([reader, times]) => {
      const [ms, readerCpuMs, gatewayCpuMs, mysqlCpuMs] = times.toSorted(([a], [b]) => a - b)[ROUNDS >> 1];
      return { reader, rowsPerSecond: Math.round((outcome.rows / ms) * 1000), readerCpuMs, gatewayCpuMs, mysqlCpuMs };
    }),
  );
} finally {
  await gateway.destroy();
  await mysql.destroy();
}
