import type { Settings } from "./settings.ts";

/** What must be remembered of a page that has been handed out, in case it fails. */
export interface PageSummary {
  /** The checkpoint of its first message. */
  readonly first?: string;
  /**
   * `other` is only a snapshot's rows, a halt or an error. Such a page is never narrowed or set aside. One that has both
   * rows and a transaction counts as `transactions`, so that it is narrowed.
   */
  readonly holds: "one transaction" | "transactions" | "other";
  /** Set if it repeats a dead letter. `sent` counts the letter's messages up to the end of this page. */
  readonly letter?: { readonly id: string; readonly sent: number };
}

export interface Lease extends PageSummary {
  readonly id: string;
  /** After this, another pull may take the page. Until one does, the lease can still be acknowledged. */
  readonly expiresAt: number;
  /** In order: where the page starts, each message's checkpoint, and where it ends. */
  readonly covers: readonly string[];
  /** The filter has changed since the page was read, so the page may lack changes, and its ack must not pass them. */
  readonly outdated?: true;
}

/** A page on its way to a webhook. Its body is stored under its id before it is first sent, so that every try is the same. */
export interface Delivery extends PageSummary {
  readonly id: string;
  /** Set once the body has been stored again, without a column that has been excluded since. */
  readonly bodyId?: string;
  /** Where the page ends. */
  readonly checkpoint: string;
  /** Identifies the halt or the refusal that ends the page. */
  readonly notice?: string;
}

/** The failed attempts at the page that the consumer is stuck on. */
interface Failure {
  readonly message: string;
  /** Of the page's first message. */
  readonly checkpoint: string;
  readonly since: string;
  readonly at: string;
  readonly attempts: number;
  /** The attempts that count towards `maxAttempts`: the handler's own refusals, of a page with one transaction. */
  readonly strikes: number;
}

/** A transaction that has been set aside. */
export interface DeadLetter {
  readonly id: string;
  readonly at: string;
  readonly error: string;
  /** Its messages are stored under this id, one to a line. */
  readonly bodyId: string;
  /** The checkpoint of its first message. */
  readonly first: string;
  readonly messageCount: number;
  /** Set while it is being delivered again: how many of its messages have been acknowledged. */
  readonly sent?: number;
}

/** All that is durable of a consumer, but for its bodies. It is stored as JSON, so new members must be optional. */
export interface ConsumerRecord {
  readonly settings: Settings;
  /** Changes with each seek and each change of settings, which end whatever was being sent. */
  readonly edition?: string;
  /** Everything up to here has been acknowledged, or set aside. */
  readonly checkpoint: string;
  readonly lease?: Lease;
  /** For the latest acks and nacks, so that a repeat can be told from a lease that was lost. */
  readonly receipts: readonly string[];
  readonly delivery?: Delivery;
  /** Among several gateways: the term of the one that last had a page for the webhook. */
  readonly sender?: string;
  /** The notice that the webhook was last given. */
  readonly noticed?: string;
  /** Nothing is posted before this time (`Retry-After`), or until an operator acts (410). */
  readonly pause?: number | "gone";
  readonly failure?: Failure;
  /** Up to this checkpoint each page has one transaction, to find the one that failed a larger page. */
  readonly narrowUntil?: string;
  readonly deadLetters?: readonly DeadLetter[];
  /** The number in the id of the last dead letter. */
  readonly lastLetter?: number;
  /** Names the file that it was copied from, so that the copy can be told from another consumer of the same name. */
  readonly movedFrom?: string;
}

export const bodyIdOf = ({ id, bodyId }: Delivery): string => bodyId ?? id;

/** The ids of the stored bodies that a record refers to. */
export const bodyIdsOf = ({ delivery, deadLetters = [] }: ConsumerRecord): string[] => [
  ...(delivery ? [bodyIdOf(delivery)] : []),
  ...deadLetters.map(({ bodyId }) => bodyId),
];

/** With another body in the place of one. It is the same object if it does not refer to that one. */
export function withBodyId(record: ConsumerRecord, old: string, bodyId: string): ConsumerRecord {
  const { delivery, deadLetters } = record;
  if (delivery && bodyIdOf(delivery) === old) return { ...record, delivery: { ...delivery, bodyId } };
  if (!deadLetters?.some((letter) => letter.bodyId === old)) return record;
  return {
    ...record,
    deadLetters: deadLetters.map((letter) => (letter.bodyId === old ? { ...letter, bodyId } : letter)),
  };
}
