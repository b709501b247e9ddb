import type { Capture } from "../../model/capture.ts";
import type { Position } from "../../model/checkpoint.ts";
import type { Commit } from "../../model/gtid/commit.ts";
import { Fingerprint } from "../../model/gtid/fingerprint.ts";
import { GtidSet } from "../../model/gtid/gtid-set.ts";
import type { Gtid } from "../../model/gtid/gtid-set.ts";
import { Halt } from "../../model/halts.ts";
import { Interruption } from "../../model/interruption.ts";
import type { Start } from "../../model/start.ts";
import { MissingTransactions } from "../../mysql/history.ts";
import type { History } from "../../mysql/history.ts";
import { EventType } from "../events/event.ts";
import { readGtidEvent } from "../events/gtid-event.ts";
import { BinlogFiles } from "./binlog-files.ts";
import type { BinlogAccess, FileOpening } from "./binlog-files.ts";
import { PendingXa } from "./pending-xa.ts";

/** How far the clock that gave a time may be ahead of ours. */
const CLOCK_TOLERANCE_MS = 5000;
/** A part's checkpoint has a CRC, plus one, mixed into the low bits of its digest. */
const PART_DIGEST_BITS = 33n;

export interface StartSearch extends BinlogAccess {
  readonly history: History;
  readonly capture: Capture;
  readonly serverVersion: number;
}

/** A place between two transactions. */
interface Boundary {
  readonly gtidSet: GtidSet;
  /** The transaction before it, if that is known. */
  readonly last?: Gtid;
}

/** Where a walk through the binary log stopped. */
interface Walk {
  readonly reached: Fingerprint;
  readonly last: Commit | undefined;
  readonly next: Commit | undefined;
  /** The same place or, if XA transactions were prepared there, the last one before it where none was. */
  readonly boundary: Boundary;
}

const isoOf = (micros: number): string => new Date(micros / 1000).toISOString();

/** Finds `--start` on the source. A search reads the openings of a few binary logs, and then one of them up to the place. */
export async function findStart(start: Start, search: StartSearch): Promise<Boundary> {
  const { executed, purged } = search.history;
  switch (start.kind) {
    case "now":
      return { gtidSet: executed };
    case "earliest":
      return { gtidSet: purged };
    case "gtids":
      return { gtidSet: GtidSet.parse(start.gtidSet) };
    case "checkpoint":
      return findCheckpoint(start.position, search);
    case "time":
      return findTime(start.time, search);
  }
}

async function findCheckpoint(wanted: Position, search: StartSearch): Promise<Boundary> {
  const { executed, purged } = search.history;
  const isPart = wanted.change > 0;
  const count = wanted.count - BigInt(isPart);
  if (wanted.count > executed.count) throw otherHistory("The source has fewer transactions than");
  const files = await BinlogFiles.list(search, purged);
  if (count < purged.count) throw purgedBefore(await files.findLast(() => false), purged);

  const { reached, last, next, boundary } = await walkToCount(files, count, search);
  if (isPart && next) reached.add(next.gtid);
  const ignored = isPart ? PART_DIGEST_BITS : 0n;
  // A time that either side does not know matches any, as it does in the log.
  const time = (isPart ? next : last)?.originalTime ?? 0;
  const isSameTime = time === wanted.committedAt || time === 0 || wanted.committedAt === 0;
  if (reached.digest >> ignored !== wanted.digest >> ignored || !isSameTime) {
    throw otherHistory("The source's binary logs hold other transactions, or another order, than");
  }
  if (wanted.capture === search.capture.digest) return boundary;
  const byTime = wanted.committedAt === 0 ? "" : `, or begin at its time with --start ${isoOf(wanted.committedAt)}`;
  throw new Halt(
    "start_unusable",
    `The checkpoint in --start was given under another --capture, --exclude or --exclude-columns, so this gateway would refuse it. Set those as they were${byTime}.`,
  );
}

async function findTime(time: number, search: StartSearch): Promise<Boundary> {
  const { at, purged } = search.history;
  if (time > (at + CLOCK_TOLERANCE_MS) * 1000) {
    throw new Halt("start_unusable", `--start ${isoOf(time)} is in the future. A time with no zone is in UTC.`);
  }
  const files = await BinlogFiles.list(search, purged);
  const file = await files.findLast(({ openedBy }) => openedBy <= time);
  const { last, boundary } = await walk(files, file, search, (next) => next.originalTime >= time);
  if (last !== undefined) return boundary;
  if (file.openedBy > time && !file.gtidSet.isEmpty) throw purgedBefore(file, purged);
  // The transaction before the time is in an earlier file. Its commit time tells the log that it reaches back so far.
  return (await walkToCount(files, file.gtidSet.count, search)).boundary;
}

async function walkToCount(files: BinlogFiles, count: bigint, search: StartSearch): Promise<Walk> {
  // The oldest files may have no transaction with a GTID, and cannot be read if they have any without.
  const file = await files.findLast(({ gtidSet }) => gtidSet.count < count || search.history.purged.contains(gtidSet));
  return walk(files, file, search, (_next, passed) => passed >= count);
}

/** Goes from a file's opening to the first transaction that `stopsAt`, or to the end of the binary log. */
async function walk(
  files: BinlogFiles,
  file: FileOpening,
  { history, serverVersion }: StartSearch,
  stopsAt: (next: Commit, passed: bigint) => boolean,
): Promise<Walk> {
  const reached = new Fingerprint(file.gtidSet);
  const xa = new PendingXa(serverVersion);
  const boundary: { gtidSet: GtidSet; last?: Gtid } = { gtidSet: file.gtidSet.clone() };
  let sinceBoundary = new GtidSet();
  let last: Commit | undefined;
  const endTransaction = (): void => {
    if (last === undefined) return;
    if (!xa.isEmpty) return void sinceBoundary.add(last.gtid);
    if (!sinceBoundary.isEmpty)
      [boundary.gtidSet, sinceBoundary] = [boundary.gtidSet.union(sinceBoundary), new GtidSet()];
    boundary.gtidSet.add((boundary.last = last.gtid));
  };

  const next = await files
    .read(file.name, (event) => {
      xa.see(event);
      if (event.type !== EventType.GTID && event.type !== EventType.TAGGED_GTID) return undefined;
      const commit = readGtidEvent(event);
      if (stopsAt(commit, reached.count)) return commit;
      endTransaction();
      reached.add((last = commit).gtid);
      return undefined;
    })
    .catch((error: unknown) => {
      if (error instanceof Interruption && reached.count >= history.executed.count) return undefined;
      throw error;
    });
  endTransaction();
  return { reached, last, next, boundary };
}

const otherHistory = (finding: string): Halt =>
  new Halt("source_identity_mismatch", `${finding} the feed that gave the checkpoint in --start.`);

const purgedBefore = (oldest: FileOpening, purged: GtidSet): MissingTransactions =>
  new MissingTransactions(
    `--start lies before the source's oldest binary log, which begins at ${isoOf(oldest.openedBy)}.`,
    purged,
  );
