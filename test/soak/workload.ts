import { setTimeout as sleep } from "node:timers/promises";
import type { Mysql } from "../support/mysql.ts";
import type { Random } from "../support/random.ts";

/** In every transaction, so that a fault can aim at one. */
export const MARK = "soaked";
const ROWS = 200;

export const SCHEMA = `CREATE DATABASE soak; CREATE TABLE soak.items (
  id INT PRIMARY KEY, version BIGINT NOT NULL DEFAULT 0, note MEDIUMTEXT, price DECIMAL(12, 2), body JSON, at DATETIME(6))`;

function statement(random: Random): string {
  const id = random.int(1, ROWS);
  const note = `REPEAT('${MARK} é${random.int(0, 999)}', ${random.oneIn(150) ? 120_000 : random.int(1, 20)})`;
  const values = `note = ${note}, price = ${random.int(-1e6, 1e6) / 100}, body = JSON_OBJECT('n', ${id}), at = NOW(6)`;
  const upsert = `INSERT INTO soak.items SET id = ${id}, ${values} ON DUPLICATE KEY UPDATE version = version + 1, ${values}`;
  return random.pick([
    upsert,
    upsert,
    upsert,
    `UPDATE soak.items SET version = version + 1 WHERE id BETWEEN ${id} AND ${id + 3}`,
    `UPDATE IGNORE soak.items SET id = ${random.int(1, ROWS)} WHERE id = ${id}`,
    `DELETE FROM soak.items WHERE id = ${id}`,
  ]);
}

/** Writes until the function that it gives is called. A crash of the server only holds it up. */
export function startWriting(mysql: Mysql, random: Random) {
  const stop = new AbortController();
  const writing = (async () => {
    let connection;
    while (!stop.signal.aborted) {
      const compression = `SET binlog_transaction_compression = ${random.oneIn(5) ? "ON" : "OFF"}`;
      const statements = random.list(random.int(1, 5), () => statement(random));
      try {
        connection ??= await mysql.connect();
        await connection.query(
          [compression, "BEGIN", ...statements, random.oneIn(10) ? "ROLLBACK" : "COMMIT"].join(";"),
        );
      } catch (error) {
        if (error.code === "ER_PARSE_ERROR") throw error;
        connection?.destroy();
        connection = undefined;
      }
      await sleep(random.int(0, 15));
    }
    connection?.destroy();
  })();
  return () => (stop.abort(), writing);
}
