import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../model/errors.ts";
import { rest } from "../model/timing/rest.ts";
import { ConsumerSet } from "./consumer-set.ts";
import type { Consumer } from "./consumer.ts";
import type { ConsumerContext } from "./context.ts";
import type { FileStore } from "./file-store.ts";
import type { Peers } from "./peers.ts";
import { DamagedRecord } from "./record-format.ts";
import { bodyIdsOf } from "./record.ts";
import type { ConsumerRecord } from "./record.ts";
import type { ConsumerStore } from "./store.ts";

const PERIOD_MS = { watching: 500, opening: 100, denied: 3000 };
/** How long a request waits for the store to open, before it is told to retry. */
const PATIENCE_MS = 3000;

/** The store will not let this gateway in, and waiting is unlikely to change that. */
export class AccessDenied extends Refusal {
  constructor(message: string) {
    super("unavailable", message);
  }
}

/** A store that several gateways use at once. Its failures are refusals. */
export interface SharedStore extends ConsumerStore {
  /** Tells this data directory from the others. */
  readonly directoryId: number;
  readonly peers: Peers;
  /** Resolves once the store can be read and written. `stuckPlaces` is what it tells the other gateways. */
  open(stuckPlaces: () => number[]): Promise<void>;
  close(): Promise<void>;
}

/** The consumers that this gateway shares with others. It keeps them up to date, and moves those in files to join them. */
export class SharedConsumers {
  readonly set: ConsumerSet;
  readonly #context: ConsumerContext;
  readonly #store: SharedStore;
  readonly #files: { readonly store: FileStore; readonly set: ConsumerSet };
  readonly #stopping = new AbortController();
  #isOpen = false;
  #failure: Refusal | undefined;

  constructor(context: ConsumerContext, store: SharedStore, files: { store: FileStore; set: ConsumerSet }) {
    this.#context = { ...context, store, peers: store.peers };
    this.#store = store;
    this.#files = files;
    this.set = new ConsumerSet(this.#context);
  }

  /** Until the store has been read, its consumers may need any of the log. */
  get neededAddress(): number {
    return this.#isOpen || this.#isNotShared ? this.set.neededAddress : 0;
  }

  /** An account that has never been let in has no consumers there. */
  get #isNotShared(): boolean {
    return this.#failure instanceof AccessDenied && !this.#files.store.hasShared;
  }

  /** Gives nothing while consumers are to be kept in files instead. @throws Refusal */
  async reach(): Promise<ConsumerSet | undefined> {
    for (const deadline = Date.now() + PATIENCE_MS; !this.#isOpen; await sleep(PERIOD_MS.opening / 4)) {
      if (this.#isNotShared && !this.#context.isEdge) return undefined;
      if (this.#failure instanceof AccessDenied || Date.now() > deadline) {
        throw this.#failure ?? new Refusal("unavailable", "The gateway has yet to reach the consumers in NATS.");
      }
    }
    return this.set;
  }

  start(): void {
    void this.#watch();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.set.stop();
    await this.#store.close();
  }

  async #watch(): Promise<void> {
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      try {
        if (!this.#isOpen) await this.#open();
        await this.set.catchUp();
        this.#isOpen = true;
        this.#failure = undefined;
        for (const consumer of this.#files.set.all) {
          if (!signal.aborted) await this.#move(consumer).catch((error: unknown) => consumer.report(error));
        }
      } catch (error) {
        if (!signal.aborted) this.#report(error);
      }
      const state = this.#failure instanceof AccessDenied ? "denied" : this.#isOpen ? "watching" : "opening";
      await rest(PERIOD_MS[state], signal);
    }
  }

  async #open(): Promise<void> {
    await this.#store.open(() => this.set.stuckPlaces);
    await this.#files.store.markShared();
  }

  async #move(consumer: Consumer): Promise<void> {
    const { name } = consumer.stored;
    const { logger } = this.#context;
    if (consumer.namesake !== undefined && this.set.has(name)) return;
    if (await consumer.stored.moveOut((record) => this.#copy(name, record))) {
      return logger.info({ consumer: name }, "The consumer has moved from its file to NATS.");
    }
    consumer.namesake = `There are two consumers named ${name}: one in NATS, and one in a file, which this gateway alone serves. DELETE it here to keep the one in NATS, or on another gateway to keep this one.`;
    logger.error({ consumer: name }, consumer.namesake);
  }

  /** Says whether the shared store now has this consumer. A copy may be there from a move that was cut short. */
  async #copy(name: string, record: ConsumerRecord): Promise<boolean> {
    const movedFrom = `${this.#store.directoryId} ${record.edition}`;
    const bodies = bodyIdsOf(record).map((id) => ({ id, read: () => this.#files.store.readBody(name, id) }));
    try {
      if (!(await this.set.find(name))) await this.#store.save(name, { ...record, movedFrom }, undefined, bodies);
      return (await this.set.find(name))?.stored.current.movedFrom === movedFrom;
    } catch (error) {
      if (error instanceof DamagedRecord && this.set.has(name)) return false;
      throw error;
    }
  }

  #report(error: unknown): void {
    const failure =
      error instanceof Refusal ? error : new Refusal("internal", `Consumers cannot be shared: ${String(error)}`);
    // That NATS cannot be reached is for the publisher or the edge to say.
    const isNews =
      failure.message !== this.#failure?.message && (failure instanceof AccessDenied || failure.code === "internal");
    if (isNews) this.#context.logger.warn(failure.message);
    this.#failure = failure;
  }
}
