import { Refusal } from "../model/errors.ts";
import type { ConsumerStatus } from "../model/status.ts";
import { Consumer } from "./consumer.ts";
import type { ConsumerContext } from "./context.ts";
import { created } from "./edits.ts";
import { placeOf } from "./peers.ts";
import { DamagedRecord } from "./record-format.ts";
import type { Settings } from "./settings.ts";
import type { Stored } from "./store.ts";
import { StoredRecord } from "./stored-record.ts";
import { Webhook } from "./webhook.ts";

const MAX_CONSUMERS = 1000;

/** The consumers of one store, each with its webhook running. */
export class ConsumerSet {
  readonly #context: ConsumerContext;
  readonly #consumers = new Map<string, Consumer>();
  /** Those whose records cannot be trusted. They can only be deleted. */
  readonly #damaged = new Map<string, { readonly message: string; readonly at: string }>();
  readonly #webhooks = new Set<Webhook>();
  /** Those that the store has named as changed, and that have yet to be read again. */
  readonly #unread = new Set<string>();
  #isStopped = false;

  constructor(context: ConsumerContext) {
    this.#context = context;
  }

  get all(): Consumer[] {
    return [...this.#consumers.values()];
  }

  /** The lowest address of the log that a consumer has yet to read. A damaged one may need any. */
  get neededAddress(): number {
    if (this.#damaged.size > 0) return 0;
    return Math.min(...this.all.map(({ position }) => position.address ?? Infinity));
  }

  /** The places that this gateway cannot get its consumers past. */
  get stuckPlaces(): number[] {
    return this.all
      .filter(({ position }) => position.isStuck)
      .map(({ stored }) => placeOf(stored.name, stored.current));
  }

  has(name: string): boolean {
    return this.#consumers.has(name) || this.#damaged.has(name);
  }

  status(): ConsumerStatus[] {
    const unknown = { checkpoint: "", lagMs: 0, headroomBytes: 0, leased: false, webhook: null, deadLetters: 0 };
    const damaged = Array.from(this.#damaged, ([name, { message, at }]) => ({
      ...unknown,
      name,
      lagBytes: this.#context.feed.log.bytes,
      lastError: { message, at, since: at, checkpoint: "", attempts: 0 },
    }));
    return [...this.all.map((consumer) => consumer.status()), ...damaged];
  }

  /** Reads whatever has changed in the store. */
  async catchUp(): Promise<void> {
    for (const name of await this.#context.store.changedNames()) this.#unread.add(name);
    for (const name of this.#unread) {
      await this.find(name).catch((error: unknown) => {
        if (!(error instanceof DamagedRecord)) throw error;
      });
      this.#unread.delete(name);
    }
  }

  /** The consumer as the store has it now. @throws Refusal */
  async find(name: string): Promise<Consumer | undefined> {
    const known = this.#consumers.get(name);
    try {
      await known?.stored.refresh();
      const stored = known ? undefined : await this.#context.store.load(name);
      this.#damaged.delete(name);
      const consumer = stored ? this.#add(name, stored) : known;
      await consumer?.position.update();
      return consumer;
    } catch (error) {
      if (known?.stored.isGone) return this.find(name);
      if (error instanceof DamagedRecord && !this.#damaged.has(name)) {
        known?.stored.forget();
        this.#damaged.set(name, { message: error.message, at: new Date().toISOString() });
        this.#context.logger.error({ consumer: name }, error.message);
      }
      throw error;
    }
  }

  /** Creates a consumer at `from`, or gives the one that exists these settings and leaves it where it is. */
  async put(name: string, from: string, settings: Settings): Promise<Consumer> {
    const { feed, store } = this.#context;
    for (;;) {
      const existing = await this.find(name);
      if (existing) return existing.configure(settings).then(() => existing);
      if (this.#consumers.size >= MAX_CONSUMERS) {
        throw new Refusal("invalid_request", `There may be at most ${MAX_CONSUMERS} consumers. Delete one first.`);
      }
      const stored = await store.save(name, await created(feed, from, settings));
      const consumer = stored && this.#add(name, stored);
      if (consumer) return consumer.position.update().then(() => consumer);
    }
  }

  /** Says whether there was one. */
  async remove(name: string): Promise<boolean> {
    const consumer = await this.find(name).catch((error: unknown) => {
      if (!(error instanceof DamagedRecord)) throw error;
    });
    if (!consumer && !this.#damaged.has(name)) return false;
    await (consumer ? consumer.stored.remove() : this.#context.store.remove(name));
    this.#damaged.delete(name);
    return true;
  }

  /** No webhook writes anything once this has resolved. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    for (const webhook of this.#webhooks) webhook.stop();
    await Promise.all(Array.from(this.#webhooks, ({ finished }) => finished));
  }

  /** Two requests may have loaded it at once, and then the first stands. */
  #add(name: string, loaded: Stored): Consumer {
    const known = this.#consumers.get(name);
    if (known) return known;
    const stored = new StoredRecord(this.#context.store, name, loaded, this.#context.feed.log);
    const consumer = new Consumer(this.#context, stored);
    this.#consumers.set(name, consumer);
    stored.removeExcluded().catch((error: unknown) => consumer.report(error));
    let webhook = this.#startWebhook(consumer);
    // Nothing from before an operator's act is posted after it, and no back-off outlasts the act that fixed its cause.
    stored.on("change", ({ edition }) => {
      if (!stored.isGone && edition === stored.current.edition) return;
      webhook?.stop();
      webhook = this.#startWebhook(consumer);
      if (stored.isGone && this.#consumers.get(name) === consumer) this.#consumers.delete(name);
    });
    return consumer;
  }

  #startWebhook(consumer: Consumer): Webhook | undefined {
    const { isGone, current } = consumer.stored;
    if (!current.settings.webhook || isGone || this.#isStopped) return undefined;
    const webhook = new Webhook(this.#context, consumer, current.settings.webhook);
    this.#webhooks.add(webhook);
    void webhook.finished.then(() => this.#webhooks.delete(webhook));
    return webhook;
  }
}
