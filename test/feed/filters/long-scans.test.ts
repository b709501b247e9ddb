import { afterEach, expect, test, vi } from "vitest";
import { readPage } from "../../../src/feed/delivery/page.ts";
import { Shares } from "../../../src/feed/shares/shares.ts";

afterEach(() => void vi.useRealTimers());

/** A subscription whose reads take a second each and find nothing. Its checkpoint moves from the given read on. */
function slowScan(movesAt: number): any {
  vi.useFakeTimers({ toFake: ["Date"] });
  const reader = { checkpoint: "0", address: 0, atTip: false, converged: true };
  async function read() {
    vi.setSystemTime(Date.now() + 1000);
    if (++reader.address >= movesAt) reader.checkpoint = String(reader.address);
    return [];
  }
  return { reader, share: new Shares({} as any).of(undefined), logEnd: 100, read, haltedMessage() {}, close() {} };
}

test.each([
  ["answers after a few seconds", 1, "3"],
  ["goes on until its checkpoint has moved", 10, "10"],
])("a page that finds nothing %s", async (_what, movesAt, checkpoint) => {
  const page = await readPage(slowScan(movesAt), { limit: 10, maxBytes: 1000, waitMs: 0 });
  expect(page).toMatchObject({ messages: [], checkpoint });
});
