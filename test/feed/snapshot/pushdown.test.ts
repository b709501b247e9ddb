import { beforeAll, expect, test } from "vitest";
import { decodeSnapshotCheckpoint, encodeSnapshotCheckpoint } from "../../../src/feed/snapshot/snapshot-checkpoint.ts";
import { SECRET, mint, useStage } from "../../server/access/stage.ts";
import { changesOf } from "../../support/gateway.ts";
import { subscribe } from "../../support/subscriber.ts";
import { apply, follow } from "./follow.ts";
import { numbers } from "./numbers.ts";

const ROWS = 30_000;
const stage = useStage({ token: "reader", "jwt-secret": SECRET });
const tables = "shop.tasks";
const sorted = (ids: number[]) => ids.toSorted((a, b) => a - b);
const selectIds = async (sql: string, table = "tasks") =>
  (await stage.mysql.sql(`SELECT id FROM ${table} WHERE ${sql} ORDER BY id`)).map(({ id }) => id);

beforeAll(() =>
  stage.run(`CREATE TABLE tasks (id INT PRIMARY KEY, tenant INT, team VARCHAR(9), owner BINARY(2), due DATE, score INT,
      state ENUM('open', 'done'), plain INT, body TEXT, KEY (tenant), KEY (team, score DESC), KEY (owner), KEY (due));
    INSERT INTO tasks SELECT i, i % 300, CONCAT('t', i % 5), UNHEX(LPAD(HEX(i % 99), 4, '0')),
      '2027-01-01' + INTERVAL i * 7 % 300 DAY, NULLIF(i % 11, 0), IF(i % 7, 'open', 'done'), i % 1000, REPEAT('x', 300)
    FROM ${numbers(ROWS)}; ANALYZE TABLE tasks`),
);

/** A whole snapshot as one stream, and what it cost MySQL. Reading the catalogue counts too. */
async function measure(parameters: object) {
  const counters = async () => {
    const rows = await stage.mysql.sql(
      "SHOW GLOBAL STATUS WHERE Variable_name LIKE 'Handler_read%' OR Variable_name = 'Bytes_sent'",
    );
    const [bytes, ...reads] = rows.map(({ Value }) => Number(Value));
    return { bytes, reads: reads.reduce((sum, count) => sum + count) };
  };
  const [earlier, before] = [await counters(), await counters()];
  const costOfCounting = before.reads - earlier.reads;
  const subscriber = subscribe("ws", stage.gateway, { from: "snapshot", token: "reader", tables, ...parameters });
  await subscriber.receives(({ upToDate, code }) => upToDate || code);
  subscriber.close();
  const after = await counters();
  const ids = sorted(subscriber.changes.map(({ key }) => key.id));
  return {
    ids,
    messages: subscriber.messages,
    reads: after.reads - before.reads - costOfCounting,
    bytes: after.bytes - before.bytes,
  };
}

test.each([
  [{ tenant: 7 }, "tenant = 7"],
  [{ tenant: [7, 8, 9] }, "tenant IN (7, 8, 9)"],
  [{ tenant: { $lt: 90 } }, "tenant < 90"],
  [{ id: { $gt: 20_000, $lte: 20_500 } }, "id BETWEEN 20001 AND 20500"],
  [{ team: "t1" }, "team = 't1'"],
  [{ team: "t1", score: null }, "team = 't1' AND score IS NULL"],
  [{ owner: "AAc=" }, "owner = X'0007'"],
  [{ due: { $gte: "2027-03-01", $lt: "2027-04-01" }, state: { $ne: "done" } }, "MONTH(due) = 3 AND state = 'open'"],
])("a snapshot of %j reads at most three rows for each that it sends", async (where, sql) => {
  const [{ ids, reads }, again] = [await measure({ where }), await measure({ where })];
  expect(ids).toEqual(await selectIds(sql));
  // The counters are the whole server's, so the gateway's periodic look at the catalogue may fall into one measurement.
  expect(Math.min(reads, again.reads)).toBeLessThanOrEqual(3 * ids.length);
});

test("an $or over two indexes costs its rows, and no scan", async () => {
  const { ids, reads } = await measure({ where: { $or: [{ tenant: 1 }, { owner: "AAI=" }] } });
  expect(ids).toEqual(await selectIds("tenant = 1 OR owner = X'0002'"));
  // The server counts a row once in its index, and twice more as it fetches it.
  expect(reads).toBeLessThan(4 * ids.length);
});

test("one row, or none, costs no scan", async () => {
  for (const where of [{ id: 1 }, { id: -1 }, { tenant: 1000 }, { tenant: "none" }, { tenant: [] }]) {
    const { reads } = await measure({ where });
    expect(reads).toBeLessThan(300);
  }
});

