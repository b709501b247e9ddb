import type { PageLimits } from "../feed/delivery/page.ts";
import { ERRORS, Refusal } from "../model/errors.ts";
import { toHalt } from "../model/halts.ts";
import type { ConsumerStatus } from "../model/status.ts";
import type { ConsumerContext } from "./context.ts";
import { DeadLetters, stoppage } from "./dead-letters.ts";
import { configured, moved } from "./edits.ts";
import { isDueToBeSetAside, isNarrowed } from "./failures.ts";
import { acknowledged, advanced, assertPullable, givenBack, leased, leasedForMs } from "./lease.ts";
import { pastHalt } from "./notices.ts";
import { PageReader, Yielded } from "./page-reader.ts";
import type { ConsumerPage } from "./page.ts";
import { placeOf } from "./peers.ts";
import { ConsumerPosition } from "./position.ts";
import type { ConsumerRecord } from "./record.ts";
import type { Settings } from "./settings.ts";
import type { StoredRecord } from "./stored-record.ts";

const LONGEST_ERROR = 1000;

/** One named consumer, as one gateway serves it. Pages are read outside its record's steps, so a long poll holds up nobody. */
export class Consumer {
  readonly stored: StoredRecord;
  readonly position: ConsumerPosition;
  readonly deadLetters: DeadLetters;
  /** Set while a consumer of the same name in the shared store keeps this one in its file. */
  namesake: string | undefined;
  readonly #context: ConsumerContext;
  readonly #reader: PageReader;
  /** What this gateway has run into, as against what the consumer's handler has. It is not stored. */
  #problem: { readonly message: string; readonly since: string; readonly at: string } | undefined;
  #showsObstacle = false;
  readonly #openedAt = new Date().toISOString();

