import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { startMysql } from "../../support/mysql.ts";
import type { Mysql } from "../../support/mysql.ts";
import { assemble, newAssembler, newXaDirectory, outline, record } from "../recording.ts";

let mysql: Mysql;
let home: string;
let xaDirectory: string;
beforeAll(async () => {
  mysql = await startMysql();
});
beforeEach(async () => {
  home = await mysql.newDatabase();
  await mysql.sql("CREATE TABLE t (id INT PRIMARY KEY, body LONGTEXT)");
  xaDirectory = newXaDirectory(mysql);
});
afterAll(() => mysql.destroy());

const prepare = (xid: string, id: number, size = 1) =>
  `XA START ${xid}; INSERT INTO t VALUES (${id}, REPEAT('x', ${size})); XA END ${xid}; XA PREPARE ${xid}`;

test("whenever the log flushes and wherever a crash cuts it, each committed row is delivered once", async () => {
  const { transactions, count } = await record(
    mysql,
    [
      prepare("'a'", 1),
      prepare("'a', 'branch', 7", 2, 1_100_000),
      "XA COMMIT 'a'",
      prepare("'a'", 3),
      "INSERT INTO t VALUES (4, '')",
      "XA ROLLBACK 'a'",
      prepare("'a'", 5),
      "XA COMMIT 'a', 'branch', 7",
      "XA COMMIT 'a'",
    ].join(";"),
  );
  const step = fc.constantFrom("read", "read", "read", "flush", "sync", "crash");
  const run = async (steps: [string, number][]) => {
    rmSync(xaDirectory, { recursive: true });
    const log: any[][] = [];
    /** How many transactions the log would hold, for each block that might be its last. */
    let ends = [0];
    let gateway = newAssembler(mysql, count, { xaDirectory });
    const act = async (name: string, choice = 0) => {
      if (name === "read" && log.length < transactions.length) {
        await gateway.feed(transactions[log.length]);
        log.push(outline(gateway.committed().at(-1), home));
      } else if (name === "flush") {
        gateway.assembler.beforeFlush();
        ends.push(log.length);
      } else if (name === "sync") {
        ends = ends.slice(choice % ends.length);
        gateway.assembler.onDurable(count + BigInt(ends[0]));
      } else if (name === "crash") {
        log.length = ends[choice % ends.length];
        ends = [log.length];
        gateway = newAssembler(mysql, count + BigInt(log.length), { xaDirectory });
      }
    };
    for (const [name, choice] of steps) await act(name, choice);
    while (log.length < transactions.length) await act("read");
    await act("flush");
    await act("sync", ends.length - 1);
    expect(log).toEqual([[], [], ["insert t 1"], [], ["insert t 4"], [], [], ["insert t 2"], ["insert t 5"]]);
    expect(readdirSync(xaDirectory)).toEqual([]);
  };
  const steps = fc.array(fc.tuple(step, fc.nat(9)), { minLength: 10, maxLength: 40, size: "max" });
  await fc.assert(fc.asyncProperty(steps, run), { seed: 4, numRuns: 60 });
});

test("a flush in the middle of a commit leaves the prepare safe", async () => {
  const { transactions, count } = await record(mysql, `${prepare("'a'", 1)}; XA COMMIT 'a'`);
  const first = newAssembler(mysql, count, { xaDirectory });
  first.sink.beginChange = () => first.assembler.beforeFlush();
  await first.feed(...transactions);
  const second = newAssembler(mysql, count + 1n, { xaDirectory });
  await second.feed(transactions[1]);
  expect(outline(second.committed().flat(), home)).toEqual(["insert t 1"]);
});

test("one that settles before the next flush never touches the disk", async () => {
  const { transactions, count } = await record(mysql, `${prepare("'a'", 1)}; XA COMMIT 'a'`);
  const { feed, assembler } = newAssembler(mysql, count, { xaDirectory });
  await feed(...transactions);
  assembler.beforeFlush();
  expect(readdirSync(xaDirectory)).toEqual([]);
});

test("a commit whose prepare was never seen is a gap, and such a rollback is not", async () => {
  await mysql.sql(`${prepare("'a'", 1)}; ${prepare("'b'", 2)}`);
  expect(await assemble(mysql, "XA ROLLBACK 'a'")).toEqual([]);
  await expect(assemble(mysql, "XA COMMIT 'b'")).rejects.toMatchObject({ reason: "data_gap" });
});

test.each([
  ["XA START 'a'; XA END 'a'; XA PREPARE 'a'; XA COMMIT 'a'", []],
  ["XA START 'a'; SELECT * FROM t; XA END 'a'; XA PREPARE 'a'; XA COMMIT 'a'", []],
  [`${prepare("0x00ff27, '', 0", 1)}; XA COMMIT 0x00ff27, '', 0`, ["insert t 1"]],
  ["XA START ''; INSERT INTO t VALUES (1, REPEAT('x', 3000000)); XA END ''; XA COMMIT '' ONE PHASE", ["insert t 1"]],
  [
    `XA START 'a'; INSERT INTO t VALUES (1, ''); SAVEPOINT s; INSERT INTO t VALUES (2, ''); ROLLBACK TO s; XA END 'a';
     XA PREPARE 'a'; XA COMMIT 'a'`,
    ["insert t 1"],
  ],
  [
    `CREATE TABLE m (id INT PRIMARY KEY) ENGINE = MyISAM; XA START 'a'; INSERT INTO m VALUES (1); XA END 'a';
     XA PREPARE 'a'; XA COMMIT 'a'`,
    ["create m", "insert m 1"],
  ],
  [
    `SET binlog_transaction_compression = ON; ${prepare("'a'", 1, 3_000_000)}; XA COMMIT 'a';
     SET binlog_transaction_compression = OFF`,
    ["insert t 1"],
  ],
])("%s", async (write, expected) => {
  expect(outline(await assemble(mysql, write, { xaDirectory }), home)).toEqual(expected);
  expect(readdirSync(xaDirectory).filter(() => write.includes("ONE PHASE"))).toEqual([]);
});

test("damage anywhere in a file halts the commit", async () => {
  const { transactions, count } = await record(mysql, `${prepare("'a'", 1)}; XA COMMIT 'a'`);
  const { feed, assembler } = newAssembler(mysql, count, { xaDirectory });
  await feed(transactions[0]);
  assembler.beforeFlush();
  const [name] = readdirSync(xaDirectory);
  const whole = readFileSync(join(xaDirectory, name));
  for (let at = 0; at < whole.length; at += 3) {
    for (const damaged of [whole.subarray(0, at), whole.with(at, whole[at] ^ 1)]) {
      writeFileSync(join(xaDirectory, name), damaged);
      const committing = newAssembler(mysql, count + 1n, { xaDirectory }).feed(transactions[1]);
      await expect(committing).rejects.toMatchObject({ reason: "log_corrupt" });
    }
  }
});

test("a directory that cannot be written halts before the prepare reaches the log", async () => {
  const { transactions, count } = await record(mysql, `${prepare("'a'", 1)}; XA COMMIT 'a'`);
  const { feed, assembler } = newAssembler(mysql, count, { xaDirectory });
  await feed(transactions[0]);
  rmSync(xaDirectory, { recursive: true });
  expect(() => assembler.beforeFlush()).toThrow(expect.objectContaining({ reason: "storage_failed" }));
});
