import type { Log } from "./log.ts";
import type { Segment } from "./segment.ts";

/** A transaction that takes this share of the size limit would be trimmed almost as soon as it had committed. */
const LARGE_SHARE = 0.75;
/** Ordinary transactions never make a segment overshoot by this much, so a segment this large needs no search. */
const BEYOND_DOUBT_BYTES = 8 << 20;
/** How long a large transaction is always kept, since a subscriber that polls cannot be seen between its pages. */
const GRACE = { LEAST_MS: 30_000, BYTES_PER_MS: 2000 } as const;
/** A reader that is seen to be behind gets this many times as long. */
const READER_PATIENCE = 10;
/** At most this many segments are spared, so that the disk does not fill up. */
const MOST_SPARED = 3;

/** Finds the segments that retention by size must leave out of account for now, so that they can be read at all. */
export class LargeTransactions {
  readonly #log: Log;
  readonly #largeBytes: number;
  readonly #verdicts = new WeakMap<Segment, boolean>();

  constructor(log: Log, limitBytes: number) {
    this.#log = log;
    this.#largeBytes = limitBytes * LARGE_SHARE;
  }

  /** @param slowest Gives the lowest address that any subscriber or consumer has yet to read. */
  spared(now: number, slowest: () => number): Segment[] {
    return this.#log.segments
      .filter((segment, i, segments) => {
        const bytes = segment.end - segment.first;
        const closedAt = segments[i + 1]?.opening.createdAt;
        if (bytes <= this.#largeBytes) return false;
        if (closedAt === undefined) return true;
        const graces = (now - closedAt) / (GRACE.LEAST_MS + bytes / GRACE.BYTES_PER_MS);
        return (graces < 1 || (graces < READER_PATIENCE && slowest() < segment.end)) && this.#mayHoldOne(segment);
      })
      .slice(-MOST_SPARED);
  }

  /** Says yes until a search, which the first call starts, has shown otherwise. */
  #mayHoldOne(segment: Segment): boolean {
    if (this.#largeBytes < BEYOND_DOUBT_BYTES && !this.#verdicts.has(segment)) {
      this.#verdicts.set(segment, true);
      // What cannot be read is not worth keeping.
      void this.#search(segment)
        .catch(() => false)
        .then((found) => this.#verdicts.set(segment, found));
    }
    return this.#verdicts.get(segment) ?? true;
  }

  async #search(segment: Segment): Promise<boolean> {
    for (let address = segment.first, bytes = 0; address < segment.end;) {
      const span = await segment.read(address);
      for (const { start, end, more } of span.entries) {
        bytes += end - start;
        if (bytes > this.#largeBytes) return true;
        if (!more) bytes = 0;
      }
      address = span.end;
    }
    return false;
  }
}
