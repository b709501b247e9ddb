import type { Logger } from "pino";
import { readPage } from "../feed/delivery/page.ts";
import type { PageLimits, RawPage } from "../feed/delivery/page.ts";
import type { Subscription } from "../feed/delivery/subscription.ts";
import type { Feed } from "../feed/feed.ts";
import type { FilterSpec } from "../feed/filters/filter-spec.ts";
import { Filter } from "../feed/filters/filter.ts";
import { isSnapshotCheckpoint } from "../feed/snapshot/snapshot-checkpoint.ts";
import { ERRORS, Refusal } from "../model/errors.ts";
import { toHalt } from "../model/halts.ts";
import type { ConsumerStatus } from "../model/status.ts";
import { Turns } from "../model/timing/turns.ts";
import { locate, lookAhead } from "./backlog.ts";
import type { Backlog } from "./backlog.ts";
import { acknowledged, advanced, assertPullable, leased, leasedForMs } from "./lease.ts";
import type { ConsumerRecord } from "./record.ts";
import type { Settings } from "./settings.ts";
import type { ConsumerStore } from "./store.ts";

const GONE = 410;

export interface ConsumerContext {
  readonly feed: Feed;
  readonly store: ConsumerStore;
  readonly retentionBytes: number;
  readonly logger: Logger;
}

/** The checkpoint that `from` stands for just now. @throws Refusal for whatever a subscriber would be refused. */
export async function resolve(feed: Feed, from: string, filter: FilterSpec): Promise<string> {
  const subscription = await feed.subscribe("poll", { ...filter, from });
  subscription.close();
  if (subscription.reader) return subscription.reader.checkpoint;
  throw new Refusal("unavailable", "The feed halted before it ever streamed, so it has no position yet.");
}

/**
 * One named consumer. Its record changes one step at a time, and in memory only once it has on disk.
 * Pages are read outside those steps, so a long poll holds up nobody.
 */
export class Consumer {
  readonly name: string;
  record: ConsumerRecord;
  lastError: ConsumerStatus["lastError"] = null;
  readonly #context: ConsumerContext;
  readonly #turns = new Turns();
  readonly #reading = new Set<Subscription>();
  /** Missing while the position is not in the log. */
  #backlog: Backlog | undefined;
  /** The record for which the backlog is known to begin with a change that it wants. */
  #surveyed: ConsumerRecord | undefined;
  #removed = false;

  constructor(context: ConsumerContext, name: string, record: ConsumerRecord) {
    this.#context = context;
    this.name = name;
    this.record = record;
  }

  /** The lowest address that it has yet to read, unless that is lost already. */
  get address(): number | undefined {
    const { address = -1 } = this.#backlog ?? {};
    return address >= (this.#context.feed.log.segments[0]?.base ?? Infinity) ? address : undefined;
  }

  status(): ConsumerStatus {
    const { name, record, address, lastError } = this;
    const { feed, retentionBytes } = this.#context;
    const { log } = feed;
    const { webhook } = record.settings;
    const isCurrent = address === log.end && !isSnapshotCheckpoint(record.checkpoint);
    return {
      name,
      checkpoint: record.checkpoint,
      lagBytes: address === undefined ? log.bytes : log.end - address,
      lagMs: isCurrent || !this.#backlog ? 0 : Math.max(Math.round(Date.now() - this.#backlog.since), 0),
      // Retention takes whole segments, so the start of this one is what counts.
      headroomBytes: address === undefined ? 0 : Math.max(retentionBytes - (log.end - log.segmentAt(address).base), 0),
      leased: leasedForMs(record, Date.now()) > 0,
      webhook: webhook ? new URL(webhook.url).origin : null,
      lastError,
    };
  }

  /** The next page, under a lease if it has changes. */
  async pull(limits: PageLimits, left: AbortSignal): Promise<{ page: RawPage; lease: string | undefined }> {
    const until = Date.now() + limits.waitMs;
    for (;;) {
      const start = await this.change((record) => record);
      assertPullable(start, Date.now());
      const page = await this.read(start, { ...limits, waitMs: Math.max(until - Date.now(), 0) }, left);
      // Nobody would get the page, and its lease would only keep the next pull out.
      if (left.aborted) return { page, lease: undefined };
      const claimed = await this.changeFrom(start, leased(start, page, Date.now()));
      if (claimed) return { page, lease: claimed.lease?.id };
    }
  }

  async ack(lease: string, checkpoint: string): Promise<void> {
    await this.change((record) => acknowledged(record, lease, checkpoint));
  }

  async seek(from: string): Promise<void> {
    await this.change(async ({ settings, receipts }) => {
      const checkpoint = await resolve(this.#context.feed, from, settings);
      return { settings, checkpoint, receipts };
    });
    this.lastError = null;
    this.#interrupt();
  }

  hasSettings(settings: Settings): boolean {
    return JSON.stringify(settings) === JSON.stringify(this.record.settings);
  }

  /** Keeps the position. A page that waits for the webhook is read again if it would now be another. */
  async configure(settings: Settings): Promise<void> {
    await this.change(async (record) => {
      const keepsFilter = new Filter(settings).key === new Filter(record.settings).key;
      if (!keepsFilter) await this.#assertUsable(settings);
      const keepsPage = keepsFilter && settings.webhook?.maxBytes === record.settings.webhook?.maxBytes;
      const held = settings.webhook ? undefined : record.lease;
      const lease = held && !keepsFilter ? { ...held, outdated: true as const } : held;
      // What a new filter runs into is news, even under the code that the webhook was last given.
      const noticed = keepsFilter ? record.noticed : undefined;
      return { ...record, settings, lease, noticed, delivery: keepsPage ? record.delivery : undefined };
    });
    this.#interrupt();
  }

  async remove(): Promise<void> {
    await this.#turns.take(async () => {
      await this.#context.store.remove(this.name);
      this.#removed = true;
    });
    this.#interrupt();
  }

