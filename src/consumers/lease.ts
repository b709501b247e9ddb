import { randomUUID } from "node:crypto";
import { Refusal } from "../model/errors.ts";
import { checkpointOf } from "../model/layout/outgoing.ts";
import { failed, succeeded } from "./failures.ts";
import { changesIn, summarize } from "./page.ts";
import type { ConsumerPage } from "./page.ts";
import type { ConsumerRecord, Lease } from "./record.ts";

const KEPT_RECEIPTS = 32;

/** How much longer the consumer's lease keeps other pulls out. */
export const leasedForMs = ({ lease }: ConsumerRecord, now: number): number =>
  Math.max((lease?.expiresAt ?? 0) - now, 0);

export function assertPullable(record: ConsumerRecord, now: number): void {
  if (record.settings.webhook) {
    throw new Refusal("invalid_request", "This consumer's pages go to its webhook, so it cannot be pulled.");
  }
  const retryAfterMs = leasedForMs(record, now);
  if (retryAfterMs > 0) throw new Refusal("consumer_busy", undefined, { retryAfterMs });
}

/** The record, moved past a page that has nothing to acknowledge. */
export const advanced = (record: ConsumerRecord, checkpoint: string | null): ConsumerRecord =>
  checkpoint === null || (checkpoint === record.checkpoint && !record.lease)
    ? record
    : { ...record, checkpoint, lease: undefined };

/** The record once a page has been handed out. Whoever held the lease before has lost it. */
export function leased(record: ConsumerRecord, page: ConsumerPage, now: number): ConsumerRecord {
  const changes = changesIn(page);
  if (changes.length === 0 || page.checkpoint === null) return advanced(record, page.checkpoint);
  const covers = [record.checkpoint, ...changes.map(checkpointOf), page.checkpoint];
  const expiresAt = now + record.settings.leaseMs;
  return { ...record, lease: { ...summarize(page), id: randomUUID(), expiresAt, covers } };
}

/**
 * The record once a page has been acknowledged up to a checkpoint. Short of its end, the rest is free for the next pull
 * at once, and until there is one, the same lease may acknowledge more.
 * @throws Refusal
 */
export function acknowledged(record: ConsumerRecord, id: string, checkpoint: string): ConsumerRecord {
  const partReceipt = `${id} ${checkpoint}`;
  if (record.receipts.includes(id) || record.receipts.includes(partReceipt)) return record;
  const lease = held(record, id);
  const { covers, letter, outdated } = lease;
  const reached = covers.lastIndexOf(checkpoint);
  if (reached < 0) {
    throw new Refusal("invalid_request", "checkpoint: must be that of the leased page, or of one of its messages.");
  }
  if (!letter && reached < covers.lastIndexOf(record.checkpoint)) return record;
  // A dead letter's page ends with its last message, and is acknowledged whole or not at all.
  const isWhole = reached >= covers.length - (letter ? 2 : 1);
  const moves = letter ? isWhole : !outdated && reached > 0;
  return {
    ...(moves ? succeeded(record, { ...lease, checkpoint }) : record),
    lease: isWhole ? undefined : { ...lease, expiresAt: 0 },
    receipts: withReceipt(record, isWhole ? id : partReceipt),
  };
}

/** The record once a page has been given back because its handler failed. @throws Refusal */
export function givenBack(record: ConsumerRecord, id: string, message: string): ConsumerRecord {
  const receipt = `${id} nack`;
  if (record.receipts.includes(receipt)) return record;
  const lease = held(record, id);
  const { covers, letter, outdated } = lease;
  // After an ack of part of the page, it is the rest that failed.
  const first = letter ? lease.first : covers[covers.indexOf(record.checkpoint) + 1];
  const page = { ...lease, first, checkpoint: covers.at(-1)! };
  const next = failed(record, page, { message, counts: !outdated });
  return { ...next, lease: undefined, receipts: withReceipt(record, receipt) };
}

function held({ lease }: ConsumerRecord, id: string): Lease {
  if (lease?.id === id) return lease;
  throw new Refusal(
    "lease_lost",
    "The lease has passed to another pull, or a nack or a seek has ended it. Pull again.",
  );
}

const withReceipt = ({ receipts }: ConsumerRecord, receipt: string): string[] =>
  [...receipts, receipt].slice(-KEPT_RECEIPTS);
