import { randomUUID } from "node:crypto";
import type { Feed } from "../feed/feed.ts";
import type { FilterSpec } from "../feed/filters/filter-spec.ts";
import { NeedsMysql } from "../feed/upstream.ts";
import { Refusal } from "../model/errors.ts";
import { Yielded } from "./page-reader.ts";
import type { ConsumerRecord } from "./record.ts";
import type { Settings } from "./settings.ts";

/* What an operator's requests make of a record. Each throws a Refusal for whatever a subscriber would be refused. */

const GONE = 410;

export async function created(feed: Feed, from: string, settings: Settings): Promise<ConsumerRecord> {
  return { settings, edition: randomUUID(), checkpoint: await resolve(feed, from, settings), receipts: [] };
}

/** The record at another position, with no lease, waiting page or failure. Its dead letters stay. */
export async function moved(feed: Feed, record: ConsumerRecord, from: string): Promise<ConsumerRecord> {
  const { settings, receipts, sender, deadLetters, lastLetter, movedFrom } = record;
  return { ...(await created(feed, from, settings)), receipts, sender, deadLetters, lastLetter, movedFrom };
}

/**
 * The record with other settings, at the same position. A page that waits for the webhook is read again if it would now
 * differ.
 */
export async function configured(feed: Feed, record: ConsumerRecord, settings: Settings): Promise<ConsumerRecord> {
  if (JSON.stringify(settings) === JSON.stringify(record.settings) && record.pause === undefined) return record;
  const next = { ...record, settings, edition: randomUUID(), pause: undefined };
  const lease = settings.webhook ? undefined : record.lease;
  // Strikes against the old settings would set a transaction aside that the new ones have not been tried with.
  const failure = record.failure && { ...record.failure, strikes: 0 };
  if (feed.filterOf(settings).key === feed.filterOf(record.settings).key) {
    const keepsPage = settings.webhook?.maxBytes === record.settings.webhook?.maxBytes;
    return { ...next, lease, failure, delivery: keepsPage ? record.delivery : undefined };
  }
  // A consumer that is stuck at a gap may be given a new filter, which a seek will then use.
  await resolve(feed, record.checkpoint, settings).catch((error: unknown) => {
    if (!(error instanceof Refusal && error.status === GONE)) throw error;
  });
  // What a new filter runs into is news, even under the code that the webhook was last given.
  const forgotten = { delivery: undefined, noticed: undefined, failure: undefined, narrowUntil: undefined };
  return { ...next, ...forgotten, lease: lease && { ...lease, outdated: true } };
}

/** The checkpoint that `from` stands for just now. */
async function resolve(feed: Feed, from: string, filter: FilterSpec): Promise<string> {
  const subscription = await feed.subscribe("poll", { ...filter, from }).catch((error: unknown) => {
    throw error instanceof NeedsMysql ? new Yielded(error.message) : error;
  });
  subscription.close();
  if (subscription.reader) return subscription.reader.checkpoint;
  throw new Refusal("unavailable", "The feed halted before it ever streamed, so it has no position yet.");
}
