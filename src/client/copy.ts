import { sleep } from "./connection.ts";
import type { Retry } from "./connection.ts";
import { HaltedError } from "./errors.ts";
import { parseJson } from "./exact-json.ts";
import { MemoryStore } from "./memory-store.ts";
import { Progress } from "./progress.ts";
import type { WaitOptions } from "./progress.ts";
import { Bookmark } from "./store.ts";
import type { Store, Write } from "./store.ts";
import { queryOf, subscribeInBatches } from "./subscribe.ts";
import type { SubscribeOptions } from "./subscribe.ts";
import type { AnyTables, SyncMessage, TableName } from "./types.ts";

/** How often a halted gateway is asked whether an operator has resumed it. */
const HALT_POLL_MS = 2000;

export type CopyStatus =
  /** `loading`: a table is being read. `behind`: changes are on their way. `live`: the copy equals SELECT. */
  | { readonly state: "loading" | "behind" | "live" | "closed"; readonly error?: undefined }
  /** The copy keeps its rows, and goes on by itself. */
  | { readonly state: "reconnecting"; readonly error: unknown }
  | { readonly state: "halted"; readonly error: HaltedError }
  /** For good: the gateway refused the request or the token, or the store threw. */
  | { readonly state: "failed"; readonly error: unknown };

export interface CopyOptions<Tables = AnyTables> extends Omit<
  SubscribeOptions,
  "from" | "ops" | "changed" | "consumer" | "sync" | "parse"
> {
  /** Called after each commit that has writes. */
  readonly onChange?: (writes: Write<Tables>[]) => void;
  readonly onStatus?: (status: CopyStatus) => void;
}

export interface Copy {
  readonly status: CopyStatus;
  /** Resolves once the copy is closed, and rejects if it fails. */
  readonly done: Promise<void>;
  /** Resolves once the copy has been `live`. */
  ready(options?: WaitOptions): Promise<void>;
  /** Resolves once the copy has all that MySQL had committed when this was called, such as your own write. */
  barrier(options?: WaitOptions): Promise<void>;
  /** Resolves once no commit is under way, and none will follow. */
  readonly close: () => Promise<void>;
}

export interface MemoryCopy<Tables = AnyTables> extends Copy {
  /** In no particular order. Empty for a table that has yet to load. */
  rows<Name extends TableName<Tables>>(table: Name): Tables[Name][];
  get<Name extends TableName<Tables>>(table: Name, key: Partial<Tables[Name]>): Tables[Name] | undefined;
}

/** Keeps an exact copy of some tables, in memory or in `store`, through migrations, outages and halts. */
export function keepCopy<Tables = AnyTables>(options: CopyOptions<Tables> & { readonly store: Store<Tables> }): Copy;
export function keepCopy<Tables = AnyTables>(options: CopyOptions<Tables>): MemoryCopy<Tables>;
export function keepCopy({ store, ...options }: CopyOptions & { readonly store?: Store }): Copy {
  if (store) return new RunningCopy(options, store);
  const memory = new MemoryStore();
  return Object.assign(new RunningCopy(options, memory), {
    rows: memory.rows.bind(memory),
    get: memory.get.bind(memory),
  });
}

class RunningCopy implements Copy {
  status: CopyStatus = { state: "loading" };
  readonly done: Promise<void>;
  readonly #options: CopyOptions;
  readonly #store: Store;
  readonly #progress: Progress;
  readonly #closing = new AbortController();
  #hasBeenLive = false;

  constructor(options: CopyOptions, store: Store) {
    this.#options = options;
    this.#store = store;
    this.#progress = new Progress(options, () => queryOf({ ...options, sync: true }));
    this.done = this.#run();
    // A failure that nobody is told of stays an unhandled rejection.
    if (options.onStatus) this.done.catch(() => {});
  }

  ready = (options?: WaitOptions): Promise<void> => this.#wait(this.#progress.until(() => this.#hasBeenLive, options));

  barrier = (options?: WaitOptions): Promise<void> => this.#wait(this.#progress.barrier(options));

  close = (): Promise<void> => {
    this.#closing.abort();
    return this.done.catch(() => {});
  };

  #wait(waiting: Promise<void>): Promise<void> {
    return waiting.catch((error: unknown) => {
      if (this.status.state === "failed") this.done.catch(() => {});
      throw error;
    });
  }

  async #run(): Promise<void> {
    const { signal } = this.#options;
    const close = (): void => this.#closing.abort();
    signal?.addEventListener("abort", close);
    if (signal?.aborted) close();
    try {
      const bookmark = new Bookmark(await this.#store.checkpoint());
      while (!this.#closing.signal.aborted) await this.#followUntilHalt(bookmark);
      this.#progress.end(new Error("The copy has been closed."));
      this.#report({ state: "closed" });
    } catch (error) {
      this.#progress.end(error);
      this.#report({ state: "failed", error });
      throw error;
    } finally {
      signal?.removeEventListener("abort", close);
    }
  }

  async #followUntilHalt(bookmark: Bookmark): Promise<void> {
    const { signal } = this.#closing;
    const onRetry = (retry: Retry): void => {
      this.#report({ state: "reconnecting", error: retry.error });
      this.#options.onRetry?.(retry);
    };
    const options = { ...this.#options, sync: true, from: bookmark.checkpoint, signal, onRetry };
    try {
      for await (const batch of subscribeInBatches<SyncMessage>(options, parseJson)) await this.#apply(batch, bookmark);
    } catch (error) {
      if (!(error instanceof HaltedError)) throw error;
      this.#report({ state: "halted", error });
      await sleep(HALT_POLL_MS, signal);
    }
  }

  async #apply(batch: SyncMessage[], bookmark: Bookmark): Promise<void> {
    const writes: Write[] = [];
    let { state } = this.status;
    for (const message of batch) {
      for (const change of message.changes ?? []) bookmark.addWrites(change, writes);
      state = stateAfter(message, state);
    }
    const { checkpoint } = batch.at(-1)!;
    if (writes.length > 0 || checkpoint !== bookmark.checkpoint) {
      bookmark.checkpoint = checkpoint;
      await this.#store.commit(writes, String(bookmark));
    }
    if (writes.length > 0) this.#options.onChange?.(writes);
    this.#hasBeenLive ||= state === "live";
    if (state === "loading" || state === "behind" || state === "live") this.#report({ state });
    this.#progress.reach(checkpoint);
  }

  #report(status: CopyStatus): void {
    const isNews = status.state !== this.status.state;
    this.status = status;
    if (isNews) this.#options.onStatus?.(status);
  }
}

function stateAfter(message: SyncMessage, state: CopyStatus["state"]): CopyStatus["state"] {
  if (message.type === "snapshot") return "loading";
  if (message.type === "transaction") return state;
  if (message.upToDate) return "live";
  return state === "loading" || message.state === "halted" ? state : "behind";
}
