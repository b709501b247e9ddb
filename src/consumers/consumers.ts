import type { ConsumerStatus } from "../model/status.ts";
import { rest } from "../model/timing/rest.ts";
import { ConsumerSet } from "./consumer-set.ts";
import type { Consumer } from "./consumer.ts";
import type { ConsumerContext } from "./context.ts";
import { FileStore } from "./file-store.ts";
import { NO_PEERS } from "./peers.ts";
import type { Settings } from "./settings.ts";
import { SharedConsumers } from "./shared-consumers.ts";
import type { SharedStore } from "./shared-consumers.ts";
import { noSuchConsumer } from "./stored-record.ts";

const SKIP_PERIOD_MS = 1000;
/** A round of skipping rests this many times as long as it took, so that any number of consumers leaves the disk to the log. */
const SKIP_REST = 4;

interface ConsumersOptions extends Omit<ConsumerContext, "store" | "peers"> {
  readonly directory: string;
  /** With NATS. */
  readonly sharedStore?: SharedStore;
}

/** The gateway's named consumers: those in its own files, and those that it shares. A file hides a shared one of its name. */
export class Consumers {
  readonly #context: ConsumerContext;
  readonly #fileStore: FileStore;
  readonly #files: ConsumerSet;
  readonly #shared: SharedConsumers | undefined;
  readonly #stopping = new AbortController();
  #skipping = Promise.resolve();

  constructor({ directory, sharedStore, ...context }: ConsumersOptions) {
    const store = (this.#fileStore = new FileStore(directory));
    this.#context = { ...context, store, peers: NO_PEERS };
    this.#files = new ConsumerSet(this.#context);
    this.#shared = sharedStore && new SharedConsumers(this.#context, sharedStore, { store, set: this.#files });
  }

  /** The lowest address of the log that a consumer has yet to read. */
  get neededAddress(): number {
    return Math.min(this.#files.neededAddress, this.#shared?.neededAddress ?? Infinity);
  }

  get #all(): Consumer[] {
    return [...this.#files.all, ...(this.#shared?.set.all ?? [])];
  }

  /** As last seen. What other gateways have done shows within a second. */
  status(): ConsumerStatus[] {
    const shared = this.#shared?.set.status().filter(({ name }) => !this.#files.has(name)) ?? [];
    return [...this.#files.status(), ...shared].toSorted((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** As they are now. @throws Refusal */
  async list(): Promise<ConsumerStatus[]> {
    await (await this.#shared?.reach())?.catchUp();
    return this.status();
  }

  /** Called once the log is recovered, before requests are served and before retention first runs. */
  async start(): Promise<void> {
    await this.#fileStore.open();
    await this.#files.catchUp();
    if (this.#fileStore.hasShared && !this.#shared) {
      this.#context.logger.warn(
        "This gateway has kept its consumers in NATS. Without --publish-url it serves none of those, and retention does not wait for them.",
      );
    }
    this.#context.feed.log.on("repair", () => {
      for (const consumer of this.#all) consumer.position.relocate().catch((error: unknown) => consumer.report(error));
    });
    this.#shared?.start();
    this.#skipping = this.#skipUnmatched();
  }

  /** Nothing is written once this has resolved. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all([this.#files.stop(), this.#shared?.stop(), this.#skipping]);
  }

  /** @throws Refusal */
  async get(name: string): Promise<Consumer> {
    const consumer = (await this.#files.find(name)) ?? (await (await this.#shared?.reach())?.find(name));
    if (consumer) return consumer;
    throw noSuchConsumer(name);
  }

  /** Creates a consumer at `from`, or gives the one that exists these settings and leaves it where it is. */
  async put(name: string, from: string, settings: Settings): Promise<Consumer> {
    return (await this.#homeOf(name)).put(name, from, settings);
  }

  async remove(name: string): Promise<void> {
    if (!(await (await this.#homeOf(name)).remove(name))) throw noSuchConsumer(name);
  }

  async #homeOf(name: string): Promise<ConsumerSet> {
    return this.#files.has(name) ? this.#files : ((await this.#shared?.reach()) ?? this.#files);
  }

  async #skipUnmatched(): Promise<void> {
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      const began = performance.now();
      for (const consumer of this.#all) {
        if (signal.aborted) return;
        await consumer.skipUnmatched().catch((error: unknown) => consumer.stored.isGone || consumer.report(error));
      }
      await rest(Math.max(SKIP_PERIOD_MS, (performance.now() - began) * SKIP_REST), signal);
    }
  }
}
