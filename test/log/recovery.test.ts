import { cpSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { BLOCK_HEADER, blockLength, blockSynced, stampBlock } from "../../src/log/block.ts";
import { LogWriter } from "../../src/log/log-writer.ts";
import { gtidSetAt, seek } from "../../src/log/seek.ts";
import { Halt } from "../../src/model/halts.ts";
import { SERIES, openSyntheticLog } from "../support/synthetic-log.ts";

const ONE_SEGMENT = 1 << 30;
const root = mkdtempSync(join(tmpdir(), "tailrace-log-"));
afterAll(() => rmSync(root, { recursive: true }));

const seeded = (numRuns) => ({ seed: 7, numRuns });
const newDirectory = () => mkdtempSync(join(root, "log-"));
const firstSegment = (directory) => join(directory, readdirSync(directory).toSorted()[0]);
const upTo = (count) => (count === 0 ? "" : count === 1 ? `${SERIES}:1` : `${SERIES}:1-${count}`);

async function messagesOf({ segments }) {
  const messages = [];
  for (const segment of segments) {
    for (let address = segment.first; address < segment.end;) {
      const span = await segment.read(address);
      messages.push(...span.entries.map(({ start, end }) => JSON.parse(span.bytes.toString("utf8", start, end))));
      address = span.end;
    }
  }
  return messages;
}

/** One segment with a sync after each transaction, of these many changes. Gives where each one ends. */
async function writeLog(sizes, noteLength = 10) {
  const directory = newDirectory();
  const log = await openSyntheticLog(directory, ONE_SEGMENT);
  const ends = [log.writer.log.end];
  for (const changes of sizes) {
    log.commit(changes, noteLength);
    await log.flush();
    ends.push(log.writer.log.end);
  }
  await log.writer.close();
  return { ends, bytes: readFileSync(firstSegment(directory)), directory };
}

function copyWith({ directory }, bytes) {
  const copy = newDirectory();
  cpSync(directory, copy, { recursive: true });
  writeFileSync(firstSegment(copy), bytes);
  return copy;
}

test.each([
  ["small transactions", [1, 0, 3, 2, 0, 1], 10, 120],
  ["transactions in parts", [1, 25, 2, 25], 100_000, 25],
])(
  "a log of %s that is cut at any byte recovers its whole transactions, and goes on",
  async (_, sizes, noteLength, runs) => {
    const written = await writeLog(sizes, noteLength);
    const { ends, bytes } = written;
    const nearAnEnd = fc
      .tuple(fc.constantFrom(...ends.slice(1)), fc.integer({ min: -2, max: 2 }))
      .map(([end, off]) => end + off);
    await fc.assert(
      fc.asyncProperty(fc.oneof(fc.noBias(fc.integer({ min: ends[0], max: bytes.length })), nearAnEnd), async (cut) => {
        const directory = copyWith(written, bytes.subarray(0, cut));
        const whole = ends.findLastIndex((end) => end <= cut);
        const log = await openSyntheticLog(directory, ONE_SEGMENT);
        expect(String(log.writer.log.tip.gtidSet)).toBe(upTo(whole));
        log.commit(4);
        await log.flush();
        const counts = new Map();
        for (const { gtid, changes } of await messagesOf(log.writer.log))
          counts.set(gtid, (counts.get(gtid) ?? 0) + changes.length);
        expect([...counts.values()]).toEqual([...sizes.slice(0, whole), 4]);
        await log.writer.close();
        rmSync(directory, { recursive: true });
      }),
      seeded(runs),
    );
  },
);

test("blocks of one unsynced write that reached the disk out of order are a torn tail, not damage", async () => {
  const written = await writeLog([1, 1, 1, 1]);
  const { ends } = written;
  const bytes = Buffer.from(written.bytes.subarray(0, ends[4]));
  for (const i of [2, 3]) stampBlock(bytes.subarray(ends[i], ends[i + 1]), ends[i], ends[1]);
  bytes.fill(0, ends[1], ends[2]);
  const { writer } = await openSyntheticLog(copyWith(written, bytes), ONE_SEGMENT);
  expect(String(writer.log.tip.gtidSet)).toBe(upTo(1));
});

test("a flipped bit anywhere that was synced is damage: the disk is left alone, and only what precedes it is served", async () => {
  const written = await writeLog([2, 0, 1, 3]);
  const { ends } = written;
  await fc.assert(
    fc.asyncProperty(fc.noBias(fc.nat(ends.at(-1) - 1)), fc.nat(7), async (at, bit) => {
      const bytes = Buffer.from(written.bytes);
      bytes[at] ^= 1 << bit;
      const directory = copyWith(written, bytes);
      const writer = new LogWriter(directory, ONE_SEGMENT);
      await expect(writer.recover()).rejects.toMatchObject({ reason: "log_corrupt" });
      expect(await messagesOf(writer.log)).toHaveLength(
        Math.max(
          ends.findLastIndex((end) => end <= at),
          0,
        ),
      );
      expect(readFileSync(firstSegment(directory)).equals(bytes)).toBe(true);
    }),
    seeded(100),
  );
});

test("blocks that are altered and given a new checksum yield nothing but typed errors", async () => {
  const written = await writeLog([2, 0, 1, 3]);
  const { ends } = written;
  const edit = fc.tuple(fc.noBias(fc.nat()), fc.nat(255));
  await fc.assert(
    fc.asyncProperty(
      fc.nat(3),
      fc.boolean(),
      fc.array(edit, { minLength: 1, maxLength: 4 }),
      async (which, inIndex, edits) => {
        const bytes = Buffer.from(written.bytes);
        const block = bytes.subarray(ends[which], ends[which + 1]);
        const reach = inIndex ? 24 : blockLength(block) - BLOCK_HEADER;
        for (const [at, value] of edits) block[block.length - 1 - (at % reach)] = value;
        stampBlock(block, ends[which], blockSynced(block));
        const writer = new LogWriter(copyWith(written, bytes), ONE_SEGMENT);
        const failure = await writer.recover().catch((error) => error);
        expect(failure === undefined || failure instanceof Halt).toBe(true);
        expect(writer.log.end).toBeLessThanOrEqual(bytes.length);
      },
    ),
    seeded(150),
  );
});

test("an unfinished transaction is never visible, and is gone after a roll-back", async () => {
  const log = await openSyntheticLog(newDirectory(), ONE_SEGMENT);
  log.commit(1);
  const checkpoint = await log.flush();
  const { end } = log.writer.log;
  log.begin(30, 100_000);
  expect(await log.flush()).toBe(checkpoint);
  expect(log.writer.log.end).toBe(end);
  await log.writer.rollBack();
  expect(readFileSync(log.writer.log.tip.segment.path)).toHaveLength(end);
  await log.writer.close();
});

test("every checkpoint is found again across segments, after a restart, with its GTID set", async () => {
  const directory = newDirectory();
  const log = await openSyntheticLog(directory, 16_000);
  for (let i = 1; i <= 220; i++) {
    log.commit(i === 100 ? 25 : i % 4, i === 100 ? 100_000 : 50);
    if (i % 7 === 0) await log.flush();
  }
  await log.flush();
  await log.writer.close();

  const reopened = (await openSyntheticLog(directory, 16_000)).writer.log;
  const messages = await messagesOf(reopened);
  expect(reopened.segments.length).toBeGreaterThan(4);
  for (const [i, { checkpoint, gtid, more }] of messages.entries()) {
    const place = await seek(reopened, checkpoint);
    const later = reopened.segments.filter(({ end }) => end > place.address);
    const [first] = later;
    const rest = first
      ? [
          { first: Math.max(place.address, first.first), end: first.end, read: (at) => first.read(at) },
          ...later.slice(1, 2),
        ]
      : [];
    expect((await messagesOf({ segments: rest }))[place.messages]?.checkpoint).toBe(messages[i + 1]?.checkpoint);
    expect(String(await gtidSetAt(reopened, checkpoint))).toBe(upTo(Number(gtid.split(":")[1]) - (more ? 1 : 0)));
  }
});
