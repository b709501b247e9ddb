import * as fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { EventType, HEADER } from "../../src/capture/events/event.ts";
import type { BinlogEvent } from "../../src/capture/events/event.ts";
import { Capture } from "../../src/model/capture.ts";
import { Halt } from "../../src/model/halts.ts";
import { parseStatement } from "../../src/mysql/sql/statement.ts";
import { startMysql } from "../support/mysql.ts";
import type { Mysql } from "../support/mysql.ts";
import { newAssembler, newXaDirectory, outline, record } from "./recording.ts";

const WORKLOAD = `
  CREATE TABLE t (id INT PRIMARY KEY, v MEDIUMTEXT); CREATE TABLE \`é\` SELECT 1 AS id; CREATE TABLE x (id INT) ENGINE = MyISAM;
  CREATE TABLE c (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE ON UPDATE CASCADE);
  BEGIN; INSERT INTO t VALUES (1, 'a'); SAVEPOINT s; UPDATE t SET id = 2; COMMIT; INSERT INTO x VALUES (1);
  XA START 'a'; DELETE FROM t; XA END 'a'; XA PREPARE 'a'; XA COMMIT 'a';
  SET binlog_format = STATEMENT; UPDATE x AS a JOIN (\`é\`) USING (id) SET a.id = RAND(); SET binlog_format = ROW;
  /*!50001 ALTER TABLE x */ COMMENT 'a''b', RENAME x2; RENAME TABLE x2 TO x; DROP TABLE x;
  SET binlog_transaction_compression = ON; INSERT INTO t VALUES (3, REPEAT('tide ', 40000)), (4, UUID());
  SET binlog_transaction_compression = OFF`;

let mysql: Mysql;
let home: string;
let transactions: BinlogEvent[][];
let count: bigint;
beforeAll(async () => {
  mysql = await startMysql();
  home = await mysql.newDatabase();
  ({ transactions, count } = await record(mysql, WORKLOAD));
});
afterAll(() => mysql.destroy());

function edited(event: BinlogEvent, edit: (bytes: Buffer) => Uint8Array): BinlogEvent {
  const bytes = Buffer.from(edit(Buffer.from(event.bytes.subarray(event.start, event.end))));
  return { type: bytes[HEADER.TYPE], bytes, start: 0, end: bytes.length };
}

const retyped = (event: BinlogEvent, type: number, flags = 0) =>
  edited(event, (bytes) => bytes.with(HEADER.TYPE, type).with(HEADER.FLAGS, flags));

test("mutated events give changes or a halt, and nothing else", async () => {
  const answers = new Map();
  const query = (sql: string) => answers.get(sql) ?? answers.set(sql, mysql.sql(sql)).get(sql);
  const options = { query, capture: new Capture({ exclude: ["*.x*"] }), xaDirectory: newXaDirectory(mysql) };
  const outcomes = new Set();
  const mutation = fc.tuple(fc.nat(), fc.nat(), fc.nat(5), fc.nat(), fc.nat(255));
  for (const [which, where, kind, offset, byte] of fc.sample(fc.noBias(mutation), { seed: 4, numRuns: 4000 })) {
    const index = which % transactions.length;
    const events = [...transactions[index]];
    const at = where % events.length;
    const inBody = (bytes: Buffer) => HEADER.LENGTH + (offset % (bytes.length - HEADER.LENGTH));
    if (kind === 0) events.splice(at, 1);
    else if (kind === 1) events.splice(at, 0, transactions.flat().at(offset % transactions.flat().length));
    else if (kind === 2) events[at] = retyped(events[at], byte % 45);
    else if (kind === 3) events[at] = edited(events[at], (bytes) => bytes.subarray(0, inBody(bytes)));
    else events[at] = edited(events[at], (bytes) => bytes.with(inBody(bytes), byte));

    const { feed } = newAssembler(mysql, count, options);
    const error = await feed(events, ...transactions.slice(index + 1, index + 2)).catch((thrown) => thrown);
    if (error !== undefined && !(error instanceof Halt)) throw error;
    outcomes.add(error?.reason);
  }
  expect([...outcomes]).toEqual(expect.arrayContaining([undefined, "unsupported_event", "statement_logged"]));
});

test("a compressed transaction reads the same in any chunks, and never commits if cut short", async () => {
  const [payload] = transactions.at(-1);
  expect(payload.type).toBe(EventType.TRANSACTION_PAYLOAD);
  const body = payload.bytes.subarray(payload.start + HEADER.LENGTH, payload.end);
  for (let cut = 32; cut < body.length; cut += 5) {
    const whole = newAssembler(mysql, count);
    await whole.feed([{ ...payload, spilled: [body.subarray(0, cut), body.subarray(cut)] }]);
    expect(outline(whole.committed()[0], home)).toEqual(["insert t 3", "insert t 4"]);

    const short = newAssembler(mysql, count);
    await expect(short.feed([{ ...payload, spilled: [body.subarray(0, cut)] }])).rejects.toThrow(Halt);
    expect(short.committed()).toEqual([]);
  }
});

test("an unknown event halts unless it is marked ignorable, and an incident is a gap", async () => {
  const [begin, ...rest] = transactions.find((events) => events.at(-1).type === EventType.XID);
  const feedWith = (event: BinlogEvent) => newAssembler(mysql, count).feed([begin, event, ...rest]);
  await feedWith(retyped(begin, 200, 0x80));
  await expect(feedWith(retyped(begin, 200))).rejects.toMatchObject({ reason: "unsupported_event" });
  await expect(feedWith(retyped(begin, EventType.INCIDENT))).rejects.toMatchObject({ reason: "data_gap" });
});

test("a logged rollback halts only if it may have undone captured rows", async () => {
  const events = transactions.find((some) => some.some(({ type }) => type === EventType.UPDATE_ROWS));
  const [begin, map, insert, savepoint, ...rest] = events;
  const saying = (sql: string) => edited(begin, (bytes) => Buffer.concat([bytes.subarray(0, -5), Buffer.from(sql)]));
  const feed = (...some: BinlogEvent[]) => newAssembler(mysql, count).feed([begin, ...some]);
  const halt = { reason: "unsupported_event" };
  await feed(saying("ROLLBACK"));
  await feed(map, insert, savepoint, saying("ROLLBACK TO `S`"), ...rest);
  await expect(feed(map, insert, saying("ROLLBACK"))).rejects.toMatchObject(halt);
  await expect(feed(savepoint, map, insert, saying("ROLLBACK TO `s`"))).rejects.toMatchObject(halt);
  await expect(feed(saying("MERGE INTO t"))).rejects.toMatchObject(halt);
});

test("any text is understood or halts", () => {
  const words = `CREATE ALTER DROP RENAME TABLE INDEX UPDATE DELETE FROM USING SET JOIN FOR TO ON WITH XA START IF
    LOAD SELECT a b.c ( ) , . * ' " \` \\ /* /*!50001 */ -- # { = ;`.split(/\s+/);
  const context = { schema: "s", ansiQuotes: false, backslashEscapes: true, serverVersion: 80_402 };
  const parse = (pieces: string[]) => {
    try {
      return typeof parseStatement(pieces.join(" "), context as any).kind === "string";
    } catch (error) {
      return error instanceof Halt;
    }
  };
  fc.assert(fc.property(fc.array(fc.constantFrom(...words), { maxLength: 12 }), parse), { seed: 4, numRuns: 20_000 });
});
