import { EventEmitter } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, onTestFinished, test } from "vitest";
import { TransactionWriter } from "../../src/capture/transactions/transaction-writer.ts";
import { Feed } from "../../src/feed/feed.ts";
import { Filter } from "../../src/feed/filters/filter.ts";
import { Capture } from "../../src/model/capture.ts";
import { GtidSet } from "../../src/model/gtid/gtid-set.ts";
import { SERIES, openSyntheticLog } from "../support/synthetic-log.ts";

async function openLog(segmentBytes: number) {
  const directory = mkdtempSync(join(tmpdir(), "tailrace-log-"));
  const synthetic = await openSyntheticLog(directory, segmentBytes);
  onTestFinished(() => synthetic.writer.close().then(() => rmSync(directory, { recursive: true })));
  return synthetic;
}

test("segments are closed although every write ends within a transaction", async () => {
  const { writer } = await openLog(4 << 20);
  const blocks: Buffer[] = [];
  const transactions = new TransactionWriter(new GtidSet(), new Capture().digest, (block) => blocks.push(block));
  const append = () => Promise.all(blocks.splice(0).map((block) => writer.append(block)));
  for (let number = 1n; number <= 20n; number++) {
    transactions.begin({ gtid: { series: SERIES, number }, originalTime: 1.8e15, immediateTime: 1.8e15 });
    for (let change = 0; change < 2; change++) {
      transactions.beginChange();
      transactions.out.text(JSON.stringify({ note: "n".repeat(change === 0 ? 1 << 20 : 1) }));
    }
    // The end of the transaction before, and the first part of this one.
    await append();
    transactions.commit();
  }
  transactions.flush();
  await append();
  expect(Math.max(...writer.log.segments.map(({ base, end }) => end - base))).toBeLessThan(7 << 20);
  await writer.recover();
  expect(String(writer.log.tip!.gtidSet)).toBe(`${SERIES}:1-20`);
});

test("shared batches do not pile up the text of a long filter", async () => {
  setFlagsFromString("--expose-gc");
  const heapUsed = () => (runInNewContext("gc")(), process.memoryUsage().heapUsed);
  const synthetic = await openLog(64 << 20);
  const feed = new Feed({ log: synthetic.writer.log, health: new EventEmitter() } as any);
  const where = { note: Array.from({ length: 100 }, (_, i) => String(i).repeat(1000)) };
  const before = heapUsed();
  for (let page = 0; page < 300; page++) {
    const cursor = await feed.openCursor("now", new Filter({ where }));
    synthetic.commit(1);
    await synthetic.flush();
    await cursor.read();
    cursor.close();
  }
  expect(heapUsed() - before).toBeLessThan(16 << 20);
});
