import { SharedCache } from "./shared-cache.ts";
import type { Span } from "./span.ts";

/** Holds all that one sync can bring, unless that is one larger block. */
const WRITTEN_BYTES = 10 << 20;
const READ_BYTES = { LEAST: 6 << 20, MOST: 54 << 20 } as const;
/** The cache grows only beyond this many readers, since one token may open so many, each at a place of its own. */
const FEW_READERS = 100;

const bytesOf = ({ bytes }: Span): number => bytes.buffer.byteLength;

/** The spans that were last written, and apart from them those last read, so that no replay pushes out the tip. */
export class SpanCache {
  readonly #written = new SharedCache(WRITTEN_BYTES, READ_BYTES.MOST, bytesOf);
  readonly #read = new SharedCache(READ_BYTES.LEAST, READ_BYTES.MOST, bytesOf);

  get size(): number {
    return this.#written.size + this.#read.size;
  }

  get(address: number): Span | undefined {
    return this.#written.get(address) ?? this.#read.get(address);
  }

  keepWritten(span: Span): void {
    this.#written.keep(span.address, span, 0);
  }

  keepRead(span: Span, readers: number): void {
    this.#read.keep(span.address, span, Math.max(readers - FEW_READERS, 0));
  }

  /** So many of each kind, of those that were used last. */
  *latest(count: number): Generator<Span> {
    for (const cache of [this.#written, this.#read]) {
      let left = count;
      for (const span of cache.values()) {
        if (left-- === 0) break;
        yield span;
      }
    }
  }

  clear(): void {
    this.#written.clear();
    this.#read.clear();
  }
}
