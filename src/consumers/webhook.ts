import { randomUUID } from "node:crypto";
import { pageBody } from "../feed/delivery/page.ts";
import type { RawPage } from "../feed/delivery/page.ts";
import type { Health } from "../feed/delivery/subscription.ts";
import { ERRORS, Refusal } from "../model/errors.ts";
import { outgoing } from "../model/layout/outgoing.ts";
import { backOffMs } from "../model/timing/back-off.ts";
import { rest } from "../model/timing/rest.ts";
import type { Consumer } from "./consumer.ts";
import { advanced } from "./lease.ts";
import type { ConsumerRecord, Delivery } from "./record.ts";
import type { WebhookSettings } from "./settings.ts";
import { postSigned } from "./signed-post.ts";

const RETRY_DELAYS = { firstMs: 250, longestMs: 60_000 };
/** The rest after an empty page. A feed that has halted or is closing gives those without waiting. */
const REST_MS = { idle: 20, halted: 500 };
const PAGE = { limit: 1000, waitMs: 60_000 };

type Outcome = "progressed" | "failed" | keyof typeof REST_MS;

/** Posts a consumer's pages to its endpoint, one at a time and for as long as it takes. */
export class Webhook {
  readonly #consumer: Consumer;
  readonly #settings: WebhookSettings;
  readonly #health: Health;
  readonly #stopping = new AbortController();
  readonly #running: Promise<void>;

  constructor(consumer: Consumer, settings: WebhookSettings, health: Health) {
    this.#consumer = consumer;
    this.#settings = settings;
    this.#health = health;
    this.#running = this.#run();
  }

  /** A request in flight is cut off, and will be repeated. */
  stop(): Promise<void> {
    this.#stopping.abort();
    return this.#running;
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    for (let failures = 0; !signal.aborted;) {
      const { record } = this.#consumer;
      const step = record.delivery ? this.#deliver(record, record.delivery) : this.#prepare(record);
      const outcome = await step.catch((error: unknown): Outcome => {
        this.#consumer.report(error);
        return "failed";
      });
      if (outcome !== "failed") failures = 0;
      if (outcome === "progressed") continue;
      const delayMs = outcome === "failed" ? backOffMs(RETRY_DELAYS, failures++, Math.random()) : REST_MS[outcome];
      await rest(delayMs, signal);
    }
  }

  async #deliver(record: ConsumerRecord, delivery: Delivery): Promise<Outcome> {
    const { signal } = this.#stopping;
    const failure = await postSigned(this.#settings, delivery, signal);
    if (failure !== undefined) {
      if (!signal.aborted) this.#consumer.report(failure);
      return "failed";
    }
    const { checkpoint, notice } = delivery;
    await this.#consumer.changeFrom(record, { ...record, checkpoint, delivery: undefined, noticed: notice });
    this.#consumer.lastError = null;
    return "progressed";
  }

  /** Waits for the next page, and stores it as the delivery. */
  async #prepare(record: ConsumerRecord): Promise<Outcome> {
    const consumer = this.#consumer;
    const { signal } = this.#stopping;
    let page: RawPage;
    let notice: string | undefined;
    try {
      page = await consumer.read(record, { ...PAGE, maxBytes: this.#settings.maxBytes }, signal);
      notice = page.halted ? `halted at ${this.#health.halted?.at}` : undefined;
    } catch (error) {
      if (!(error instanceof Refusal) || ERRORS[error.code].retryable) throw error;
      // Only a seek or a new filter leads past it, and either starts a new webhook.
      notice = error.code;
      if (notice === record.noticed) return "failed";
      const messages = [outgoing(error.toMessage())];
      page = { messages, checkpoint: record.checkpoint, upToDate: false, full: false, halted: false };
    }
    if (signal.aborted) return "progressed";

    const isOldNews = page.halted && notice === record.noticed;
    if (isOldNews) page = { ...page, messages: page.messages.slice(0, -1) };
    if (page.messages.length === 0) {
      await consumer.changeFrom(record, advanced(record, page.checkpoint));
      return isOldNews ? "halted" : "idle";
    }
    const checkpoint = page.checkpoint ?? record.checkpoint;
    const delivery = { id: `msg_${randomUUID()}`, checkpoint, notice, body: Buffer.concat(pageBody(page)) };
    await consumer.changeFrom(record, { ...record, delivery });
    return "progressed";
  }
}
