import type { Settings } from "./settings.ts";

interface Lease {
  readonly id: string;
  /** After this, another pull may take the page. Until one does, the lease can still be acknowledged. */
  readonly expiresAt: number;
  /** In order: where the page starts, each message's checkpoint, and where it ends. */
  readonly covers: readonly string[];
  /** The filter has changed since the page was read, so the page may lack changes, and its ack must not pass them. */
  readonly outdated?: true;
}

/** A page on its way to a webhook. It is stored before it is first sent, so that every try is the same. */
export interface Delivery {
  readonly id: string;
  /** Where the page ends. */
  readonly checkpoint: string;
  /** Identifies the halt or the refusal that ends the page. */
  readonly notice?: string;
  readonly body: Buffer;
}

/** All that is durable of a consumer. Stored as it is, so a change to its shape needs a new version of the file. */
export interface ConsumerRecord {
  readonly settings: Settings;
  /** Everything up to here has been acknowledged. */
  readonly checkpoint: string;
  readonly lease?: Lease;
  /** For the latest acknowledgements, so that a repeat can be told from a lease that was lost. */
  readonly receipts: readonly string[];
  readonly delivery?: Delivery;
  /** The notice that the webhook was last given. */
  readonly noticed?: string;
}
