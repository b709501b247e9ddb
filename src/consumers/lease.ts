import { randomUUID } from "node:crypto";
import type { RawPage } from "../feed/delivery/page.ts";
import { Refusal } from "../model/errors.ts";
import { checkpointOf } from "../model/layout/outgoing.ts";
import type { ConsumerRecord } from "./record.ts";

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

/** Past a page that has nothing to acknowledge. */
export const advanced = (record: ConsumerRecord, checkpoint: string | null): ConsumerRecord =>
  checkpoint === null || (checkpoint === record.checkpoint && !record.lease)
    ? record
    : { ...record, checkpoint, lease: undefined };

/** With a page handed out. Whoever held the lease before has lost it. */
export function leased(record: ConsumerRecord, page: RawPage, now: number): ConsumerRecord {
  const withChanges = page.halted ? page.messages.slice(0, -1) : page.messages;
  if (withChanges.length === 0 || page.checkpoint === null) return advanced(record, page.checkpoint);
  const covers = [record.checkpoint, ...withChanges.map(checkpointOf), page.checkpoint];
  return { ...record, lease: { id: randomUUID(), expiresAt: now + record.settings.leaseMs, covers } };
}

/**
 * With a page acknowledged up to a checkpoint. Short of its end, the rest is free for the next pull at once, and
 * until there is one, the same lease may acknowledge more.
 * @throws Refusal
 */
export function acknowledged(record: ConsumerRecord, id: string, checkpoint: string): ConsumerRecord {
  const { lease, receipts } = record;
  const partReceipt = `${id} ${checkpoint}`;
  if (receipts.includes(id) || receipts.includes(partReceipt)) return record;
  if (lease?.id !== id) {
    throw new Refusal("lease_lost", "The lease has passed to another pull, or a seek has ended it. Pull again.");
  }
  const reached = lease.covers.lastIndexOf(checkpoint);
  if (reached < 0) {
    throw new Refusal("invalid_request", "checkpoint: must be that of the leased page, or of one of its messages.");
  }
  if (reached < lease.covers.lastIndexOf(record.checkpoint)) return record;
  const isWhole = reached === lease.covers.length - 1;
  return {
    ...record,
    checkpoint: lease.outdated ? record.checkpoint : checkpoint,
    lease: isWhole ? undefined : { ...lease, expiresAt: 0 },
    receipts: [...receipts, isWhole ? id : partReceipt].slice(-KEPT_RECEIPTS),
  };
}
