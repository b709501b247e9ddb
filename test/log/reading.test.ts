import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { enforceRetention } from "../../src/log/retention.ts";
import { gtidSetAt, seek } from "../../src/log/seek.ts";
import { Capture } from "../../src/model/capture.ts";
import { decodeCheckpoint, encodeCheckpoint } from "../../src/model/checkpoint.ts";
import { SERIES, openSyntheticLog } from "../support/synthetic-log.ts";

/** About 5 KB a transaction. Gives the checkpoint after each hundred. */
async function logOf(hundreds: number) {
  const directory = mkdtempSync(join(tmpdir(), "tailrace-log-"));
  const synthetic = await openSyntheticLog(directory, 64 << 20);
  onTestFinished(() => synthetic.writer.close().then(() => rmSync(directory, { recursive: true })));
  const checkpoints: string[] = [];
  while (checkpoints.length < hundreds) {
    for (let i = 0; i < 100; i++) synthetic.commit(10, 400);
    checkpoints.push(await synthetic.flush());
  }
  return { writer: synthetic.writer, log: synthetic.writer.log, checkpoints };
}

test("a crowd that waits for one span finds many in the cache, and a lone reader only its own", async () => {
  const { log } = await logOf(60);
  const cachedAfter = async (readers: number) => {
    log.cache.clear();
    log.readers = readers;
    await Promise.all(Array.from({ length: readers }, () => log.stride(log.segments[0].first)));
    return log.cache.size;
  };
  expect(await cachedAfter(1)).toBe(1);
  expect(await cachedAfter(1000)).toBeGreaterThan(12);
});

test("a stride from before a repair is not given to a reader from after it", async () => {
  const { log } = await logOf(60);
  const { first } = log.segments[0];
  log.cache.clear();
  const crowd = Promise.allSettled(Array.from({ length: 1000 }, () => log.stride(first)));
  while (log.peek(first) === undefined) await setImmediate();
  const stale = log.peek(first);
  log.adopt({ segments: log.segments, tip: log.tip, tables: log.tables });
  expect((await log.stride(first).catch(() => undefined)) === stale).toBe(false);
  await crowd;
});

test("a seek that starts from the cache leaves no stretch of its segment without marks", async () => {
  const { log, checkpoints } = await logOf(20);
  const [segment] = log.segments;
  // As for an older segment after a restart.
  segment.marks.length = 1;
  await seek(log, checkpoints.at(-2)!);
  log.cache.clear();
  await seek(log, checkpoints[10]);
  log.cache.clear();
  await seek(log, checkpoints[10]);
  expect(log.cache.size, "the spans that it had to read").toBeLessThanOrEqual(2);
});

test("a checkpoint is found at the same message whatever the cache holds", async () => {
  const { log, checkpoints } = await logOf(10);
  for (const checkpoint of checkpoints.slice(0, -1)) {
    for (const readAheadBytes of [0, log.bytes]) {
      log.cache.clear();
      await log.readAhead(0, readAheadBytes);
      const { address, messages } = await seek(log, checkpoint);
      const span = await log.read(address);
      expect(span.checkpoint(span.entries[messages - 1])).toBe(checkpoint);
    }
  }
});

test("a checkpoint from just before a change of capture keeps its GTID set once its segment has gone", async () => {
  const { writer, log, checkpoints } = await logOf(1);
  const capture = new Capture({ include: ["s.t"], exclude: [] });
  const checkpoint = encodeCheckpoint({ ...decodeCheckpoint(checkpoints[0]), capture: capture.digest });
  await writer.begin({ checkpoint, gtidSet: String(log.tip!.gtidSet), capture: capture.spec, historyChanged: false });
  await enforceRetention(writer, { ageMs: 1e9, bytes: 1 }, Infinity, Date.now());
  expect(log.segments).toHaveLength(1);
  expect(String(await gtidSetAt(log, checkpoints[0]))).toBe(`${SERIES}:1-100`);
});
