/** How long subscribers may hold the thread before the log, new requests and timers get their turn. */
const SLICE_MS = 2;

/** Gives subscribers turns, those near the tip ahead of those that replay. */
export class Scheduler {
  readonly #live = new Lines();
  readonly #replaying = new Lines();
  #serving = false;

  turn(isLive: boolean, isNarrow = false): Promise<void> {
    if (!this.#serving) this.#serveSoon();
    const lines = isLive ? this.#live : this.#replaying;
    return new Promise((resolve) => (isNarrow ? lines.narrow : lines.wide).push(resolve));
  }

  #serveSoon(): void {
    this.#serving = true;
    setImmediate(() => void this.#serve());
  }

  async #serve(): Promise<void> {
    const deadline = performance.now() + SLICE_MS;
    // One replaying subscriber goes first in every slice, so that live ones cannot starve them all.
    let next = this.#replaying.shift() ?? this.#live.shift();
    while (next !== undefined) {
      next();
      // Its work runs in the microtasks that this lets through.
      await Promise.resolve();
      if (performance.now() > deadline) return this.#serveSoon();
      next = this.#live.shift() ?? this.#replaying.shift();
    }
    this.#serving = false;
  }
}

/** Served in alternation. A subscriber to everything needs many turns, and must not wait out 10,000 tenants for each. */
class Lines {
  readonly wide = new Line();
  readonly narrow = new Line();
  #isWideNext = false;

  shift(): (() => void) | undefined {
    this.#isWideNext = !this.#isWideNext;
    return this.#isWideNext ? (this.wide.shift() ?? this.narrow.shift()) : (this.narrow.shift() ?? this.wide.shift());
  }
}

/** A queue whose `shift` stays cheap at any length. */
class Line {
  #front: (() => void)[] = [];
  #back: (() => void)[] = [];

  push(waiter: () => void): void {
    this.#back.push(waiter);
  }

  shift(): (() => void) | undefined {
    if (this.#front.length === 0 && this.#back.length > 0) [this.#front, this.#back] = [this.#back.toReversed(), []];
    return this.#front.pop();
  }
}
