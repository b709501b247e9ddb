import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openSyntheticLog } from "../support/synthetic-log.ts";

test("a backlog goes through the same memory again, except where a reader has been given it", async () => {
  const directory = mkdtempSync(join(tmpdir(), "tailrace-log-"));
  const synthetic = await openSyntheticLog(directory, 64 << 20);
  onTestFinished(() => synthetic.writer.close().then(() => rmSync(directory, { recursive: true })));
  const { log } = synthetic.writer;
  const [buffers, given] = [new Set(), []];
  for (let i = 0; i < 100; i++) {
    const address = log.end;
    synthetic.commit(1, 500_000);
    await synthetic.flush();
    buffers.add(log.cache.glanceAt(address).bytes.buffer);
    if (i % 10 > 0) continue;
    const span = await log.read(address);
    given.push({ span, copy: Buffer.from(span.bytes) });
  }

  expect(buffers.size).toBeLessThan(40);
  expect(given.map(({ span, copy }) => span.bytes.equals(copy))).toEqual(Array(10).fill(true));
});
