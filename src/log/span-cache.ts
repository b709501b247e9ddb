import { BlockMemory } from "./block-memory.ts";
import { SharedCache } from "./shared-cache.ts";
import type { Span } from "./span.ts";

/** Holds all that one sync can bring, unless that is one larger block. */
const WRITTEN_BYTES = 10 << 20;
const READ_BYTES = { LEAST: 6 << 20, MOST: 54 << 20 } as const;
/** The cache grows only beyond this many readers, since one token may open so many, each at a place of its own. */
const FEW_READERS = 100;

const bytesOf = ({ bytes }: Span): number => bytes.buffer.byteLength;

interface Written {
  readonly span: Span;
  /** A reader may keep its bytes for any length of time. */
  isHandedOut: boolean;
}

/** The spans that were last written, and apart from them those last read, so that no replay pushes out the tip. */
export class SpanCache {
  readonly memory = new BlockMemory();
  readonly #written = new SharedCache<Written>(
    WRITTEN_BYTES,
    READ_BYTES.MOST,
    ({ span }) => bytesOf(span),
    ({ span, isHandedOut }) => isHandedOut || this.memory.giveBack(span.bytes),
  );
  readonly #read = new SharedCache(READ_BYTES.LEAST, READ_BYTES.MOST, bytesOf);

  get size(): number {
    return this.#written.size + this.#read.size;
  }

  get(address: number): Span | undefined {
    const written = this.#written.get(address);
    if (written) written.isHandedOut = true;
    return written?.span ?? this.#read.get(address);
  }

  /** A span that was just written, for a caller who is done with its bytes before it next waits. */
  glanceAt(address: number): Span | undefined {
    return this.#written.peek(address)?.span;
  }

  keepWritten(span: Span): void {
    this.#written.keep(span.address, { span, isHandedOut: false }, 0);
  }

  keepRead(span: Span, readers: number): void {
    this.#read.keep(span.address, span, Math.max(readers - FEW_READERS, 0));
  }

  /** A glance at so many of each kind, of those that were used last. */
  *latest(count: number): Generator<Span> {
    for (const { span } of firstOf(this.#written.values(), count)) yield span;
    yield* firstOf(this.#read.values(), count);
  }

  clear(): void {
    this.#written.clear();
    this.#read.clear();
  }
}

function* firstOf<Item>(items: Iterable<Item>, count: number): Generator<Item> {
  for (const item of items) {
    if (count-- === 0) return;
    yield item;
  }
}
