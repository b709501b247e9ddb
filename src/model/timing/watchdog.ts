const TICKS = 8;

/**
 * Calls back once nothing has fed it for the timeout. It counts its own ticks and does not read a clock, so time for which
 * this thread was blocked or suspended, and could not have heard anything, counts as a single tick.
 */
export class Watchdog {
  readonly #timer: NodeJS.Timeout;
  #quietTicks = 0;
  #excuses = 0;

  constructor(timeoutMs: number, onTimeout: () => void) {
    this.#timer = setInterval(() => {
      if (this.#excuses > 0 || ++this.#quietTicks <= TICKS) return;
      this.stop();
      onTimeout();
    }, timeoutMs / TICKS);
  }

  feed(): void {
    this.#quietTicks = 0;
  }

  /** Suspends the watch for as long as the work takes, since we ourselves are not listening then. */
  async excuse<Result>(work: Promise<Result>): Promise<Result> {
    this.#excuses++;
    const result = await work.finally(() => this.#excuses--);
    this.feed();
    return result;
  }

  stop(): void {
    clearInterval(this.#timer);
  }
}
