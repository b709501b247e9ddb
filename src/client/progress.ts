import { hasPassed, isOrderInDoubt } from "./barrier.ts";
import { Connection } from "./connection.ts";
import type { ConnectionOptions, Query } from "./connection.ts";
import type { Page } from "./types.ts";

const PROBE_WAIT_MS = 10_000;

export interface WaitOptions {
  /** Aborting it rejects the wait, and leaves the subscription as it is. */
  readonly signal?: AbortSignal;
}

/** How far a subscriber has got, for those who wait for it to get somewhere. */
export class Progress {
  readonly #options: ConnectionOptions;
  readonly #query: () => Query;
  readonly #ended = new AbortController();
  readonly #waiting = new Set<() => void>();
  #connection: Connection | undefined;
  #checkpoint: string | undefined;

  constructor(options: ConnectionOptions, query: () => Query) {
    this.#options = options;
    this.#query = query;
  }

  /** All up to here has been handled. */
  reach(checkpoint: string): void {
    this.#checkpoint = checkpoint;
    for (const check of this.#waiting) check();
  }

  /** Rejects every wait, now and later. */
  end(error: unknown = new Error("The subscription has ended.")): void {
    this.#ended.abort(error);
    for (const check of this.#waiting) check();
  }

  /** Resolves once the condition holds, which is tested now and after each step. */
  until(condition: () => boolean, { signal }: WaitOptions = {}): Promise<void> {
    return this.#unlessStopped(signal, (stopped) => this.#until(condition, stopped));
  }

  /** Resolves once all that MySQL had committed when this was called has been handled. */
  barrier({ signal }: WaitOptions = {}): Promise<void> {
    return this.#unlessStopped(signal, async (stopped) => {
      let barrier = await this.#askForBarrier(stopped);
      for (;;) {
        const at = this.#checkpoint;
        if (at !== undefined) {
          // A later barrier serves as well, and one from before a reset of the source might never be passed.
          if (isOrderInDoubt(at, barrier)) barrier = await this.#askForBarrier(stopped);
          if (hasPassed(at, barrier) && !isOrderInDoubt(at, barrier)) return;
          if (await this.#hasNothingBetween(at, barrier, stopped)) return;
        }
        await this.#until(() => this.#checkpoint !== at, stopped);
      }
    });
  }

  async #askForBarrier(signal: AbortSignal): Promise<string> {
    return (await this.#ask<{ checkpoint: string }>({ path: "v1/barrier", json: {} }, signal)).checkpoint;
  }

  /** A stream says nothing for seconds of writes that its filter leaves out, so the gateway is asked. */
  async #hasNothingBetween(from: string, until: string, signal: AbortSignal): Promise<boolean> {
    const query = this.#query();
    const isInReload = !hasPassed(from, from);
    if (isInReload || query.consumer !== undefined) return false;
    const waitMs = PROBE_WAIT_MS;
    const call = { path: "v1/changes", query: { ...query, from, until, limit: 1, waitMs }, waitMs };
    // Whatever refuses this request meets the stream too, which knows what to do about it.
    const page = await this.#ask<Page>(call, signal).catch(() => undefined);
    return page?.messages.length === 0 && hasPassed(page.checkpoint ?? "", until);
  }

  async #ask<Answer>(call: Parameters<Connection["read"]>[0], signal: AbortSignal): Promise<Answer> {
    const connection = (this.#connection ??= new Connection(this.#options));
    for (;;) {
      signal.throwIfAborted();
      try {
        return JSON.parse(await connection.read({ ...call, signal }));
      } catch (error) {
        await connection.recover(error, signal);
      }
    }
  }

  #until(condition: () => boolean, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const check = (): void => {
        if (signal.aborted) reject(signal.reason);
        else if (condition()) resolve();
        else return;
        this.#waiting.delete(check);
        signal.removeEventListener("abort", check);
      };
      this.#waiting.add(check);
      signal.addEventListener("abort", check);
      check();
    });
  }

  /** `AbortSignal.any` would leak for as long as the subscription lives, in Node 20. */
  async #unlessStopped(given: AbortSignal | undefined, wait: (stopped: AbortSignal) => Promise<void>): Promise<void> {
    const stopped = new AbortController();
    const stop = (): void => {
      const cause = [given, this.#ended.signal].find((signal) => signal?.aborted);
      if (cause) stopped.abort(cause.reason);
    };
    this.#waiting.add(stop);
    given?.addEventListener("abort", stop);
    stop();
    try {
      await wait(stopped.signal);
    } finally {
      this.#waiting.delete(stop);
      given?.removeEventListener("abort", stop);
    }
  }
}
