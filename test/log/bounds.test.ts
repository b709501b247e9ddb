import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { GtidSet } from "../../src/gtid/gtid-set.ts";
import { TransactionWriter } from "../../src/log/transaction-writer.ts";
import { Capture } from "../../src/vocabulary/capture.ts";
import { ORIGIN, openSyntheticLog } from "../support/synthetic-log.ts";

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
    transactions.begin({ gtid: { origin: ORIGIN, number }, originalTime: 1.8e15, immediateTime: 1.8e15 });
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
  expect(String(writer.log.tip!.gtidSet)).toBe(`${ORIGIN}:1-20`);
});