test("with no index, MySQL still sends little more than the rows that pass", async () => {
  const { ids, bytes } = await measure({ where: { plain: 7 } });
  expect(ids).toEqual(await selectIds("plain = 7"));
  expect(bytes).toBeLessThan((ROWS * 300) / 20);
});

test("only the columns that are needed are read", async () => {
  const { messages, ids, bytes } = await measure({ where: { team: "t1" }, columns: "due" });
  expect(Object.keys(changesOf(messages)[0].after)).toEqual(["id", "due"]);
  expect(bytes).toBeLessThan(ids.length * 100);
});

test("a walk along an index resumes at any message, and converges though rows move across it", async () => {
  const parameters = { tables, where: { team: "t2" }, columns: "score", limit: 1 };
  let pages = 0;
  const { changes, messages } = await follow(stage.gateway, parameters, async () => {
    if (++pages < 9) await stage.run(`UPDATE tasks SET score = NULLIF(id % 13, ${pages}) WHERE id % 97 = ${pages}`);
  });
  const place = ({ checkpoint }) => (decodeSnapshotCheckpoint(checkpoint).stage as any).place.after;
  const places = messages.filter(({ type }) => type === "snapshot").map(place);
  expect(places[0].index).toBe("team");
  expect(places.some((after) => after?.key[0] === null)).toBe(true);
  const copy = apply(changes).map(({ id, score }) => ({ id, score }));
  expect(copy.toSorted((a, b) => a.id - b.id)).toEqual(
    await stage.mysql.sql("SELECT id, score FROM tasks WHERE team = 't2' ORDER BY id"),
  );
});

test("rows are never ordered by a column that the token hides, even for a checkpoint that asks", async () => {
  const token = await mint({ tables: [tables], columns: ["due"], where: { team: "t3" }, snapshot: true });
  const { messages, ids } = await measure({ token });
  expect(changesOf(messages).map(({ key }) => key.id)).toEqual(ids);
  expect(ids).toEqual(await selectIds("team = 't3'"));

  const open = (await stage.gateway.page({ from: "snapshot", tables, where: { team: "t3" }, limit: 1 })).body;
  const position: any = decodeSnapshotCheckpoint(messages.find(({ type }) => type === "snapshot").checkpoint);
  position.stage.place = (decodeSnapshotCheckpoint(open.checkpoint).stage as any).place;
  const { body } = await stage.gateway.request(
    "GET",
    `/v1/changes?from=${encodeSnapshotCheckpoint(position)}&tables=${tables}`,
    { token },
  );
  expect(body.code).toBe("snapshot_invalidated");
});

test.each([
  ["DATETIME", "'2027-01-01' + INTERVAL i SECOND", ["2027-13-45 00:00:00", "--------", "99999999999999999999"]],
  ["TIME", "SEC_TO_TIME(i)", ["00:61:61", "::::::::"]],
  ["DOUBLE", "i", ["1e999"]],
  ["VARCHAR(9) CHARSET utf8mb4", "i", ["\xff\xfe", null]],
])("a hand-edited %s key is checkpoint_invalid", async (type, value, keys) => {
  const table = `edited_${type.slice(0, 4)}`;
  await stage.run(
    `CREATE TABLE ${table} (id ${type} PRIMARY KEY); INSERT INTO ${table} SELECT ${value} FROM ${numbers(600)}`,
  );
  const { body } = await stage.gateway.page({ from: "snapshot", tables: `shop.${table}`, limit: 1 });
  const position: any = decodeSnapshotCheckpoint(body.checkpoint);
  for (const key of keys) {
    position.stage.place.after.key = [key && btoa(key)];
    const edited = await stage.gateway.page({ from: encodeSnapshotCheckpoint(position), tables: `shop.${table}` });
    expect.soft([key, edited.body.code]).toEqual([key, "checkpoint_invalid"]);
  }
});

test("a TIMESTAMP is compared in UTC where virtual columns make the query run in the server's zone", async () => {
  await stage.run(`SET GLOBAL time_zone = '+05:00', SESSION time_zone = '+00:00';
    CREATE TABLE zoned (id INT PRIMARY KEY, at TIMESTAMP NULL, twice INT AS (id * 2), KEY (at));
    INSERT INTO zoned (id, at) SELECT i, '2027-01-01' + INTERVAL i HOUR FROM ${numbers(20)}`);
  const idsOf = async (at) => (await measure({ tables: "shop.zoned", where: { at } })).ids;
  expect(await idsOf({ $gt: "2027-01-01T02:00:00Z", $lte: "2027-01-01T05:00:00+01:00" })).toEqual([3, 4]);
  expect(await idsOf("2027-01-01T07:00:00Z")).toEqual([7]);
  expect(await idsOf({ $ne: "2027-01-01T07:00:00Z" })).toHaveLength(19);
});
