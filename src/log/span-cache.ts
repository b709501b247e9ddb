import { LRUCache } from "lru-cache";
import type { Span } from "./span.ts";

/*
 * The room grows with the readers who could share it. Spans that are kept any longer outlive V8's young generation,
 * and every 64 MB of those costs a full collection, which would take a lone reader more time than all its work.
 */
const ROOM = { LEAST: 10 << 20, PER_READER: 64 << 10, MOST: 64 << 20 } as const;
/** What a span costs beside its bytes. */
const SPAN_OVERHEAD = 2048;

/** The spans that were last written or read, by address. */
export class SpanCache extends LRUCache<number, Span> {
  readers = 0;

  constructor() {
    super({ maxSize: ROOM.MOST, sizeCalculation: (span) => span.bytes.buffer.byteLength + SPAN_OVERHEAD });
  }

  keep(span: Span): void {
    this.set(span.address, span);
    while (this.size > 1 && this.calculatedSize > ROOM.LEAST + this.readers * ROOM.PER_READER) this.pop();
  }
}
