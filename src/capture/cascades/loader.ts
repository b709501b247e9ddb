import { setImmediate as nextTurn } from "node:timers/promises";
import type { SourceAddress } from "../../mysql/address.ts";
import { estimateRows } from "../../mysql/catalogue/tables.ts";
import { QueryError } from "../../mysql/rows/result-reader.ts";
import type { SourceQuery } from "../../mysql/source-query.ts";
import type { Copies } from "./copies.ts";
import { Doubt, isSqliteError } from "./doubt.ts";
import type { Load } from "./load.ts";
import { closure, hasDeleteRule } from "./plan.ts";
import type { TablePlan } from "./plan.ts";
import { ReadView } from "./read-view.ts";

interface LoaderOptions {
  readonly copies: Copies;
  readonly source: SourceAddress;
  readonly query: SourceQuery;
  /** Whether the plans are those of the stream's position. No load begins while DDL has yet to be looked into. */
  readonly isPlanned: () => boolean;
  readonly isBetweenTransactions: () => boolean;
}

const ER = {
  LOCK_WAIT_TIMEOUT: 1205,
  TABLE_DEF_CHANGED: 1412,
  TABLE_ACCESS_DENIED: 1142,
  COLUMN_ACCESS_DENIED: 1143,
} as const;

/** Loads the tables that wait for a copy, one group at a time, over one connection that it keeps only while it has work. */
export class Loader {
  readonly #options: LoaderOptions;
  #isRunning = false;
  #timer: NodeJS.Timeout | undefined;
  #view: ReadView | undefined;

  constructor(options: LoaderOptions) {
    this.#options = options;
  }

  /** Call when what the tables wait for has changed. */
  wake(): void {
    if (!this.#isRunning && this.#options.copies.waits.size > 0) void this.#run();
  }

  async #run(): Promise<void> {
    this.#isRunning = true;
    clearTimeout(this.#timer);
    await nextTurn();
    for (let group = this.#nextGroup(); group !== undefined; group = this.#nextGroup()) await this.#load(group);
    this.#view?.close();
    this.#isRunning = false;
    const now = performance.now();
    const dueAt = [...this.#options.copies.waits.values()].reduce(
      (first, wait) => Math.min(first, wait.dueAt > now ? wait.dueAt : first),
      Infinity,
    );
    // One that fell due just now is not among those, so the wait is never long.
    this.#timer = setTimeout(() => this.wake(), Math.min(dueAt - now, 1000)).unref();
  }

  /** Tables between which a cascade can pass are loaded together, and only once those above them can be. */
  #nextGroup(): TablePlan[] | undefined {
    const { copies, isPlanned } = this.#options;
    if (!isPlanned()) return undefined;
    const now = performance.now();
    const waiting = (plans: readonly TablePlan[]): TablePlan[] => plans.filter(({ id }) => copies.waits.has(id));
    const canBegin = (plan: TablePlan): boolean =>
      [...closure([plan], ({ needs }) => waiting(needs))].every(({ id }) => copies.waits.get(id)!.dueAt <= now);
    const groupOf = (first: TablePlan): TablePlan[] => [
      ...closure([first], ({ needs, feeds }) => [...waiting(needs), ...waiting(feeds).filter(canBegin)]),
    ];
    let fallback: TablePlan | undefined;
    for (const id of copies.waits.keys()) {
      const plan = copies.plans.get(id)!;
      if (hasDeleteRule(plan) && canBegin(plan)) return groupOf(plan);
      if (fallback === undefined && canBegin(plan)) fallback = plan;
    }
    return fallback && groupOf(fallback);
  }

  async #load(plans: readonly TablePlan[]): Promise<void> {
    const { copies, source, query, isPlanned, isBetweenTransactions } = this.#options;
    const waits = plans.map(({ id }) => copies.waits.get(id));
    const isOutdated = (): boolean =>
      !isPlanned() ||
      plans.some((plan, i) => copies.plans.get(plan.id) !== plan || copies.waits.get(plan.id) !== waits[i]);
    let begun: Load | undefined;
    try {
      const estimates = await estimateRows(
        query,
        plans.map(({ name }) => name),
      );
      const store = await copies.openStore();
      store.measure();
      const room = Math.min(store.spareBytes, store.spareDiskBytes);
      const tooLarge = plans.find(({ id }, i) => (waits[i]!.bytesPerRow ?? 0) * (estimates.get(id) ?? 0) > room);
      if (tooLarge) throw new Doubt(store.spareBytes <= room ? "over_size" : "disk_low", tooLarge.name);
      const view = (this.#view = this.#view?.isOpen ? this.#view : await ReadView.connect(source, query));
      const isFed = plans.every(({ needs }) => needs.every((need) => copies.live.has(need.id) || plans.includes(need)));
      if (isOutdated() || !isFed || copies.store !== store) return;

      const load = (begun = copies.beginLoad(store, plans, estimates));
      const { signal } = load;
      const close = (): void => view.close();
      signal.addEventListener("abort", close);
      await load.read(view, () => copies.keepToSize());
      signal.removeEventListener("abort", close);
      while (!signal.aborted) {
        if (isBetweenTransactions()) copies.finishLoad();
        if (!signal.aborted) await load.replaySome();
        copies.keepToSize();
      }
    } catch (error) {
      // Whoever aborted it has seen to its tables.
      if (begun ? begun.signal.aborted : isOutdated()) return;
      const doubt = explain(error);
      const culprit = begun?.reading ?? plans.find(({ name }) => name === doubt.table);
      if (begun) this.#view?.close();
      copies.postpone(culprit ? [culprit] : plans, { reason: doubt.reason, table: culprit?.name });
    }
  }
}

/** No failure of a load is a reason to end the stream. */
function explain(error: unknown): Doubt {
  if (error instanceof Doubt) return error;
  if (isSqliteError(error)) return new Doubt("store_failed");
  const errno = error instanceof QueryError ? error.errno : undefined;
  if (errno === ER.TABLE_ACCESS_DENIED || errno === ER.COLUMN_ACCESS_DENIED) return new Doubt("hidden");
  return new Doubt(errno === ER.LOCK_WAIT_TIMEOUT || errno === ER.TABLE_DEF_CHANGED ? "gave_way" : "load_failed");
}
