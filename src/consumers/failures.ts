import { plainCheckpoint } from "../feed/sealed-checkpoint.ts";
import { decodeCheckpoint, isBefore } from "../model/checkpoint.ts";
import type { ConsumerRecord, DeadLetter, PageSummary } from "./record.ts";

/* What becomes of a record when a page that was handed out succeeds or fails. Pulls and webhooks share these rules. */

export interface FailedAttempt {
  readonly message: string;
  /** Whether the handler itself refused the page. An outage or a wrong login says nothing about what the page holds. */
  readonly counts: boolean;
}

/** A page that was handed out, and the checkpoint at which it ends. */
type HandedOut = PageSummary & { readonly checkpoint: string };

/** The record with one dead letter changed or, if `change` gives nothing, taken away. */
export const withLetter = (
  record: ConsumerRecord,
  id: string,
  change: (letter: DeadLetter) => DeadLetter | undefined,
): ConsumerRecord => ({
  ...record,
  deadLetters: record.deadLetters?.flatMap((letter) => (letter.id === id ? (change(letter) ?? []) : letter)),
});

export function succeeded(record: ConsumerRecord, { checkpoint, letter }: HandedOut): ConsumerRecord {
  if (letter === undefined) return { ...record, checkpoint, failure: undefined };
  const { id, sent } = letter;
  return withLetter({ ...record, failure: undefined }, id, (one) =>
    sent < one.messageCount ? { ...one, sent } : undefined,
  );
}

/** A waiting webhook page is dropped if the next attempt is to be made with another. */
export function failed(record: ConsumerRecord, page: HandedOut, { message, counts }: FailedAttempt): ConsumerRecord {
  const { maxAttempts } = record.settings;
  const at = new Date().toISOString();
  const checkpoint = page.first ?? page.checkpoint;
  const earlier = record.failure?.checkpoint === checkpoint ? record.failure : { since: at, attempts: 0, strikes: 0 };
  const strikes = earlier.strikes + Number(counts && page.holds === "one transaction");
  const failure = { message, checkpoint, at, since: earlier.since, attempts: earlier.attempts + 1, strikes };

  if (page.letter && strikes >= (maxAttempts ?? 1)) {
    const parked = { ...record, delivery: undefined, failure: undefined };
    return withLetter(parked, page.letter.id, (letter) => ({ ...letter, at, error: message, sent: undefined }));
  }
  if (counts && maxAttempts !== undefined && page.holds === "transactions") {
    return { ...record, failure, delivery: undefined, narrowUntil: page.checkpoint };
  }
  const next = { ...record, failure };
  return isDueToBeSetAside(next) ? { ...next, delivery: undefined } : next;
}

export const isDueToBeSetAside = ({ failure, settings: { maxAttempts = Infinity } }: ConsumerRecord): boolean =>
  (failure?.strikes ?? 0) >= maxAttempts;

/** Whether the next page may have only one transaction. One that has had a strike is not joined by later ones. */
export function isNarrowed({ checkpoint, narrowUntil, failure, settings }: ConsumerRecord): boolean {
  if (settings.maxAttempts === undefined) return false;
  if (failure && failure.strikes > 0) return true;
  if (narrowUntil === undefined) return false;
  return isBefore(decodeCheckpoint(plainCheckpoint(checkpoint)), decodeCheckpoint(plainCheckpoint(narrowUntil)));
}
