import { setTimeout as sleep } from "node:timers/promises";
import type { Log } from "../log/log.ts";
import { placeAt, seek } from "../log/seek.ts";
import type { Place } from "../log/seek.ts";
import type { Capture } from "../model/capture.ts";
import { decodeCheckpoint } from "../model/checkpoint.ts";
import { Refusal } from "../model/errors.ts";
import type { GtidSet } from "../model/gtid/gtid-set.ts";
import type { Status } from "../model/status.ts";
import { displayName, tableKey } from "../model/table-name.ts";
import type { TableShape } from "../model/table-shape.ts";
import { barrier } from "./barrier.ts";
import { Batches } from "./batches.ts";
import { Convoy } from "./convoy.ts";
import { Cursor } from "./cursor.ts";
import type { CursorContext } from "./cursor.ts";
import { Subscription } from "./delivery/subscription.ts";
import type { Health, Transport } from "./delivery/subscription.ts";
import type { FilterSpec } from "./filters/filter-spec.ts";
import { Filter } from "./filters/filter.ts";
import { parseInstant } from "./filters/moments.ts";
import type { Scope } from "./filters/scope-claims.ts";
import { warningsFor } from "./filters/warnings.ts";
import { IdleSubscribers } from "./idle-subscribers.ts";
import type { Reader } from "./reader.ts";
import { isSnapshotCheckpoint, isSyncCheckpoint, plainCheckpoint } from "./sealed-checkpoint.ts";
import { checkpointAtTime, isBeginning } from "./seek-time.ts";
import type { Holding } from "./shares/memory.ts";
import { Shares } from "./shares/shares.ts";
import type { Share } from "./shares/shares.ts";

/** How long a request waits for the feed to begin, or to reach its checkpoint, before it is told to retry. */
const PATIENCE_MS = 3000;
const RETRY_MS = 25;
const LISTED_SUBSCRIBERS = 20;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** What a JWT allows. */
export interface Grant extends Scope {
  /** Tells one token from another. */
  readonly id: string;
  readonly expiresAt: number;
  readonly snapshot: boolean;
}

export interface FeedRequest extends FilterSpec {
  /** `now`, `earliest`, `snapshot`, a time or a checkpoint. */
  readonly from: string;
}

/** What the feed asks of MySQL: the rows of snapshots and reloads, and what it has committed. */
export interface Snapshots {
  open(feed: Feed, from: string, filter: Filter): Promise<Reader>;
  committed?(feed: Feed, share: Share): Promise<GtidSet>;
}

interface Opened {
  /** Missing only on a feed that halted before it ever streamed. */
  readonly reader?: Reader;
  readonly warnings: string[];
}

interface FeedOptions {
  readonly log: Log;
  readonly health: Health;
  /** What the gateway captures now. */
  readonly capture: () => Capture;
  readonly maxSubscribers: number;
  readonly maxSubscribersPerToken: number;
  readonly snapshots?: Snapshots;
}

/** Admits subscribers, and finds each its place in the log. */
export class Feed {
  readonly log: Log;
  readonly health: Health;
  readonly shares: Shares;
  readonly #options: FeedOptions;
  readonly #cursors: CursorContext;
  readonly #subscriptions = new Set<Subscription>();
  /** Whether the open subscribers' filters were built for a source that folds names. */
  #foldsNames: boolean | undefined;
  #closed = false;

