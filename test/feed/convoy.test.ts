import { EventEmitter } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { Feed } from "../../src/feed/feed.ts";
import { Filter } from "../../src/feed/filters/filter.ts";
import { TableFilter } from "../../src/feed/filters/table-filter.ts";
import { checkpointOf } from "../../src/model/layout/outgoing.ts";
import { openSyntheticLog } from "../support/synthetic-log.ts";

afterEach(() => void vi.restoreAllMocks());

/** Transactions of these sizes, in several segments. Each has rows with ids from 0, and the largest has many parts. */
const SIZES = [300, 1, 1, 5, 9000, 40, 1, 300, 2, 2000, 150, 3000, 1];

async function openFeed(sizes = SIZES, noteLength = 300) {
  const directory = mkdtempSync(join(tmpdir(), "tailrace-log-"));
  const synthetic = await openSyntheticLog(directory, 1 << 20);
  onTestFinished(() => synthetic.writer.close().then(() => rmSync(directory, { recursive: true })));
  const checkpoints = [synthetic.writer.log.tip!.checkpoint];
  for (const size of sizes) {
    synthetic.commit(size, noteLength);
    checkpoints.push(await synthetic.flush());
  }
  synthetic.writer.log.cache.clear();
  return { feed: new Feed({ log: synthetic.writer.log, health: new EventEmitter() } as any), checkpoints };
}

async function readToEnd(cursor) {
  const messages = [];
  let reads = 0;
  for (; !cursor.atTip; reads++) {
    for (const { bytes, start, end } of await cursor.read())
      messages.push(JSON.parse(bytes.toString("utf8", start, end)));
  }
  const transactions = [[]];
  for (const { changes, more } of messages) {
    transactions.at(-1).push(...changes.map(({ key }) => key.id));
    if (!more) transactions.push([]);
  }
  return { messages, transactions: transactions.slice(0, -1), checkpoint: cursor.checkpoint, reads };
}

const expected = (first: number, passes: (id: number) => boolean) =>
  SIZES.slice(first)
    .map((size) => Array.from({ length: size }, (_, id) => id).filter(passes))
    .filter((ids) => ids.length > 0);

test("tenants who are behind, each from a place of its own, get just what they would alone, in few reads", async () => {
  const { feed, checkpoints } = await openFeed();
  const tenants = Array.from({ length: 400 }, (_, i) => {
    const [first, ids] = [i % 7, [i % 300, 20 * i]];
    // Some have so many rows that they need several turns.
    const where = i % 50 === 0 ? { id: { $gte: i } } : { id: ids, note: { $gt: "a" } };
    const passes = (id) => (i % 50 === 0 ? id >= i : ids.includes(id));
    return { open: () => feed.openCursor(checkpoints[first], new Filter({ where })), rows: expected(first, passes) };
  });
  const cursors = await Promise.all(tenants.map(({ open }) => open()));
  const together = await Promise.all(cursors.map(readToEnd));
  for (const cursor of cursors) cursor.close();

  expect(together.map(({ transactions }) => transactions)).toEqual(tenants.map(({ rows }) => rows));
  expect(new Set(together.map(({ checkpoint }) => checkpoint))).toEqual(new Set([checkpoints.at(-1)]));
  expect(together.filter(({ reads }) => reads === 1).length).toBeGreaterThan(300);
  for (const i of [0, 1, 99, 150, 399]) {
    const alone = await tenants[i].open();
    expect(together[i].messages).toEqual((await readToEnd(alone)).messages);
    alone.close();
  }
});

test("a message that is kept stays as it was while the convoy reads on into the same memory", async () => {
  const { feed, checkpoints } = await openFeed(Array(100).fill(1), 250_000);
  const open = (i) => feed.openCursor(checkpoints[0], new Filter({ where: { id: i } }));
  const [keeper, ...others] = await Promise.all(Array.from({ length: 130 }, (_, i) => open(i)));
  const kept = [];
  const keepAll = async () => {
    while (!keeper.atTip) kept.push(...(await keeper.read()));
  };
  const readInto = vi.spyOn(feed.log, "readInto");
  await Promise.all([keepAll(), ...others.map(readToEnd)]);

  expect(readInto.mock.calls.filter(([memory]) => memory.byteOffset === 0).length).toBeGreaterThan(1);
  expect(kept.map(checkpointOf)).toEqual(checkpoints.slice(1));
});

test("a costly filter judges a few rows in each turn, and each row once", async () => {
  const { feed, checkpoints } = await openFeed();
  const where = { $or: [{ id: { $lt: 3 } }, { id: { $gt: 1990 } }] };
  const cursor = await feed.openCursor(checkpoints[0], new Filter({ where }));
  const judged = vi.spyOn(TableFilter.prototype, "opOf");
  vi.spyOn(performance, "now").mockImplementation(() => judged.mock.calls.length);
  const { transactions, reads } = await readToEnd(cursor);
  const rows = SIZES.reduce((sum, size) => sum + size);
  expect(transactions).toEqual(expected(0, (id) => id < 3 || id > 1990));
  expect(judged).toHaveBeenCalledTimes(rows);
  expect(reads).toBeGreaterThan(rows / 64);
});
