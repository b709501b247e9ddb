import { createHash } from "node:crypto";
import { WebSocket } from "ws";
import type { Gateway } from "../../support/gateway.ts";
import type { Mysql } from "../../support/mysql.ts";
import { selectAsWire } from "../../support/oracle.ts";
import { Random } from "../../support/random.ts";
import { numbers } from "./numbers.ts";

const BATCH = 1000;

const insertOrders = (first: number, count: number) => `INSERT IGNORE INTO orders
  SELECT id, id % 1000, 1 + id % 3, (id * 37 % 1000000) / 100, CONCAT('user', id, '@example.com'),
    IF(i % 4 = 3, NULL, CONCAT('Délivrer "vite" ', LEFT(SHA2(id, 256), 32), LEFT(SHA2(i, 256), 32))), i % 50, (id % 977) / 8,
    '2026-01-01' + INTERVAL id * 1000003 MICROSECOND, '2026-01-01' + INTERVAL id SECOND,
    JSON_OBJECT('sku', CONCAT('A-', i), 'gift', i % 2 = 0, 'tags', JSON_ARRAY('x', i))
  FROM (SELECT i, ${first} + i - 1 AS id FROM ${numbers(count)}) AS ids`;

/** Gives the name of a new database with a table `orders`. */
export async function createOrders(mysql: Mysql, rows: number) {
  const database = await mysql.newDatabase();
  await mysql.sql(`CREATE TABLE orders (
    id BIGINT UNSIGNED PRIMARY KEY, tenant INT NOT NULL, status ENUM('new', 'paid', 'shipped') NOT NULL,
    total DECIMAL(12, 2) NOT NULL, email VARCHAR(80) NOT NULL, note VARCHAR(200), qty SMALLINT NOT NULL, weight DOUBLE,
    created DATETIME(6) NOT NULL, updated TIMESTAMP NOT NULL, attrs JSON)`);
  for (let first = 0; first < rows; first += BATCH) await mysql.sql(insertOrders(first, Math.min(BATCH, rows - first)));
  return database;
}

/** Inserts, updates, deletes and moves rows all over the table, until it is stopped. */
async function keepWriting(mysql: Mysql, database: string, rows: number, stop: AbortSignal) {
  const [random, connection] = [new Random(1), await mysql.connect({ database })];
  const id = () => random.int(0, Math.floor(rows * 1.1));
  const near = (first = id()) => `id BETWEEN ${first} AND ${first + 9}`;
  const writes = [
    () => insertOrders(id(), 10),
    () => `UPDATE orders SET qty = qty + 1, status = 'paid' WHERE ${near()}`,
    () => `DELETE FROM orders WHERE ${near()}`,
    () => `UPDATE IGNORE orders SET id = ${id()} + id % 10 WHERE ${near()}`,
  ];
  while (!stop.aborted) await connection.query(random.pick(writes)());
  await connection.end();
}

const digestOf = (row: object) => createHash("md5").update(JSON.stringify(row)).digest("base64");

/**
 * Follows a snapshot under writes. A third of the way the consumer is cut off, with what it had yet to handle, and at
 * two thirds the gateway is killed. The writes end with the last row; the copy is judged at the first `upToDate` after.
 */
export async function convergeUnderFire(
  mysql: Mysql,
  gateway: Gateway,
  database: string,
  rows: number,
  { token = "", beforeKill = () => {} } = {},
) {
  const copy = new Map<string, string>();
  const counts = { snapshotRows: 0, replayedChanges: 0 };
  let from = "snapshot";

  const consumeUntil = (isEnough: (message: any) => boolean) =>
    new Promise<void>((resolve, reject) => {
      const socket = new WebSocket(`${gateway.url}/v1/ws?tables=${database}.orders&from=${from}&token=${token}`);
      socket.on("error", reject).on("message", (data: Buffer) => {
        const message = JSON.parse(data.toString());
        if (message.type === "error") return reject(new Error(message.message));
        for (const { op, key, after } of message.changes ?? []) {
          if (op === "delete") copy.delete(key.id);
          else copy.set(key.id, digestOf(after));
          counts[message.type === "snapshot" ? "snapshotRows" : "replayedChanges"]++;
        }
        from = message.checkpoint;
        if (!isEnough(message)) return;
        socket.removeAllListeners("message").terminate();
        resolve();
      });
    });

  const stop = new AbortController();
  const writing = keepWriting(mysql, database, rows, stop.signal);
  try {
    await consumeUntil(() => counts.snapshotRows > rows / 3);
    await consumeUntil(() => counts.snapshotRows > (rows * 2) / 3);
    beforeKill();
    await gateway.stop("SIGKILL");
    await gateway.start();
    await consumeUntil(({ type }) => type === "transaction");
  } finally {
    stop.abort();
    await writing;
  }
  await gateway.caughtUp(mysql);
  await consumeUntil(({ upToDate }) => upToDate);

  const selected = await selectAsWire(mysql, database, "orders");
  const equal = selected.filter((row) => copy.get(row.id) === digestOf(row)).length;
  return { ...counts, rows: selected.length, differences: Math.max(selected.length, copy.size) - equal };
}
