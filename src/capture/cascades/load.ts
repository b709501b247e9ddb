import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { formatCount } from "../../model/quantities.ts";
import type { TransactionSink } from "../transactions/transaction-sink.ts";
import { Doubt } from "./doubt.ts";
import { mayDependOnOrder } from "./order.ts";
import { shapeOf } from "./plan.ts";
import type { TablePlan } from "./plan.ts";
import type { ReadView } from "./read-view.ts";
import { Resolver } from "./resolver.ts";
import type { RowChange } from "./resolver.ts";
import type { Row } from "./rows.ts";
import { entryOf } from "./steps.ts";
import { Backlog } from "./store/backlog.ts";
import type { Copy } from "./store/copy.ts";
import type { Store } from "./store/store.ts";
import { ViewWindow } from "./view-window.ts";

export type StreamPosition = Pick<TransactionSink, "count" | "gtidSet" | "open">;

type Recorded = [count: bigint, table: string, before: Row | undefined, after: Row | undefined, cascades: boolean];

const MOST_VIEWS = 200;
const POLL_MS = 5;
/** A stream that is up to date shows within this time whether a view is spoiled, before any row has been read for nothing. */
const VERDICT_MS = 250;
const REPLAY_TURN_MS = 10;

/**
 * Fills the copies of some tables from one read view, so that the links between them are whole. The stream goes on
 * meanwhile, and its changes are put by, to be replayed on the copies until those have caught up.
 */
export class Load {
  readonly plans: readonly TablePlan[];
  readonly copies: ReadonlyMap<string, Copy>;
  /** Those tables and their parents, as they were planned when it began. */
  readonly watched = new Map<string, TablePlan>();
  /** The table whose rows are being read. */
  reading: TablePlan | undefined;
  readonly began = performance.now();
  readonly #ending = new AbortController();
  /** Aborted once it has gone live, or been given up. */
  readonly signal: AbortSignal = this.#ending.signal;
  readonly #store: Store;
  readonly #position: StreamPosition;
  readonly #estimates: Map<string, number>;
  readonly #resolver: Resolver;
  readonly #backlog: Backlog<Recorded>;
  /** Whether cascades reach it through a table that is not part of it. */
  readonly #isFedFromOutside: boolean;
  #window: ViewWindow | undefined;
  #isRead = false;

  /** @param estimates The rows of each table, by `tableKey`. */
  constructor(plans: readonly TablePlan[], store: Store, position: StreamPosition, estimates: Map<string, number>) {
    this.plans = plans;
    this.#store = store;
    this.#position = position;
    this.#estimates = estimates;
    this.copies = new Map(plans.map((plan) => [plan.id, store.create(shapeOf(plan))]));
    for (const plan of [...plans, ...plans.flatMap(({ links }) => links.map(({ parent }) => parent))]) {
      this.watched.set(plan.id, plan);
    }
    this.#resolver = new Resolver(this.copies);
    this.#backlog = new Backlog(store);
    this.#isFedFromOutside = plans.some(({ needs }) => needs.some(({ id }) => !this.copies.has(id)));
  }

  /** Call at each transaction's first event. */
  begin(): void {
    const { open, count } = this.#position;
    this.#window?.begin(open!.gtid, count + 1n);
  }

