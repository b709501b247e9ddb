import type { Log } from "../log/log.ts";
import type { Place } from "../log/seek.ts";
import { SharedCache } from "../log/shared-cache.ts";
import type { Messages } from "./reader.ts";

const CACHE_BYTES = { LEAST: 1 << 20, MOST: 48 << 20 } as const;

/** Counts the open cursors that have the same filter. */
export interface CursorGroup {
  readonly key: string;
  cursors: number;
}

/** What one read gave, and where it ended. */
export interface Batch {
  readonly group: CursorGroup;
  readonly messages: Messages;
  readonly from: Place;
  readonly to: Place;
  readonly checkpoint: string;
  readonly midTransaction: boolean;
  /** Whether it stopped for its size, and not for the end of the log. */
  readonly full: boolean;
}

/** A batch keeps alive every buffer that its messages lie in, and its filter's key, which may be longer than those. */
function sizeOf({ messages, group }: Batch): number {
  let size = group.key.length;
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
  readonly #groups = new Map<string, CursorGroup>();

  constructor(log: Log) {
    this.#log = log;
    log.on("repair", () => this.#cache.clear());
  }

  join(key: string): CursorGroup {
    const group = this.#groups.get(key) ?? { key, cursors: 0 };
    if (group.cursors++ === 0) this.#groups.set(key, group);
    return group;
  }

  leave(group: CursorGroup): void {
    if (--group.cursors === 0) this.#groups.delete(group.key);
  }

  /** A batch that stopped at the end of the log is of use only while the log still ends there. */
  find({ address, messages }: Place, group: CursorGroup): Batch | undefined {
    const batch = this.#cache.get(address + messages);
    if (batch?.group !== group || batch.from.address !== address) return undefined;
    return batch.full || batch.to.address === this.#log.end ? batch : undefined;
  }

  keep(batch: Batch): void {
    const { from, to } = batch;
    const hasMoved = from.address !== to.address || from.messages !== to.messages;
    if (!hasMoved) return;
    batch.messages.frames = new Map();
    this.#cache.keep(from.address + from.messages, batch, this.#log.readers);
  }
}
