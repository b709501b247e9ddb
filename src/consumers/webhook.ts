import { randomUUID } from "node:crypto";
import { pageBody } from "../feed/delivery/page.ts";
import { ERRORS, Refusal } from "../model/errors.ts";
import type { ExcludedColumns } from "../model/excluded-columns.ts";
import { outgoing } from "../model/layout/outgoing.ts";
import { withAnySignal } from "../model/timing/any-signal.ts";
import { backOffMs } from "../model/timing/back-off.ts";
import { rest } from "../model/timing/rest.ts";
import type { Consumer } from "./consumer.ts";
import type { ConsumerContext } from "./context.ts";
import { failed, succeeded } from "./failures.ts";
import { advanced } from "./lease.ts";
import { haltNotice, isHalt, wasNoticed } from "./notices.ts";
import { changesIn, summarize } from "./page.ts";
import type { ConsumerPage } from "./page.ts";
import type { Term } from "./peers.ts";
import { bodyIdOf } from "./record.ts";
import type { ConsumerRecord, Delivery } from "./record.ts";
import { postSigned } from "./signed-post.ts";
import type { WebhookSettings } from "./webhook-settings.ts";

/** After the endpoint has failed, and after the gateway could not read or store a page. */
const RETRY_DELAYS = { failed: { firstMs: 250, longestMs: 60_000 }, refused: { firstMs: 250, longestMs: 4000 } };
/** The rest after a step that posted nothing. A feed that has halted or is closing gives empty pages without waiting. */
const REST_MS = { idle: 20, blocked: 500 };
/** How long a gateway leaves a page to the one that sent the last, so that they do not race for every page. */
const DEFERENCE_MS = 2000;
const PAGE = { limit: 1000, waitMs: 60_000 };

type Outcome = "progressed" | keyof typeof RETRY_DELAYS | keyof typeof REST_MS;

/**
 * Posts a consumer's pages to its endpoint, one at a time, for as long as its settings and its position are left alone.
 *
 * Every gateway that shares the consumer runs one. A page is stored together with its sender's term, and only that
 * sender posts it, for as long as the term runs. With no page waiting, any gateway that has the next may store it.
 */
export class Webhook {
  readonly #context: ConsumerContext;
  readonly #consumer: Consumer;
  readonly #settings: WebhookSettings;
  readonly #stopping = new AbortController();
  readonly finished: Promise<void>;
  /** The body of the page that is being sent, and what was excluded when it was read. An edge may learn of more. */
  #sending: { readonly id: string; readonly body: Buffer; readonly excluded: ExcludedColumns } | undefined;
  /** The last page that the endpoint took. If that cannot be stored at once, the page need not be posted again. */
  #acceptedId: string | undefined;

  constructor(context: ConsumerContext, consumer: Consumer, settings: WebhookSettings) {
    this.#context = context;
    this.#consumer = consumer;
    this.#settings = settings;
    this.finished = this.#run();
  }

  /** A request in flight is cut off, and will be repeated. */
  stop(): void {
    this.#stopping.abort();
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    for (let failures = 0; !signal.aborted;) {
      const outcome = await this.#step().catch((error: unknown): Outcome => {
        if (!signal.aborted) this.#consumer.report(error);
        return "refused";
      });
      if (outcome === "progressed" || outcome === "idle") failures = 0;
      if (outcome === "progressed") continue;
      const isRetry = outcome === "failed" || outcome === "refused";
      const delayMs = isRetry ? backOffMs(RETRY_DELAYS[outcome], failures++, Math.random()) : REST_MS[outcome];
      await withAnySignal([signal, this.#consumer.stored.outdated], (either) => rest(delayMs, either));
    }
  }

