import { readPage } from "../feed/delivery/page.ts";
import type { PageLimits, RawPage } from "../feed/delivery/page.ts";
import type { Subscription } from "../feed/delivery/subscription.ts";
import { isSnapshotCheckpoint } from "../feed/sealed-checkpoint.ts";
import { NeedsMysql } from "../feed/upstream.ts";
import { Refusal } from "../model/errors.ts";
import { hasMore } from "../model/layout/outgoing.ts";
import { withAnySignal } from "../model/timing/any-signal.ts";
import type { ConsumerContext } from "./context.ts";
import { changesIn, firstTransactionOf } from "./page.ts";
import { placeOf } from "./peers.ts";
import type { ConsumerRecord } from "./record.ts";
import type { StoredRecord } from "./stored-record.ts";

/** Only one of a consumer's long polls can get the page, and each takes a seat that other subscribers could use. */
const MAX_READS = 100;

/** A refusal for what only this gateway lacks. The same request may succeed on another. */
export class Yielded extends Refusal {
  constructor(why: string) {
    super("unavailable", `This gateway cannot serve the consumer just now, and another may. ${why}`);
  }
}

/** Reads a consumer's pages from this gateway's log, and changes nothing. */
export class PageReader {
  readonly #context: ConsumerContext;
  readonly #stored: StoredRecord;
  readonly #reading = new Set<Subscription>();
  #reads = 0;

  constructor(context: ConsumerContext, stored: StoredRecord) {
    this.#context = context;
    this.#stored = stored;
  }

  /** Whether a read is on its way through the log, rather than waiting at its end. */
  get isScanning(): boolean {
    return [...this.#reading].some(({ lagBytes }) => lagBytes > 0);
  }

  /**
   * The page that follows a record's position. It ends early on `stop`, or when the record changes.
   * A halt or an obstacle is given only once no other gateway may get past it.
   * @throws Refusal
   */
  async read(start: ConsumerRecord, limits: PageLimits, stop?: AbortSignal): Promise<RawPage> {
    if (this.#reads >= MAX_READS) {
      throw new Refusal("too_many_subscribers", `At most ${MAX_READS} pulls may wait for one consumer.`);
    }
    const othersMayPass = (): Promise<boolean> => this.#context.peers.mayPass(placeOf(this.#stored.name, start));
    this.#reads++;
    try {
      const page = await this.#readLog(start, limits, stop);
      if (!page.halted || !(await othersMayPass())) return page;
      if (page.messages.length > 1) return { ...page, messages: changesIn(page), halted: false };
      throw new Yielded(`It has halted (${this.#context.feed.health.halted?.reason}).`);
    } catch (error) {
      if (error instanceof NeedsMysql) throw new Yielded(error.message);
      if (mayBeOfThisLog(error, start) && (await othersMayPass())) throw new Yielded(`Here it meets ${error.code}.`);
      throw error;
    } finally {
      this.#reads--;
    }
  }

  /** Like `read`, but with no more than one transaction. */
  async readOne(start: ConsumerRecord, limits: PageLimits, stop?: AbortSignal): Promise<RawPage> {
    const page = await this.read(start, { ...limits, limit: 1 }, stop);
    if (!changesIn(page).some(hasMore)) return page;
    return firstTransactionOf(await this.read(start, { ...limits, waitMs: 0 }, stop));
  }

  async #readLog(start: ConsumerRecord, limits: PageLimits, stop: AbortSignal | undefined): Promise<RawPage> {
    const subscription = await this.#context.feed.subscribe("poll", { ...start.settings, from: start.checkpoint });
    return withAnySignal([this.#stored.outdated, ...(stop ? [stop] : [])], (signal) => {
      const leave = (): void => subscription.end("left");
      signal.addEventListener("abort", leave);
      if (signal.aborted || this.#stored.current !== start) leave();
      this.#reading.add(subscription);
      return readPage(subscription, limits).finally(() => this.#reading.delete(subscription));
    });
  }
}

/** Other gateways look ahead of a consumer only outside a snapshot. Within one they know only if they hold its position. */
function mayBeOfThisLog(error: unknown, { checkpoint }: ConsumerRecord): error is Refusal {
  if (!(error instanceof Refusal)) return false;
  if (["checkpoint_expired", "checkpoint_unknown", "checkpoint_ahead"].includes(error.code)) return true;
  return !isSnapshotCheckpoint(checkpoint) && (error.code === "data_gap" || error.code === "log_corrupt");
}
