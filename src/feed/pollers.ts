/** A poller that has not come back for this long has left. */
const PATIENCE_MS = 10 * 60_000;
const MOST_PLACES = 10_000;

interface Place {
  readonly address: number;
  readonly at: number;
  /** How many pollers are there. */
  count: number;
}

/** Where those who read by pages have got to. Between two pages they have no subscription, and are subscribers all the same. */
export class Pollers {
  /** By the checkpoint that their next request will give, oldest first. */
  readonly #places = new Map<string, Place>();

  /** @param address The lowest that the next page may need. */
  move(from: string, to: string, address: number, now = Date.now()): void {
    const left = this.#places.get(from);
    if (left !== undefined && --left.count === 0) this.#places.delete(from);
    const count = (this.#places.get(to)?.count ?? 0) + 1;
    this.#places.delete(to);
    this.#places.set(to, { address, at: now, count });
    if (this.#places.size > MOST_PLACES) this.#places.delete(this.#places.keys().next().value!);
  }

  /** The lowest address that any of them has yet to read. */
  neededAddress(now = Date.now()): number {
    const recent = [...this.#places.values()].filter(({ at }) => now - at < PATIENCE_MS);
    return Math.min(...recent.map(({ address }) => address));
  }
}
