import type { Feed } from "../feed/feed.ts";
import type { FilterSpec } from "../feed/filters/filter-spec.ts";
import { Discontinuity } from "../feed/gaps.ts";
import { isAmidRows, plainCheckpoint } from "../feed/sealed-checkpoint.ts";
import { settledPlace } from "../feed/sync/open-sync.ts";
import type { LogPlace } from "../feed/sync/open-sync.ts";
import type { Log } from "../log/log.ts";
import { seek } from "../log/seek.ts";
import { decodeCheckpoint } from "../model/checkpoint.ts";
import { Refusal } from "../model/errors.ts";
import { checkpointOf } from "../model/layout/outgoing.ts";
import type { ConsumerRecord } from "./record.ts";

/** One look ahead stops after this long, and the next goes on from there. */
const LOOK_MS = 1000;

/** Where what a consumer has yet to acknowledge begins. */
export interface Backlog {
  readonly address: number;
  /** When its first transaction committed. With none yet, when that was last so. */
  readonly since: number;
}

interface Outlook {
  /** Nothing before this concerns the consumer. */
  readonly quietUntil: string;
  /** When the first change that does concern it committed. */
  readonly pendingSince?: number;
  readonly obstacle?: Refusal;
}

const commitTimeOf = (checkpoint: string): number => decodeCheckpoint(checkpoint).committedAt / 1000 || Date.now();

/** A snapshot needs the log from where its replay will start. @throws Refusal */
export async function locate(log: Log, checkpoint: string): Promise<Backlog> {
  const { address, messages } = await seek(log, plainCheckpoint(checkpoint));
  const span = messages > 0 ? await log.read(address) : undefined;
  const next = span?.entries[messages];
  if (next) return { address: address + next.start, since: commitTimeOf(checkpointOf(next)) };
  const end = span?.end ?? address;
  return { address: end, since: await firstCommitTimeFrom(log, end) };
}

/** Steps over openings, and over blocks that hold no transaction. */
async function firstCommitTimeFrom(log: Log, address: number): Promise<number> {
  while (address < log.end) {
    const { first } = log.segmentAt(address);
    const span = address < first ? undefined : await log.read(address);
    if (span?.entries[0]) return commitTimeOf(checkpointOf(span.entries[0]));
    address = span?.end ?? first;
  }
  return Date.now();
}

/** Undefined if the consumer has tables to read first. */
export function startOfLookAhead(feed: Feed, { checkpoint, settings }: ConsumerRecord): LogPlace | undefined {
  if (isAmidRows(checkpoint)) return undefined;
  if (settings.sync) return settledPlace(checkpoint, feed.filterOf(settings));
  return { plain: plainCheckpoint(checkpoint), checkpointAt: (plain) => plain };
}

/** Reads on from a checkpoint in the log, up to the first change that passes the filter. */
export async function lookAhead(feed: Feed, from: string, filter: FilterSpec): Promise<Outlook> {
  let quietUntil = from;
  let cursor;
  try {
    cursor = await feed.openCursor(from, feed.filterOf(filter));
    for (const end = Date.now() + LOOK_MS; !cursor.atTip && Date.now() < end; quietUntil = cursor.checkpoint) {
      await feed.shares.scheduler.turn(false);
      const [first] = await cursor.read();
      if (first) return { quietUntil, pendingSince: commitTimeOf(checkpointOf(first)) };
    }
    return { quietUntil: cursor.checkpoint };
  } catch (error) {
    if (error instanceof Discontinuity) return { quietUntil, pendingSince: Date.now() };
    if (error instanceof Refusal) return { quietUntil, obstacle: error };
    throw error;
  } finally {
    cursor?.close();
  }
}