  /** Call for every change, logged or derived. */
  record({ plan: { id }, before, after, cascades }: RowChange): void {
    const [plan, window, count] = [this.watched.get(id), this.#window, this.#position.count + 1n];
    if (plan === undefined || window === undefined || count <= window.shownUntil) return;
    const [isOwn, reaches] = [this.copies.has(id), this.#resolver.reaches({ plan, before, after, cascades })];
    if (!isOwn && !reaches) return;
    if (reaches || plan.key.length === 0) window.noteUnrepeatable(count);
    const bytes = [...(before ?? []), ...(after ?? [])].reduce((sum, value) => sum + value.length, id.length);
    this.#backlog.add([count, id, before, after, cascades], bytes);
  }

  /** @param onRows Called after each few, and may abort. */
  async read(view: ReadView, onRows: () => void): Promise<void> {
    const window = await this.#openView(view);
    for (const plan of this.plans) {
      const copy = this.copies.get(plan.id)!;
      this.reading = plan;
      await view.read(plan, (entries, bytes) => {
        this.signal.throwIfAborted();
        copy.add(entries);
        this.#store.noteWritten(bytes);
        onRows();
      });
      if (window.isSpoiled) throw new Doubt("gave_way");
    }
    this.reading = undefined;
    await view.end();
    this.#isRead = true;
  }

  /** Replays for a moment, or waits for a moment if there is little to replay. */
  async replaySome(): Promise<void> {
    const until = performance.now() + REPLAY_TURN_MS;
    this.signal.throwIfAborted();
    while (!this.#backlog.isShort && performance.now() < until) this.#replay();
    await (this.#backlog.isShort ? sleep(POLL_MS) : nextTurn());
  }

  /** Call between transactions. Says whether the copies are now as of the stream's position. */
  catchUp(): boolean {
    if (!this.#isRead || !this.#backlog.isShort || !this.#window!.isPassedBy(this.#position.gtidSet)) return false;
    this.#replay();
    return true;
  }

  describeProgress(id: string): string | undefined {
    const rows = this.copies.get(id)?.added.rows;
    if (rows === undefined) return undefined;
    return `Read ${formatCount(rows)} of about ${formatCount(Math.max(this.#estimates.get(id) ?? 0, rows))} rows.`;
  }

  /** What a copy will come to. */
  expectedBytes(id: string): number {
    const { bytes, added } = this.copies.get(id)!;
    return bytes * Math.max(1, (this.#estimates.get(id) ?? 0) / Math.max(added.rows, 1));
  }

  end(): void {
    this.#ending.abort();
  }

  discard(): void {
    this.#backlog.clear();
    for (const [id, copy] of this.copies) this.#store.drop(copy, id);
  }

  async #openView(view: ReadView): Promise<ViewWindow> {
    for (let views = 0; views < MOST_VIEWS; views++) {
      this.signal.throwIfAborted();
      const { count, gtidSet, open } = this.#position;
      const window = (this.#window = new ViewWindow(open ? count + 1n : count));
      this.#backlog.clear();
      window.open(await view.begin(open ? gtidSet.clone().add(open.gtid) : gtidSet.clone()));
      // A transaction of which only a part has arrived may yet bring a cascade.
      const isDecided = (): boolean =>
        window.isSpoiled || (window.isPassedBy(this.#position.gtidSet) && this.#position.count >= window.maybeUntil);
      for (let waited = 0; waited < VERDICT_MS && !isDecided(); waited += POLL_MS) await sleep(POLL_MS);
      if (!window.isSpoiled) return window;
    }
    throw new Doubt("gave_way");
  }

  #replay(): void {
    const { shownUntil, maybeUntil, isSpoiled } = this.#window!;
    if (isSpoiled) throw new Doubt("gave_way");
    for (const [count, id, before, after, cascades] of this.#backlog.take()) {
      const change = { plan: this.watched.get(id)!, before, after, cascades };
      if (count <= shownUntil) continue;
      if (count <= maybeUntil) this.#overwrite(change);
      else this.#apply(change);
    }
    this.#store.measure();
  }

  #apply(change: RowChange): void {
    // The part of a cascade that lay outside is replayed piece by piece, so it cannot be checked as a whole.
    const isUnchecked = this.#isFedFromOutside && this.#resolver.reaches(change);
    if (isUnchecked && change.plan.family.some((plan) => mayDependOnOrder(plan, change.after === undefined))) {
      throw new Doubt("gave_way");
    }
    this.#resolver.apply(change);
  }

  #overwrite({ plan, before, after }: RowChange): void {
    const copy = this.copies.get(plan.id)!;
    for (const row of [before, after]) if (row !== undefined) copy.erase(entryOf(plan, row).id);
    if (after !== undefined) copy.add([entryOf(plan, after)]);
  }
}
