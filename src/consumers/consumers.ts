import type { Logger } from "pino";
import type { Feed } from "../feed/feed.ts";
import { Refusal } from "../model/errors.ts";
import type { ConsumerStatus } from "../model/status.ts";
import { rest } from "../model/timing/rest.ts";
import { Turns } from "../model/timing/turns.ts";
import { Consumer, resolve } from "./consumer.ts";
import type { ConsumerContext } from "./consumer.ts";
import type { Settings } from "./settings.ts";
import { ConsumerStore } from "./store.ts";
import { Webhook } from "./webhook.ts";

const MAX_CONSUMERS = 1000;
const SURVEY_PERIOD_MS = 1000;
/** Surveys rest this many times as long as they took, so that any number of consumers leaves the disk to the log. */
const SURVEY_REST = 4;

interface ConsumersOptions {
  readonly directory: string;
  readonly feed: Feed;
  readonly retentionBytes: number;
  readonly logger: Logger;
  /** With this, the gateway keeps no consumers, and says this instead. */
  readonly refusal?: string;
}

/** The gateway's named consumers. */
export class Consumers {
  readonly #context: ConsumerContext;
  readonly #refusal: string | undefined;
  readonly #consumers = new Map<string, Consumer>();
  /** Those whose files cannot be trusted. They can only be deleted. */
  readonly #damaged = new Map<string, Refusal>();
  readonly #webhooks = new Map<string, Webhook>();
  /** An operator's acts. */
  readonly #turns = new Turns();
  readonly #stopping = new AbortController();
  readonly #startedAt = new Date().toISOString();
  #surveying = Promise.resolve();

  constructor({ directory, refusal, ...context }: ConsumersOptions) {
    this.#context = { ...context, store: new ConsumerStore(directory) };
    this.#refusal = refusal;
  }

  /** The lowest address of the log that a consumer has yet to read. A damaged one may need any. */
  get neededAddress(): number {
    if (this.#damaged.size > 0) return 0;
    return Math.min(...Array.from(this.#consumers.values(), ({ address = Infinity }) => address));
  }

  status(): ConsumerStatus[] {
    const unknown = { checkpoint: "", lagMs: 0, headroomBytes: 0, leased: false, webhook: null };
    const damaged = Array.from(this.#damaged, ([name, { message }]) => ({
      ...unknown,
      name,
      lagBytes: this.#context.feed.log.bytes,
      lastError: { at: this.#startedAt, message },
    }));
    const sound = Array.from(this.#consumers.values(), (consumer) => consumer.status());
    return [...sound, ...damaged].toSorted((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** Called once the log is recovered, before requests are served and before retention first runs. */
  async start(): Promise<void> {
    if (this.#refusal !== undefined) return;
    const { store, feed, logger } = this.#context;
    for (const name of await store.open()) {
      const record = await store.load(name);
      if (record instanceof Refusal) {
        this.#damaged.set(name, record);
        logger.error({ consumer: name }, record.message);
      } else {
        this.#startWebhook(await this.#add(new Consumer(this.#context, name, record)));
      }
    }
    feed.log.on("repair", () => {
      for (const consumer of this.#consumers.values()) void consumer.relocate();
    });
    this.#surveying = this.#survey();
  }

  /** Nothing is written once this has resolved. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#turns.take(() => Promise.all(Array.from(this.#webhooks.values(), (webhook) => webhook.stop())));
    await this.#surveying;
  }

  /** @throws Refusal on a gateway that keeps no consumers. */
  assertKept(): void {
    if (this.#refusal !== undefined) throw new Refusal("invalid_request", this.#refusal);
  }

  /** @throws Refusal */
  get(name: string): Consumer {
    this.assertKept();
    const consumer = this.#consumers.get(name);
    if (consumer) return consumer;
    throw this.#damaged.get(name) ?? new Refusal("not_found", `There is no consumer named ${name}.`);
  }

  /** Creates a consumer at `from`, or gives the one that exists these settings and leaves it where it is. */
  put(name: string, from: string, settings: Settings): Promise<Consumer> {
    return this.#turns.take(async () => {
      this.assertKept();
      if (this.#consumers.has(name) || this.#damaged.has(name)) {
        const consumer = this.get(name);
        if (consumer.hasSettings(settings)) return consumer;
        return this.#withWebhookPaused(consumer, () => consumer.configure(settings));
      }
      if (this.#consumers.size >= MAX_CONSUMERS) {
        throw new Refusal("invalid_request", `A gateway keeps at most ${MAX_CONSUMERS} consumers. Delete one first.`);
      }
      const { feed, store } = this.#context;
      const record = { settings, checkpoint: await resolve(feed, from, settings), receipts: [] };
      await store.save(name, record);
      const consumer = await this.#add(new Consumer(this.#context, name, record));
      this.#startWebhook(consumer);
      return consumer;
    });
  }

  seek(name: string, from: string): Promise<Consumer> {
    return this.#turns.take(() => {
      const consumer = this.get(name);
      return this.#withWebhookPaused(consumer, () => consumer.seek(from));
    });
  }

  remove(name: string): Promise<void> {
    return this.#turns.take(async () => {
      if (this.#damaged.has(name)) {
        await this.#context.store.remove(name);
        this.#damaged.delete(name);
        return;
      }
      const consumer = this.get(name);
      await this.#withWebhookPaused(consumer, async () => {
        await consumer.remove();
        this.#consumers.delete(name);
      });
    });
  }

  async #add(consumer: Consumer): Promise<Consumer> {
    await consumer.relocate();
    this.#consumers.set(consumer.name, consumer);
    return consumer;
  }

  #startWebhook(consumer: Consumer): void {
    const { webhook } = consumer.record.settings;
    if (!webhook || !this.#consumers.has(consumer.name) || this.#stopping.signal.aborted) return;
    this.#webhooks.set(consumer.name, new Webhook(consumer, webhook, this.#context.feed.health));
  }

  /** So that nothing from before an act is posted after it, and no back-off outlasts the act that fixed its cause. */
  async #withWebhookPaused(consumer: Consumer, act: () => Promise<void>): Promise<Consumer> {
    await this.#webhooks.get(consumer.name)?.stop();
    this.#webhooks.delete(consumer.name);
    await act().finally(() => this.#startWebhook(consumer));
    return consumer;
  }

  async #survey(): Promise<void> {
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      const began = performance.now();
      for (const consumer of this.#consumers.values()) {
        if (!signal.aborted) await consumer.survey().catch((error: unknown) => consumer.report(error));
      }
      const restMs = Math.max(SURVEY_PERIOD_MS, (performance.now() - began) * SURVEY_REST);
      await rest(restMs, signal);
    }
  }
}
