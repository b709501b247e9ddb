import type { Log } from "../log/log.ts";
import type { Place } from "../log/seek.ts";
import { SharedCache } from "../log/shared-cache.ts";
import type { Outgoing } from "../model/layout/outgoing.ts";

const CACHE_BYTES = { LEAST: 1 << 20, MOST: 48 << 20 } as const;

/** The open cursors that have one filter. */
export interface Company {
  readonly key: string;
  cursors: number;
}

/** What one read gave, and where it ended. */
export interface Batch {
  readonly company: Company;
  readonly messages: readonly Outgoing[];
  readonly from: Place;
  readonly to: Place;
  readonly checkpoint: string;
  readonly midTransaction: boolean;
  /** Whether it stopped for its size, and not for the end of the log. */
  readonly full: boolean;
}

/** Its messages keep all the memory that they lie in. A filter's key may be longer than that. */
function sizeOf({ messages, company }: Batch): number {
  let size = company.key.length;
  for (let i = 0; i < messages.length; i++) {
    if (i === 0 || messages[i]!.bytes !== messages[i - 1]!.bytes) size += messages[i]!.bytes.length;
  }
  return size;
}

/** Lets cursors with the same filter and the same place share one read. */
export class Batches {
  readonly #log: Log;
  readonly #cache = new SharedCache<Batch>(CACHE_BYTES.LEAST, CACHE_BYTES.MOST, sizeOf);
  /** By the key of each filter that an open cursor has. */
  readonly #companies = new Map<string, Company>();

  constructor(log: Log) {
    this.#log = log;
    log.on("repair", () => this.#cache.clear());
  }

  join(key: string): Company {
    const company = this.#companies.get(key) ?? { key, cursors: 0 };
    if (company.cursors++ === 0) this.#companies.set(key, company);
    return company;
  }

  leave(company: Company): void {
    if (--company.cursors === 0) this.#companies.delete(company.key);
  }

  /** A batch that stopped at the end of the log is of use only while the log still ends there. */
  find({ address, messages }: Place, company: Company): Batch | undefined {
    const batch = this.#cache.get(address + messages);
    if (batch?.company !== company || batch.from.address !== address) return undefined;
    return batch.full || batch.to.address === this.#log.end ? batch : undefined;
  }

  keep(batch: Batch): void {
    const { from, to } = batch;
    const hasMoved = from.address !== to.address || from.messages !== to.messages;
    if (hasMoved) this.#cache.keep(from.address + from.messages, batch, this.#log.readers);
  }
}
