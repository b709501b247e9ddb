// The source's side of v1/running.json.br. With fixed GTIDs and commit times, any new server can be given this history.
import type { Mysql } from "../../support/mysql.ts";

const SERIES = "3e11fa47-71ca-11e1-9e33-c80aa9429562";

const TRANSACTIONS = [
  "CREATE DATABASE shop",
  "CREATE TABLE shop.orders (id INT PRIMARY KEY, tenant INT, note LONGTEXT)",
  "INSERT INTO shop.orders VALUES (1, 7, 'één'), (2, 8, NULL)",
  `INSERT INTO shop.orders
   SELECT id, 7, REPEAT('x', 600000) FROM JSON_TABLE('[3,4,5,6,7]', '$[*]' COLUMNS (id INT PATH '$')) AS ids`,
  "XA START 'open'; INSERT INTO shop.orders VALUES (100, 7, 'held'); XA END 'open'; XA PREPARE 'open'",
  "ALTER TABLE mysql.time_zone COMMENT 'outside the capture'",
  "INSERT INTO shop.orders VALUES (8, 7, 'last')",
];

/** What the gateway of `halted` could not read. */
export const UNREADABLE = "SET binlog_format = STATEMENT; INSERT INTO shop.orders VALUES (9, 7, 'lost')";

export async function writeHistory(mysql: Mysql) {
  for (const [i, statements] of TRANSACTIONS.entries()) await commitAs(mysql, i + 1, statements);
}

export async function commitAs(mysql: Mysql, number: number, statements: string) {
  const session = await mysql.connect();
  await session.query(`SET original_commit_timestamp = ${1_798_761_600_000_000 + number}`);
  await session.query(`SET gtid_next = '${SERIES}:${number}'; ${statements}`);
  await session.end();
}

export const SNAPSHOTS = [{}, { tables: "shop.orders", ops: "insert,delete", columns: "note,tenant", where: { tenant: [7, 9] } }];
export const SECRET = `whsec_${Buffer.alloc(24, 1).toString("base64")}`;
