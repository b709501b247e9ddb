import { setTimeout as sleep } from "node:timers/promises";
import { decodeCheckpoint } from "../model/checkpoint.ts";
import { Refusal } from "../model/errors.ts";
import type { GtidSet } from "../model/gtid/gtid-set.ts";
import type { TableName } from "../model/table-name.ts";
import type { Feed } from "./feed.ts";

const BARRIER_MS = 15_000;
/** An edge dates the publisher's pulses by when they arrive, which is a little later than they were true. */
const PULSE_TRANSIT_MS = 250;
const TABLES_MS = 500;
const LOOK_MS = { FIRST: 1, LONGEST: 50 } as const;
/** A transaction can reach the log a moment before the source counts it as committed. */
const ASKING = { TIMES: 10, APART_MS: 10 } as const;

type AskSource = () => Promise<GtidSet | undefined>;
type Progress = Pick<Feed, "log" | "health">;

/** Gives up at a halt, or when the time has run out. */
async function waitUntil({ health }: Progress, isDone: () => boolean, mostMs: number): Promise<boolean> {
  const deadline = Date.now() + mostMs;
  for (let ms: number = LOOK_MS.FIRST; !isDone(); ms = Math.min(ms * 1.5, LOOK_MS.LONGEST)) {
    if (health.halted || Date.now() >= deadline) return false;
    await sleep(ms);
  }
  return true;
}

/** Waits, for at most so long, until the log has so many transactions. */
export async function catchUp(feed: Progress, count: bigint, mostMs = 3000): Promise<void> {
  const { log } = feed;
  await waitUntil(feed, () => log.tip !== undefined && decodeCheckpoint(log.tip.checkpoint).count >= count, mostMs);
}

/** The log learns a new table's columns a moment after its CREATE. Until then a warning would say that it is not there. */
export async function catchUpWithTables(feed: Progress, tables: readonly TableName[]): Promise<void> {
  const { log } = feed;
  await waitUntil(feed, () => tables.every((table) => log.tables.at(table, log.end)), TABLES_MS);
}

/** Gives nothing if the source lacks some of the log. It may have been reset, and then it reuses the log's GTIDs. */
async function askIfSameHistory({ log }: Progress, askSource: AskSource): Promise<GtidSet | undefined> {
  const held = log.tip?.gtidSet.clone();
  for (let times = 0; times < ASKING.TIMES; times++) {
    const committed = await askSource();
    if (committed === undefined || held === undefined || committed.contains(held)) return committed;
    await sleep(ASKING.APART_MS);
  }
  return undefined;
}

/**
 * A checkpoint that lies past all that the source has committed.
 * @param askSource Gives nothing on a gateway without MySQL, which waits to be found caught up instead.
 * @throws Refusal
 */
export async function barrier(feed: Progress, askSource: AskSource): Promise<string> {
  const { log, health } = feed;
  const askedAt = Date.now();
  const committed = health.halted ? undefined : await askIfSameHistory(feed, askSource);
  const hasAll = (): boolean =>
    committed ? log.tip?.gtidSet.contains(committed) === true : (health.caughtUpAt ?? 0) > askedAt + PULSE_TRANSIT_MS;
  // Until it streams, the gateway has not checked that the source is the one that its log came from.
  const isReached = await waitUntil(feed, () => health.state === "streaming" && hasAll(), BARRIER_MS);
  if (health.halted) throw new Refusal("unavailable", `The feed has halted (${health.halted.reason}).`);
  if (!isReached) throw new Refusal("unavailable", "The gateway has yet to catch up with its source.");
  return log.tip!.checkpoint;
}