  /** Brings the lag up to date, and moves a consumer past whatever does not concern it, so that retention may go on. */
  async survey(): Promise<void> {
    if (this.address === undefined) await this.relocate();
    const { record, address } = this;
    const { feed } = this.#context;
    if (address === undefined || record === this.#surveyed) return;
    if (record.lease || record.delivery || isSnapshotCheckpoint(record.checkpoint)) return;
    const { quietUntil, pendingSince, obstacle } = await lookAhead(feed, record.checkpoint, record.settings);
    // A pull that is looking through the log would have to start again, and will move the consumer itself.
    if (this.#removed || [...this.#reading].some(({ lagBytes }) => lagBytes > 0)) return;
    const moved = await this.changeFrom(record, advanced(record, quietUntil));
    if (moved !== this.record || !this.#backlog) return;
    if (obstacle) return this.report(obstacle);
    if (pendingSince !== undefined) this.#surveyed = moved;
    if (pendingSince !== undefined || this.address === feed.log.end) {
      this.#backlog = { ...this.#backlog, since: pendingSince ?? Date.now() };
    }
  }

  /** Finds the position in the log anew. */
  relocate(): Promise<void> {
    return this.#turns.take(() => this.#locate());
  }

  /** Shows a failure in the status. It is logged once for as long as it stays the same. */
  report(error: unknown): void {
    const message = describe(error);
    if (message !== this.lastError?.message) this.#context.logger.warn({ consumer: this.name }, message);
    this.lastError = { at: new Date().toISOString(), message };
  }

  /** Reads the page that follows a record's position, and changes nothing. */
  async read(start: ConsumerRecord, limits: PageLimits, stop: AbortSignal): Promise<RawPage> {
    try {
      const subscription = await this.#context.feed.subscribe("poll", { ...start.settings, from: start.checkpoint });
      const leave = (): void => subscription.end("left");
      stop.addEventListener("abort", leave);
      if (stop.aborted || this.#removed || this.record !== start) leave();
      this.#reading.add(subscription);
      const page = await readPage(subscription, limits).finally(() => {
        this.#reading.delete(subscription);
        stop.removeEventListener("abort", leave);
      });
      this.lastError = null;
      return page;
    } catch (error) {
      if (error instanceof Refusal && !ERRORS[error.code].retryable) this.report(error);
      throw error;
    }
  }

  /** Takes one step, and gives the record once it is durable. */
  change(step: (record: ConsumerRecord) => ConsumerRecord | Promise<ConsumerRecord>): Promise<ConsumerRecord> {
    return this.#turns.take(async () => {
      if (this.#removed) throw new Refusal("not_found", `The consumer ${this.name} has been deleted.`);
      const [before, after] = [this.record, await step(this.record)];
      if (after === before) return after;
      await this.#context.store.save(this.name, after);
      this.record = after;
      if (after.checkpoint !== before.checkpoint) await this.#locate();
      return after;
    });
  }

  /** Takes a step that was worked out from `start`, unless another has been taken since. */
  async changeFrom(start: ConsumerRecord, next: ConsumerRecord): Promise<ConsumerRecord | undefined> {
    return (await this.change((record) => (record === start ? next : record))) === next ? next : undefined;
  }

  async #locate(): Promise<void> {
    this.#surveyed = undefined;
    try {
      this.#backlog = await locate(this.#context.feed.log, this.record.checkpoint);
    } catch (error) {
      if (error instanceof Refusal && error.status === GONE) this.#backlog &&= { ...this.#backlog, address: -1 };
      this.report(error);
    }
  }

  /** A consumer that is stuck at a gap may be given a new filter, which a seek will then use. */
  async #assertUsable(filter: FilterSpec): Promise<void> {
    await resolve(this.#context.feed, this.record.checkpoint, filter).catch((error: unknown) => {
      if (!(error instanceof Refusal && error.status === GONE)) throw error;
    });
  }

  /** Ends the long polls, which then start again from the record as it is now. */
  #interrupt(): void {
    for (const subscription of this.#reading) subscription.end("left");
  }
}

/** An unexpected error's own message could quote a row. */
function describe(error: unknown): string {
  if (typeof error === "string") return error;
  if (!(error instanceof Refusal)) return `The gateway failed (${String(toHalt(error).details.code)}).`;
  const { resumeFrom } = error.extras;
  return `${error.code}: ${error.message}${resumeFrom ? ` To go on past it, seek to ${resumeFrom}` : ""}`;
}
