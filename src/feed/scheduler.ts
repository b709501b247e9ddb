/** How long subscribers may hold the thread before the log, new requests and timers get their turn. */
const SLICE_MS = 2;

/** Gives subscribers turns, first come first served, those near the tip ahead of those that replay. */
export class Scheduler {
  readonly #live = new Line();
  readonly #replaying = new Line();
  #serving = false;

  turn(isLive: boolean): Promise<void> {
    if (!this.#serving) this.#serveSoon();
    return new Promise((resolve) => (isLive ? this.#live : this.#replaying).push(resolve));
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
