import { afterAll, expect, test } from "vitest";
import { changesOf, startGateway } from "../../support/gateway.ts";
import { startMysql } from "../../support/mysql.ts";
import { expectSameRows, follow } from "./follow.ts";
import { numbers } from "./numbers.ts";

const mysql = await startMysql(["--sql-mode="]);
// One hour ahead of UTC, and two from 28 March to 31 October 2027, each time from 01:00 UTC.
await mysql.sql(`INSERT INTO mysql.time_zone VALUES (1, 'N'); INSERT INTO mysql.time_zone_name VALUES ('Test/Summer', 1);
  INSERT INTO mysql.time_zone_transition_type VALUES (1, 0, 3600, 0, 'W'), (1, 1, 7200, 1, 'S');
  INSERT INTO mysql.time_zone_transition VALUES (1, 1806195600, 1), (1, 1824944400, 0)`);
const gateway = await startGateway(mysql);
afterAll(() => Promise.all([gateway.destroy(), mysql.destroy()]));

/** The snapshot of a table, which must have each row once and as the stream has it. */
async function snapshotOf(statements: string, limit = 1000) {
  const tables = `${await mysql.newDatabase()}.t`;
  const { checkpoint } = await gateway.caughtUp(mysql);
  await mysql.sql(statements);
  await gateway.caughtUp(mysql);
  const snapshot = await follow(gateway, { tables, limit });
  const streamed = changesOf((await gateway.drain({ tables, from: checkpoint })).messages);
  expect(snapshot.last).toMatchObject({ type: "snapshot" });
  expectSameRows(
    snapshot.changes,
    streamed.filter(({ op }) => op === "insert"),
  );
  return snapshot.changes.map(({ after }) => after);
}

test.each([
  ["+08:00", "2027-02-28T23:00:00.25Z"],
  ["-11:30", "2027-03-01T18:30:00.25Z"],
])("a virtual column is computed in the server's zone, %s, and a TIMESTAMP stays in UTC", async (zone, at) => {
  const rows = await snapshotOf(`SET GLOBAL time_zone = '${zone}', SESSION time_zone = '${zone}';
    CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP(2) NULL, day DATE AS (DATE(at)));
    INSERT INTO t (id, at) VALUES (1, '2027-03-01 07:00:00.25'), (2, NULL), (3, 0)`);
  expect(rows[0]).toEqual({ id: 1, at, day: "2027-03-01" });
});

test.each(["at, id", "at DESC, id", "id, at"])(
  "a key of (%s) is walked through both changes of the clocks",
  async (key) => {
    const around = (seconds: number) =>
      `SELECT i % 2, FROM_UNIXTIME(${seconds} + (i DIV 2 - 500) * 10.5) FROM ${numbers(2000)}`;
    const rows = await snapshotOf(
      `SET GLOBAL time_zone = 'Test/Summer', SESSION time_zone = '+00:00';
    CREATE TABLE moments (id INT, at TIMESTAMP(1)); INSERT INTO moments ${around(1806195600)} UNION ALL ${around(1824944400)};
    INSERT INTO moments VALUES (0, 0), (1, 0), (0, '1970-01-01 00:00:01'), (0, '2038-01-19 03:14:07');
    SET time_zone = 'Test/Summer';
    CREATE TABLE t (id INT, at TIMESTAMP(1), hour INT AS (HOUR(at)), PRIMARY KEY (${key}));
    INSERT INTO t (id, at) SELECT * FROM moments`,
      1,
    );
    expect(rows).toHaveLength(4004);
  },
);

test("rows that the server must sort are read whatever their size", async () => {
  const rows = await snapshotOf(`CREATE TABLE t (url VARCHAR(99), id INT, body JSON, PRIMARY KEY (url(20), id))
      PARTITION BY HASH (id) PARTITIONS 2;
    INSERT INTO t SELECT SHA2(i, 256), i, JSON_ARRAY(REPEAT('x', IF(i = 7, 5000000, 400000))) FROM ${numbers(20)}`);
  expect(rows).toHaveLength(20);
});

test("an error that would come again is not marked retryable", async () => {
  const tables = `${await mysql.newDatabase()}.t`;
  await mysql.sql("CREATE TABLE t (id INT PRIMARY KEY); ALTER TABLE t DISCARD TABLESPACE");
  const { last } = await follow(gateway, { tables });
  expect(last).toMatchObject({ retryable: false, message: expect.stringContaining("1814") });
});