  constructor(options: FeedOptions) {
    const { log, health } = (this.#options = options);
    this.log = log;
    this.health = health;
    this.shares = new Shares(options);
    this.#cursors = {
      log,
      idle: new IdleSubscribers(log),
      shares: this.shares,
      batches: new Batches(log),
      convoy: new Convoy(log),
    };
    log.on("advance", () => this.#followNameCase());
    health.on("change", () => {
      for (const { reader } of this.#subscriptions) reader?.wake();
    });
  }

  /** What the gateway captures now. */
  get capture(): Capture {
    return this.#options.capture();
  }

  /** A filter that matches names as the source does. @throws Refusal */
  filterOf(spec: FilterSpec, scope?: Scope): Filter {
    this.#foldsNames = this.capture.foldsNames;
    return new Filter(spec, scope, this.#foldsNames);
  }

  /** @throws Refusal */
  async subscribe(transport: Transport, request: FeedRequest, grant?: Grant): Promise<Subscription> {
    const share = this.shares.of(grant);
    const freeSeat = this.shares.takeSeat(share);
    let filterMemory: Holding | undefined;
    const leave = (): void => {
      filterMemory?.release();
      freeSeat();
    };
    const admit = (filter: Filter): void => void (filterMemory = share.holdFilter(filter));
    const { reader, warnings } = await share
      .turn(true)
      .then(() => this.#open(transport, request, grant, admit))
      .catch((error: unknown) => {
        leave();
        throw error;
      });
    let expiry: NodeJS.Timeout | undefined;
    const subscription = new Subscription(this, share, transport, reader, () => {
      clearTimeout(expiry);
      if (this.#subscriptions.delete(subscription)) leave();
    });
    if (warnings.length > 0) subscription.warnings = warnings;
    const watchExpiry = (at: number): void => {
      if (Date.now() >= at) subscription.end(new Refusal("token_expired"));
      else expiry = setTimeout(watchExpiry, Math.min(at - Date.now(), LONGEST_TIMER_MS), at);
    };
    if (grant) watchExpiry(grant.expiresAt);
    this.#subscriptions.add(subscription);
    if (this.#closed) subscription.end("shutdown");
    return subscription;
  }

  /** A cursor at `now`, `earliest` or a checkpoint, in a log that has begun. */
  async openCursor(from: string, filter: Filter): Promise<Cursor> {
    const { tip, segments } = this.log;
    const [oldest] = segments;
    if (tip && from === "now") return new Cursor(this.#cursors, filter, placeAt(tip.address), tip.checkpoint);
    if (oldest && from === "earliest")
      return new Cursor(this.#cursors, filter, placeAt(oldest.first), oldest.opening.checkpoint);
    return new Cursor(this.#cursors, filter, await this.#seekWhenReached(from, this.shares.of(filter.scope)), from);
  }

  /** The checkpoint that `now`, `earliest` or a time stands for, in a log that has begun. Any other comes back as it is. */
  async checkpointAt(from: string, filter: Filter): Promise<string> {
    if (from === "now") return this.log.tip!.checkpoint;
    if (from === "earliest") return this.log.segments[0]!.opening.checkpoint;
    const micros = parseInstant(from);
    return micros === undefined ? from : checkpointAtTime(this, this.shares.of(filter.scope), micros, PATIENCE_MS);
  }

  /** A checkpoint that lies past all that the source has committed. @throws Refusal */
  async barrier(grant?: Grant): Promise<string> {
    const share = this.shares.of(grant);
    const leave = this.shares.takeSeat(share);
    return barrier(this, async () => this.#options.snapshots?.committed?.(this, share)).finally(leave);
  }

  /** The captured tables at the end of the log, as far as a token may see them. @throws Refusal */
  async tables(grant?: Grant): Promise<TableShape[]> {
    if (!(await this.#waitForLog())) throw new Refusal("unavailable", "The gateway halted before it read its source.");
    // A log that has only just begun is about to learn its tables.
    for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(RETRY_MS)) {
      if (this.log.tables.changedBetween(0, this.log.end) || this.health.upToDate || this.health.halted) break;
    }
    const filter = this.filterOf({}, grant);
    return this.log.tables
      .allAt(this.log.end)
      .filter(({ schema, table }) => filter.showsTable(schema, table) && this.capture.has(schema, table))
      .toSorted((a, b) => (tableKey(a) < tableKey(b) ? -1 : 1))
      .map((table) => ({
        ...table,
        columns: table.columns.filter(
          ({ name }) => table.key?.includes(name) || filter.showsColumn(name, displayName(table)),
        ),
      }));
  }

  status(): Status["subscribers"] {
    const all = [...this.#subscriptions];
    const count = (transport: Transport): number => all.filter((one) => one.transport === transport).length;
    const slowest = all
      .map(({ transport, since, lagBytes }) => ({ transport, since, lagBytes }))
      .toSorted((a, b) => b.lagBytes - a.lagBytes)
      .slice(0, LISTED_SUBSCRIBERS)
      .map(({ transport, since, lagBytes }) => ({ transport, since: new Date(since).toISOString(), lagBytes }));
    return { total: all.length, ws: count("ws"), sse: count("sse"), poll: count("poll"), slowest };
  }

  close(): void {
    this.#closed = true;
    for (const subscription of this.#subscriptions) subscription.end("shutdown");
  }

  /** A log of format 1 does not say that its source folds names, so that may be learned after subscribers have come. */
  #followNameCase(): void {
    if (this.#foldsNames === undefined || this.#foldsNames === this.capture.foldsNames) return;
    this.#foldsNames = undefined;
    const refusal = new Refusal(
      "unavailable",
      "The source matches names in another way than the gateway knew. Resume.",
    );
    for (const subscription of this.#subscriptions) subscription.end(refusal);
  }

  async #open(
    transport: Transport,
    request: FeedRequest,
    grant: Grant | undefined,
    admit: (filter: Filter) => void,
  ): Promise<Opened> {
    const { from, sync } = request;
    const readsTables = sync || from === "snapshot" || isSnapshotCheckpoint(from);
    const snapshots = readsTables ? this.#options.snapshots : undefined;
    if (snapshots && grant?.snapshot === false) throw new Refusal("forbidden", "The token does not allow snapshots.");
    if (!isBeginning(from)) decodeCheckpoint(plainCheckpoint(from));
    if (!sync && isSyncCheckpoint(from)) {
      throw new Refusal("invalid_request", "That checkpoint was given under sync=true, and resumes only with it.");
    }
    if (!(await this.#waitForLog())) return { warnings: [] };
    // Only a log that has begun says whether names fold.
    const filter = this.filterOf(request, grant);
    filter.assertCapturedBy(this.capture);
    admit(filter);
    const reader = await (snapshots?.open(this, from, filter) ?? this.#openInLog(transport, from, filter));
    // Of a run of pages, only the first has warnings.
    if (transport === "poll" && !isBeginning(from)) return { reader, warnings: [] };
    return { reader, warnings: [...warningsFor(filter, this.log.tables, this.log.end), ...(reader.warnings ?? [])] };
  }

  async #openInLog(transport: Transport, from: string, filter: Filter): Promise<Reader> {
    if (parseInstant(from) !== undefined) from = await this.checkpointAt(from, filter);
    if (transport === "sse" && (filter.hasWhere || filter.changed)) await this.#assertNoMissingColumn(from, filter);
    return this.openCursor(from, filter);
  }

  /** Says whether the log has begun. It will not while the feed is halted. @throws Refusal */
  async #waitForLog(): Promise<boolean> {
    for (const deadline = Date.now() + PATIENCE_MS; this.log.tip === undefined; await sleep(RETRY_MS)) {
      if (this.health.halted) return false;
      if (Date.now() > deadline) throw new Refusal("unavailable", "The gateway has yet to reach its source.");
    }
    return true;
  }

  /** An EventSource reconnects for ever after an error within a stream, so a missing column is refused before it opens. */
  async #assertNoMissingColumn(from: string, filter: Filter): Promise<void> {
    const scout = await this.openCursor(from, filter);
    try {
      for (const { checkpoint } = scout; !scout.atTip && scout.checkpoint === checkpoint; await scout.read()) {
        await this.shares.of(filter.scope).turn(false);
      }
    } finally {
      scout.close();
    }
  }

  async #seekWhenReached(checkpoint: string, share: Share): Promise<Place> {
    for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(RETRY_MS)) {
      try {
        return await share.logReads.run(checkpoint, () => seek(this.log, checkpoint));
      } catch (error) {
        if (!(error instanceof Refusal) || error.code !== "checkpoint_ahead") throw error;
        if (this.health.halted)
          throw new Refusal("checkpoint_ahead", "This gateway halted before it reached the checkpoint.");
        if (Date.now() > deadline)
          throw this.#isFromAnotherHistory(checkpoint) ? new Refusal("checkpoint_unknown") : error;
      }
    }
  }

  /** A checkpoint with more transactions than the source, yet older than the source's last commit, is not merely ahead. */
  #isFromAnotherHistory(checkpoint: string): boolean {
    const { committedAt } = decodeCheckpoint(checkpoint);
    const { tip } = this.log;
    return (
      this.health.upToDate && !!tip && committedAt !== 0 && committedAt < decodeCheckpoint(tip.checkpoint).committedAt
    );
  }
}