  async #step(): Promise<Outcome> {
    const { stored } = this.#consumer;
    const { peers } = this.#context;
    const { term } = peers;
    const record = stored.current;
    const { delivery, sender, pause = 0 } = record;
    if (!term?.isRunning() || pause === "gone" || pause > Date.now()) return "blocked";
    if (delivery === undefined) return this.#prepare(record, term);
    if (sender === term.id) return this.#deliver(delivery, term);
    if (sender !== undefined && (await peers.isRunning(sender))) return "blocked";
    await stored.replace(record, { ...record, sender: term.id });
    return "progressed";
  }

  async #deliver(delivery: Delivery, term: Term): Promise<Outcome> {
    const { stored, position } = this.#consumer;
    const { id, notice } = delivery;
    const isOurs = (record: ConsumerRecord): boolean =>
      record.delivery?.id === id && record.sender === term.id && !this.#stopping.signal.aborted;
    // A page that was stored a moment ago is known to stand. Before a later try, another gateway may have dropped it.
    if (stored.current.failure && !isOurs(await stored.refresh())) return "progressed";
    const failure = this.#acceptedId === id ? undefined : await this.#post(delivery, term);
    if (failure === undefined) this.#acceptedId = id;
    else if (!term.isRunning()) return "blocked";

    const before = stored.current.failure;
    const after = await stored.change((record) => {
      if (!isOurs(record)) return record;
      if (failure) return { ...failed(record, delivery, failure), pause: failure.pause };
      const noticed = delivery.letter ? record.noticed : notice;
      return { ...succeeded(record, delivery), delivery: undefined, pause: undefined, noticed };
    });
    this.#consumer.clearProblem();
    if (failure && after.failure?.message === failure.message && before?.message !== failure.message) {
      this.#context.logger.warn({ consumer: stored.name }, failure.message);
    }
    if (isOurs(after)) return "failed";
    this.#sending = undefined;
    await position.update();
    return "progressed";
  }

  async #post(delivery: Delivery, term: Term): ReturnType<typeof postSigned> {
    const { id, first } = delivery;
    const { excluded } = this.#context.feed.log;
    if (this.#sending?.id !== id || this.#sending.excluded !== excluded) {
      this.#sending = { id, excluded, body: await this.#consumer.stored.readBody(bodyIdOf(delivery), first) };
    }
    const { body } = this.#sending;
    return withAnySignal([this.#stopping.signal, term.ended], (signal) =>
      postSigned(this.#settings, { id, body, signal, maySend: () => term.isRunning() && !signal.aborted }),
    );
  }

  /** Waits for the next page, and stores it as the delivery. */
  async #prepare(record: ConsumerRecord, term: Term): Promise<Outcome> {
    const { stored, position } = this.#consumer;
    const { signal } = this.#stopping;
    const { excluded } = this.#context.feed.log;
    const next = await this.#nextPage(record);
    if (next === undefined || signal.aborted) return "progressed";
    const { notice } = next;
    const isAnothers = record.sender !== undefined && record.sender !== term.id;
    const isOldNews = notice !== undefined && wasNoticed(record, notice, isAnothers);
    const page = isOldNews ? { ...next.page, messages: changesIn(next.page), halted: false } : next.page;
    if (isOldNews && !isHalt(notice)) return "refused";

    if (page.messages.length === 0) {
      if (!isAnothers && (await stored.replace(record, advanced(record, page.checkpoint)))) await position.update();
      return isOldNews || isAnothers ? "blocked" : "idle";
    }
    if (isAnothers) await rest(DEFERENCE_MS, signal);
    const [id, body] = [`msg_${randomUUID()}`, Buffer.concat(pageBody(page))];
    const summary = notice === undefined || isHalt(notice) ? summarize(page) : ({ holds: "other" } as const);
    const delivery = { ...summary, id, checkpoint: page.checkpoint ?? record.checkpoint, notice };
    if (await stored.replace(record, { ...record, delivery, sender: term.id }, [{ id, read: () => body }])) {
      this.#sending = { id, body, excluded };
    }
    return "progressed";
  }

  /** A refusal that retrying cannot clear becomes a page with that error. */
  async #nextPage(record: ConsumerRecord): Promise<{ page: ConsumerPage; notice?: string } | undefined> {
    const limits = { ...PAGE, maxBytes: this.#settings.maxBytes };
    try {
      const page = await this.#consumer.nextPage(record, limits, this.#stopping.signal);
      if (!page?.halted) return page && { page };
      // The feed may have been resumed while the other gateways were asked about it.
      const { halted } = this.#context.feed.health;
      return halted && { page, notice: haltNotice(halted.at) };
    } catch (error) {
      if (!(error instanceof Refusal) || ERRORS[error.code].retryable || error.code === "consumer_stopped") throw error;
      const messages = [outgoing(error.toMessage())];
      const page = { messages, checkpoint: record.checkpoint, upToDate: false, full: false, halted: false };
      return { page, notice: error.code };
    }
  }
}