  constructor(context: ConsumerContext, stored: StoredRecord) {
    this.#context = context;
    this.stored = stored;
    this.position = new ConsumerPosition(context, stored);
    this.#reader = new PageReader(context, stored);
    this.deadLetters = new DeadLetters(stored, this.#reader, context.logger);
    stored.on("change", ({ checkpoint, edition }) => {
      if (checkpoint !== stored.current.checkpoint || edition !== stored.current.edition) this.clearProblem();
    });
  }

  status(): ConsumerStatus {
    const { name, current: record } = this.stored;
    const { webhook } = record.settings;
    return {
      name,
      checkpoint: record.checkpoint,
      ...this.position.lag(),
      leased: leasedForMs(record, Date.now()) > 0,
      webhook: webhook ? new URL(webhook.url).origin : null,
      deadLetters: record.deadLetters?.length ?? 0,
      lastError: this.#lastError(record),
    };
  }

  /** The next page, under a lease if it has changes. */
  async pull(limits: PageLimits, left: AbortSignal): Promise<{ page: ConsumerPage; lease: string | undefined }> {
    const until = Date.now() + limits.waitMs;
    for (;;) {
      const start = await this.stored.refresh();
      assertPullable(start, Date.now());
      const page = await this.nextPage(start, { ...limits, waitMs: Math.max(until - Date.now(), 0) }, left);
      if (page === undefined) continue;
      // Nobody would get the page, and its lease would only keep the next pull out.
      if (left.aborted) return { page, lease: undefined };
      const next = leased(start, page, Date.now());
      if (!(await this.stored.replace(start, next))) continue;
      await this.#updatePosition();
      return { page, lease: next.lease?.id };
    }
  }

  async ack(lease: string, checkpoint: string): Promise<void> {
    await this.stored.change((record) => acknowledged(record, lease, checkpoint));
    await this.#updatePosition();
  }

  /** The handler's own words may quote a row, so they are shown in the status and never logged. */
  async nack(lease: string, error = ""): Promise<void> {
    const message = error.trim().slice(0, LONGEST_ERROR) || "The handler gave the page back.";
    const record = await this.stored.change((before) => givenBack(before, lease, message));
    // If this gateway cannot read the transaction, the next pull sets it aside.
    if (isDueToBeSetAside(record)) await this.deadLetters.setAside(record).catch(() => {});
    await this.#updatePosition();
  }

  async seek(from: string): Promise<void> {
    await this.stored.change((record) => moved(this.#context.feed, record, from));
    await this.#updatePosition();
  }

  async configure(settings: Settings): Promise<void> {
    await this.stored.change((record) => configured(this.#context.feed, record, settings));
  }

  /** The page that follows `start`. Gives nothing if a transaction had to be set aside first, which changes the record. */
  async nextPage(start: ConsumerRecord, limits: PageLimits, stop: AbortSignal): Promise<ConsumerPage | undefined> {
    try {
      if (isDueToBeSetAside(start)) {
        await this.deadLetters.setAside(start);
        return undefined;
      }
      const retried = await this.deadLetters.retryPage(start, limits);
      if (retried) return retried;
      const stopped = stoppage(start);
      if (stopped) throw stopped;
      const page = await this.#reader[isNarrowed(start) ? "readOne" : "read"](start, limits, stop);
      this.clearProblem();
      return page;
    } catch (error) {
      if (error instanceof Refusal && !ERRORS[error.code].retryable) this.report(error);
      throw error;
    }
  }

  /** Brings the lag up to date, and moves past changes that the filter leaves out, so that retention may go on. */
  async skipUnmatched(): Promise<void> {
    const record = this.stored.current;
    const quietUntil = await this.position.lookAhead();
    const isBusy = record.lease !== undefined || record.delivery !== undefined;
    // A pull that is going through the log would have to start again, and will move the consumer itself.
    if (quietUntil && !isBusy && !this.#reader.isScanning && !this.#context.isEdge) {
      const next = advanced(this.#context.feed.health.upToDate ? pastHalt(record) : record, quietUntil);
      if (next !== record && (await this.stored.replace(record, next))) await this.position.lookAhead();
    }
    const { obstacle } = this.position;
    const isFinal = obstacle && !(await this.#context.peers.mayPass(placeOf(this.stored.name, this.stored.current)));
    if (isFinal) this.report(obstacle);
    else if (this.#showsObstacle) this.clearProblem();
    this.#showsObstacle = isFinal === true;
  }

  /** Shows a problem in the status. It is logged once for as long as it stays the same. */
  report(error: unknown): void {
    if (error instanceof Yielded) return;
    // The status takes this one from the record, so that it ends on every gateway at once.
    if (error instanceof Refusal && error.code === "consumer_stopped") return;
    const [message, at] = [describe(error), new Date().toISOString()];
    const isNew = message !== this.#problem?.message;
    if (isNew) this.#context.logger.warn({ consumer: this.stored.name }, message);
    this.#problem = { message, at, since: (!isNew && this.#problem?.since) || at };
  }

  clearProblem(): void {
    this.#problem = undefined;
  }

  #lastError(record: ConsumerRecord): ConsumerStatus["lastError"] {
    const { checkpoint, failure, deadLetters } = record;
    const standing = (message: string, at: string) => ({ message, at, since: at, checkpoint, attempts: 0 });
    if (this.#problem) return { ...this.#problem, checkpoint, attempts: 0 };
    if (failure) {
      const { strikes: _, ...shown } = failure;
      return shown;
    }
    const stopped = stoppage(record);
    if (stopped) return standing(describe(stopped), deadLetters!.at(-1)!.at);
    return this.namesake === undefined ? null : standing(this.namesake, this.#openedAt);
  }

  /** The step has been stored, so a failure here must not fail its request. */
  #updatePosition(): Promise<void> {
    return this.position.update().catch((error: unknown) => this.report(error));
  }
}

/** An unexpected error's own message could quote a row. */
function describe(error: unknown): string {
  if (!(error instanceof Refusal)) return `The gateway failed (${String(toHalt(error).details.code)}).`;
  const { resumeFrom } = error.extras;
  return `${error.code}: ${error.message}${resumeFrom ? ` To go on past it, seek to ${resumeFrom}` : ""}`;
}
