import { changesOf } from "../../support/gateway.ts";
import type { Gateway } from "../../support/gateway.ts";
import type { Mysql } from "../../support/mysql.ts";

/** From 9.6 on the first keeps cascades out of the binary log, and from 8.4 on the second allows a key that is not unique. */
export const UNLOGGED_CASCADES = [
  "--loose-innodb-native-foreign-keys=ON",
  "--loose-restrict-fk-on-non-standard-key=OFF",
];

/** Waits until the gateway has all that the server has and is loading nothing. Gives each table's state, or why it has notices. */
export async function settled(gateway: Gateway, mysql: Mysql, schema?: string) {
  await gateway.caughtUp(mysql);
  const { cascades } = await gateway.reaches((status) => status.cascades.ready);
  const tables = cascades.tables.filter((table) => schema === undefined || table.schema === schema);
  return Object.fromEntries(tables.map(({ table, state, reason }) => [table, reason ?? state]));
}

/** The changes that the SQL gives. */
export async function changesAfter(gateway: Gateway, mysql: Mysql, write: string | (() => Promise<unknown>)) {
  const { checkpoint } = await gateway.caughtUp(mysql);
  await (typeof write === "string" ? mysql.sql(write) : write());
  await gateway.caughtUp(mysql);
  return changesOf((await gateway.drain({ from: checkpoint })).messages);
}

export const CARTS = `
  CREATE TABLE cart (id INT PRIMARY KEY, owner VARCHAR(20) UNIQUE, tenant INT);
  CREATE TABLE line (id INT PRIMARY KEY, cart INT, tenant INT, note TEXT,
    CONSTRAINT own FOREIGN KEY (cart) REFERENCES cart (id) ON DELETE CASCADE ON UPDATE CASCADE)`;

export const FILLED_CARTS = `${CARTS};
  INSERT INTO cart VALUES (1, 'ann', 1), (2, 'bob', 2), (3, 'cy', 3);
  INSERT INTO line VALUES (1, 1, 1, 'a'), (2, 1, 1, 'b'), (3, 2, 2, 'c'), (4, 3, 3, 'd')`;

/** SQL for a table of the numbers from 1, named `n`. */
export const numbers = (count: number) => `(
  WITH RECURSIVE d (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM d WHERE i < 999)
  SELECT high.i * 1000 + low.i + 1 AS n FROM d high, d low WHERE high.i <= ${count} DIV 1000 AND high.i * 1000 + low.i < ${count}) numbers`;
