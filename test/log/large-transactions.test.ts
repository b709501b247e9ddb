import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { TransactionWriter } from "../../src/capture/transactions/transaction-writer.ts";
import { LargeTransactions } from "../../src/log/large-transactions.ts";
import { enforceRetention, segmentBytesFor } from "../../src/log/retention.ts";
import { seek } from "../../src/log/seek.ts";
import { Capture } from "../../src/model/capture.ts";
import { GtidSet } from "../../src/model/gtid/gtid-set.ts";
import { SERIES, openSyntheticLog } from "../support/synthetic-log.ts";

const LIMIT = { ageMs: 1e9, bytes: 200_000 };
const MINUTE = 60_000;

async function openLog() {
  const directory = mkdtempSync(join(tmpdir(), "tailrace-log-"));
  const { writer } = await openSyntheticLog(directory, segmentBytesFor(LIMIT));
  onTestFinished(() => writer.close().then(() => rmSync(directory, { recursive: true })));
  const { log } = writer;
  const large = new LargeTransactions(log, LIMIT.bytes);
  const transactions = new TransactionWriter(new GtidSet(), new Capture().digest, (block) => void writer.append(block));
  return {
    log,
    /** Commits a transaction of each size, all in one write. Gives the checkpoint before them. */
    commit: async (...sizes) => {
      const before = log.tip!.checkpoint;
      for (const size of sizes) {
        const gtid = { series: SERIES, number: transactions.count + 1n };
        transactions.begin({ gtid, originalTime: 1.8e15, immediateTime: 1.8e15 });
        transactions.beginChange();
        transactions.out.text(JSON.stringify({ note: "n".repeat(size) }));
        transactions.commit();
      }
      transactions.flush();
      await writer.drain();
      return before;
    },
    trim: async (later = 0, slowest = Infinity) => {
      const now = Date.now() + 1 + later;
      await enforceRetention(writer, LIMIT, Infinity, now, () => large.spared(now, () => slowest));
      return log.bytes;
    },
  };
}

test("a transaction larger than the limit stays for a while, and for longer while it is being read", async () => {
  const { log, commit, trim } = await openLog();
  const before = await commit(1_000_000);
  await commit(10);
  await trim();
  await expect(seek(log, before)).resolves.toBeDefined();
  expect(await trim(MINUTE, 0)).toBeGreaterThan(1_000_000);
  expect(await trim(MINUTE)).toBeLessThan(LIMIT.bytes);
  await expect(seek(log, before)).rejects.toMatchObject({ code: "checkpoint_expired" });
});

test("it goes in the end, although nothing follows it and its reader is stuck", async () => {
  const { commit, trim } = await openLog();
  await commit(1_000_000);
  await trim();
  expect(await trim(10 * MINUTE, 0)).toBeLessThan(LIMIT.bytes);
});

test("a run of them cannot fill the disk, and a burst of small ones is not spared", async () => {
  const { commit, trim } = await openLog();
  for (let i = 0; i < 8; i++) await commit(1_000_000);
  expect(await trim()).toBeLessThan(3_000_000 + LIMIT.bytes);
  await commit(...Array(24).fill(10_000));
  await expect.poll(() => trim()).toBeLessThan(LIMIT.bytes);
});
