import type { Log } from "../log/log.ts";
import { SharedCache } from "../log/shared-cache.ts";
import type { Outgoing } from "../model/layout/outgoing.ts";

const CACHE_BYTES = { LEAST: 1 << 20, MOST: 48 << 20 } as const;

/** What one read gave, and where it ended. */
export interface Batch {
  /** The filter's. */
  readonly key: string;
  readonly messages: readonly Outgoing[];
  readonly from: number;
  readonly to: number;
  readonly checkpoint: string;
  readonly midTransaction: boolean;
  /** Whether it stopped for its size, and not for the end of the log. */
  readonly full: boolean;
}

/** A message may lie within its span, and so keep all of that. A filter's key may be longer than what it lets through. */
const sizeOf = ({ messages, from, to, key }: Batch): number => (messages.length > 0 ? to - from : 0) + key.length;

/** Lets cursors with the same filter and the same address share one read. */
export class Batches {
  readonly #log: Log;
  readonly #cache = new SharedCache<Batch>(CACHE_BYTES.LEAST, CACHE_BYTES.MOST, sizeOf);

  constructor(log: Log) {
    this.#log = log;
    log.on("repair", () => this.#cache.clear());
  }

  /** A batch that stopped at the end of the log is of use only while the log still ends there. */
  find(from: number, key: string): Batch | undefined {
    const batch = this.#cache.get(from);
    return batch?.key === key && (batch.full || batch.to === this.#log.end) ? batch : undefined;
  }

  keep(batch: Batch): void {
    this.#cache.keep(batch.from, batch, this.#log.readers);
  }
}
