import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { LogWriter } from "../../src/log/log-writer.ts";
import { enforceRetention } from "../../src/log/retention.ts";
import { seek } from "../../src/log/seek.ts";
import { openSyntheticLog } from "../support/synthetic-log.ts";

const SEGMENT_BYTES = 16_000;
const name = { schema: "s", table: "t" };

const record = (columns: string[], former: string[] = [], table = "t") => ({
  ...name,
  table,
  shape: { key: null, columns: columns.map((column) => ({ name: column, type: "int", nullable: true })) },
  former,
});

async function open(directory = mkdtempSync(join(tmpdir(), "tailrace-log-"))) {
  const synthetic = await openSyntheticLog(directory, SEGMENT_BYTES);
  onTestFinished(() => synthetic.writer.close().then(() => rmSync(directory, { recursive: true, force: true })));
  const fill = async (segments: number) => {
    for (let i = 0; i < segments; i++) {
      synthetic.commit(1, SEGMENT_BYTES);
      await synthetic.flush();
    }
  };
  return { ...synthetic, directory, fill, log: synthetic.writer.log };
}

test("a table's shapes and lost columns outlive retention and a crash, each at its own addresses", async () => {
  const { transactions, writer, log, directory, fill } = await open();
  transactions.recordTables([record(["a", "b", "c"])]);
  await fill(2);
  transactions.recordTables([record(["a", "b"], ["c"])]);
  await fill(5);
  await enforceRetention(writer, { ageMs: 1e9, bytes: 3 * SEGMENT_BYTES }, Infinity, Date.now());
  const before = log.end;
  transactions.recordTables([record(["a"], ["c", "b"])]);
  await fill(2);
  const last = log.end;
  transactions.recordTables([record(["a", "c"], ["b"])]);
  await fill(1);

  const { tables, segments, end } = (await open(directory)).log;
  const { base } = segments[0];
  expect([base, before, last, end].map((address) => tables.lostAt(name, address))).toEqual([
    ["c"],
    ["c"],
    ["c", "b"],
    ["b"],
  ]);
  expect(tables.at(name, base)!.columns).toHaveLength(2);
  expect([tables.changedBetween(base, before), tables.changedBetween(before, last)]).toEqual([false, true]);
  expect(tables.between(0, Infinity), "what retention has removed is folded into one").toHaveLength(3);
});

test("the records of a transaction that never commits never hold", async () => {
  const { transactions, writer, log, directory, begin, flush } = await open();
  begin(1);
  transactions.recordTables([record(["a"])]);
  await flush();
  expect(log.tables.allAt(Infinity)).toEqual([]);
  expect((await open(directory)).log.tables.allAt(Infinity)).toEqual([]);
  await writer.rollBack();
  expect(log.tables.allAt(Infinity)).toEqual([]);
});

test("segments do not grow with the number of tables", async () => {
  const { transactions, log, fill } = await open();
  transactions.recordTables(Array.from({ length: 10_000 }, (_, i) => record(["a"], [], `t${i}`)));
  await fill(4);
  for (const { base, end } of log.segments.slice(1)) expect(end - base).toBeLessThan(2 * SEGMENT_BYTES);
  expect(log.tables.allAt(log.end)).toHaveLength(10_000);
});

test("damage to the file of records halts, until its loss is accepted", async () => {
  const { transactions, writer, directory, fill } = await open();
  transactions.recordTables([record(["a"])]);
  await fill(3);
  await writer.close();
  const path = join(directory, "tables");
  writeFileSync(path, readFileSync(path, "latin1").replace('"a"', '"b"'), "latin1");

  const reopened = new LogWriter(directory, SEGMENT_BYTES);
  const damage = { reason: "log_corrupt", details: { segment: "tables" } };
  await expect(reopened.recover()).rejects.toMatchObject(damage);
  await expect(reopened.repair("tables", false)).rejects.toMatchObject(damage);
  await reopened.repair("tables", true);
  expect(reopened.log.segments).toHaveLength(writer.log.segments.length);
  await reopened.close();
});

test("a part's checkpoint resumes only where the same changes were derived before it", async () => {
  /** Two parts from the binary log, then parts whose last change is derived, if one is given. */
  async function resolvedAs(derived?: string) {
    const { transactions, log, begin, flush } = await open();
    begin(0);
    for (let i = 0; i < 5; i++) {
      transactions.beginChange();
      if (i === 2 && derived) transactions.markDerived();
      transactions.out.text(`{"op":"delete","note":"${(i === 2 && derived ? derived : "x").repeat(1 << 20)}"}`);
    }
    transactions.commit();
    await flush();
    const checkpoints: string[] = [];
    for (let address = log.segments[0].first; address < log.end;) {
      const span = await log.read(address);
      checkpoints.push(...span.entries.map((entry) => span.checkpoint(entry)));
      address = span.end;
    }
    return { log, checkpoints };
  }
  const [notice, rows, sameRows, otherRows] = await Promise.all([undefined, "a", "a", "b"].map(resolvedAs));
  const resumes = (from, on) =>
    Promise.all(
      from.checkpoints.map((checkpoint) =>
        seek(on.log, checkpoint).then(
          () => "yes",
          ({ code }) => code,
        ),
      ),
    );

  expect(await resumes(rows, sameRows)).toEqual(Array(5).fill("yes"));
  for (const [from, on] of [
    [rows, notice],
    [notice, rows],
    [rows, otherRows],
  ]) {
    expect(await resumes(from, on)).toEqual(["yes", "yes", "checkpoint_unknown", "checkpoint_unknown", "yes"]);
  }
});
