import { backOffMs } from "../../model/timing/back-off.ts";
import { Doubt, regardless, toDoubt } from "./doubt.ts";
import { Load } from "./load.ts";
import type { StreamPosition } from "./load.ts";
import { firstToGo, shapeOf, withDependents } from "./plan.ts";
import type { TablePlan } from "./plan.ts";
import type { Cause, Wait } from "./states.ts";
import type { Copy } from "./store/copy.ts";
import { deleteStore } from "./store/database.ts";
import { Store, capacityOf } from "./store/store.ts";
import type { StoreOptions } from "./store/store.ts";

interface CopiesOptions extends StoreOptions {
  readonly hidesKeys: () => boolean;
}

const RETRY = { firstMs: 1000, longestMs: 120_000 } as const;
/** After a load, the same table rests for this many times as long, so that MySQL is not read without pause. */
const REST_FACTOR = 3;
/** Pages are not full, and the server's count of rows is an estimate. */
const SIZE_MARGIN = 1.4;
const LASTING_REASONS = new Set(["over_size", "disk_low"]);

const restAfter = ({ began }: Load): number => performance.now() + REST_FACTOR * (performance.now() - began);

/**
 * Which tables have a copy that can be believed, and what the others wait for. A copy is believed only while the same holds
 * of every table through which a cascade can reach it. No failure of the store gets past this class.
 */
export class Copies {
  /** Each by `tableKey`. */
  readonly plans = new Map<string, TablePlan>();
  readonly live = new Map<string, Copy>();
  readonly waits = new Map<string, Wait>();
  /** The tables whose state may have changed. It is for the reader to clear. */
  readonly changed = new Set<string>();
  store: Store | undefined;
  load: Load | undefined;
  /** The count at which a copy last went live. */
  publishedAt = 0n;
  readonly #options: CopiesOptions;
  readonly #position: StreamPosition;
  readonly #onChange: () => void;
  readonly #restsUntil = new Map<string, number>();
  #hasPlanned = false;

  constructor(options: CopiesOptions, position: StreamPosition, onChange: () => void) {
    this.#options = options;
    this.#position = position;
    this.#onChange = onChange;
  }

  /**
   * Call before any rows, or after DDL and before its commit. The first call takes over the copies that the store has.
   * @param outdated The plans that these replace.
   * @param isEmpty Whether a table has just been created, as its plan has it.
   */
  async replan(
    outdated: Iterable<TablePlan>,
    plans: readonly TablePlan[],
    isEmpty: (plan: TablePlan) => boolean,
  ): Promise<void> {
    const storable = plans.filter(({ isStored, obstacle }) => isStored && obstacle === undefined);
    const [isFirst, wanted] = [!this.#hasPlanned, new Map(storable.map((plan) => [plan.id, plan]))];
    const cause: Cause = { reason: isFirst ? "not_loaded" : "redefined", table: undefined };
    this.#hasPlanned = true;
    if (isFirst && storable.length === 0) this.#giveUpStore(cause);
    if (storable.length > 0) await this.openStore(isFirst).catch(toDoubt);
    if (isFirst) for (const [id, { copy }] of this.store?.published ?? []) this.live.set(id, copy);

    const touched = [...(isFirst ? this.live.keys() : [...outdated].map(({ id }) => id)), ...plans.map(({ id }) => id)];
    for (const id of touched) this.plans.delete(id);
    for (const plan of plans) this.plans.set(plan.id, plan);
    this.#change((store) => {
      for (const id of touched) {
        const watched = this.load?.watched.get(id);
        const isLoadOutdated =
          watched?.signature !== this.plans.get(id)?.signature || (this.load?.copies.has(id) && !wanted.has(id));
        if (watched !== undefined && isLoadOutdated) this.#abortLoad();
        if (store.published.get(id)?.signature !== wanted.get(id)?.signature) this.#drop(id);
      }
      for (const plan of storable.filter(isEmpty)) this.#publishEmpty(plan);
    });
    for (const id of touched) {
      if (!wanted.has(id)) this.waits.delete(id);
      else if (!this.live.has(id) && !this.waits.has(id)) this.#await(id, cause);
      this.changed.add(id);
    }
    this.distrust(
      storable.filter(({ id, needs }) => this.live.has(id) && needs.some((need) => !this.live.has(need.id))),
      cause,
    );
  }

  /**
   * Call before the first `replan`. If the store had every table that it needed, and the plans agree with it on those, the
   * other captured tables have got their keys since the log's position. Gives those.
   */
  async findNewcomers(plans: readonly TablePlan[]): Promise<TablePlan[]> {
    const captured = plans.filter(({ isStored, isCaptured }) => isStored && isCaptured);
    if (captured.every(({ obstacle }) => obstacle !== undefined)) return [];
    await this.openStore(true).catch(toDoubt);
    if (!this.store?.isComplete) return [];
    const { published } = this.store;
    const unchanged = plans.filter(({ id, signature }) => published.get(id)?.signature === signature);
    return unchanged.length === published.size ? captured.filter(({ id }) => !published.has(id)) : [];
  }

  /** @param mayKeep Whether what is on disk may be of use. */
  async openStore(mayKeep = false): Promise<Store> {
    if (this.store === undefined && !mayKeep) deleteStore(this.#options.directory);
    return (this.store ??= await Store.open(this.#options));
  }

  /** Gives up these tables' copies, and those of their dependents, to be loaded again. */
  distrust(plans: Iterable<TablePlan>, cause: Cause): void {
    const doubted = [...withDependents(plans)].filter(({ id }) => this.hasCopy(id));
    if (cause.reason === "store_failed" || cause.reason === "disk_low") return this.#giveUpStore(cause);
    if (doubted.length === 0) return this.#onChange();
    for (const { id } of doubted) this.#await(id, cause, this.live.has(id) ? undefined : this.waits.get(id));
    this.#change(() => {
      if (doubted.some(({ id }) => this.load?.copies.has(id))) this.#abortLoad();
      for (const { id } of doubted) this.#drop(id);
    });
  }

  /** For tables that could not be loaded, or cannot be yet. They are tried again after a time that grows. */
  postpone(plans: Iterable<TablePlan>, cause: Cause): void {
    const postponed = [...withDependents(plans)].filter(({ id }) => this.waits.has(id) || this.live.has(id));
    const before = postponed.map(({ id }) => ({ id, wait: this.waits.get(id), bytesPerRow: this.#bytesPerRow(id) }));
    const rested = this.load && cause.reason !== "gave_way" ? restAfter(this.load) : 0;
    this.distrust(postponed, cause);
    for (const { id, wait, bytesPerRow } of before) {
      const failures = wait?.failures ?? 0;
      const dueAt = Math.max(performance.now() + backOffMs(RETRY, failures, 1), rested);
      const measured = LASTING_REASONS.has(cause.reason) ? (bytesPerRow ?? wait?.bytesPerRow) : undefined;
      this.waits.set(id, { cause, dueAt, failures: failures + 1, bytesPerRow: measured });
      this.changed.add(id);
    }
    this.#onChange();
  }

  hasCopy(id: string): boolean {
    return this.live.has(id) || this.load?.copies.has(id) === true;
  }

  /** For a TRUNCATE. */
  empty(plan: TablePlan): void {
    if (!this.live.has(plan.id)) return this.distrust([plan], { reason: "redefined", table: undefined });
    this.#change(() => this.#publishEmpty(plan));
  }

  beginLoad(store: Store, plans: readonly TablePlan[], estimates: Map<string, number>): Load {
    const load = (this.load = new Load(plans, store, this.#position, estimates));
    this.#onChange();
    return load;
  }

  /** Call between transactions. Lets a load go live if it has caught up. */
  finishLoad(): void {
    const { load } = this;
    try {
      if (!load?.catchUp()) return;
    } catch (error) {
      return this.postpone(load!.plans, toDoubt(error));
    }
    this.#endLoad();
    this.#change(() => {
      for (const plan of load.plans) this.#publish(plan, load.copies.get(plan.id)!);
    });
    for (const { id } of load.plans) this.#restsUntil.set(id, restAfter(load));
  }

  /** Call before committed transactions leave for the log. */
  save(): void {
    try {
      this.store?.save();
    } catch (error) {
      this.#giveUpStore(toDoubt(error));
    }
  }

  /** Gives up copies until the store is within its size and the disk's. */
  keepToSize(): void {
    if (this.store === undefined) return;
    if (this.store.spareDiskBytes < 0) return this.postpone(this.#withCopies(), new Doubt("disk_low"));
    while (this.store !== undefined && this.store.spareBytes < 0) {
      const sizeOf = ({ id }: TablePlan): number => this.live.get(id)?.bytes ?? this.load!.expectedBytes(id);
      const first = firstToGo(this.#withCopies(), sizeOf, capacityOf(this.#options.maxBytes));
      if (first === undefined) return this.#giveUpStore(new Doubt("over_size"));
      this.postpone([first], new Doubt("over_size", first.name));
    }
  }

  #withCopies(): TablePlan[] {
    return [...this.live.keys(), ...(this.load?.copies.keys() ?? [])].flatMap((id) => this.plans.get(id) ?? []);
  }

  /**
   * The size of a row in the store. The estimate grows each time that a load runs out of room, so that such loads do
   * not repeat for ever.
   */
  #bytesPerRow(id: string): number | undefined {
    const added = (this.live.get(id) ?? this.load?.copies.get(id))?.added;
    return added?.rows
      ? Math.max(added.bytes / added.rows, this.waits.get(id)?.bytesPerRow ?? 0) * SIZE_MARGIN
      : undefined;
  }

  /** Changes which copies there are, and commits that. */
  #change(work: (store: Store) => void): void {
    try {
      if (this.store !== undefined) {
        work(this.store);
        this.store.isComplete = this.#isComplete();
        this.store.commit();
      }
    } catch (error) {
      this.#giveUpStore(toDoubt(error));
    }
    this.#onChange();
  }

  #isComplete(): boolean {
    for (const { id, isStored } of this.plans.values()) if (isStored && !this.live.has(id)) return false;
    return !this.#options.hidesKeys();
  }

  #publish({ id, signature }: TablePlan, copy: Copy, since = this.#position.count): void {
    if (this.load?.copies.has(id)) this.#abortLoad();
    this.#drop(id);
    this.store!.publish(copy, id, signature, since);
    this.live.set(id, copy);
    this.waits.delete(id);
    this.changed.add(id);
    this.publishedAt = since;
  }

  #publishEmpty(plan: TablePlan): void {
    this.#publish(plan, this.store!.create(shapeOf(plan)), this.#position.count + 1n);
  }

  #drop(id: string): void {
    const copy = this.live.get(id);
    if (copy !== undefined) this.store!.drop(copy, id);
    this.live.delete(id);
  }

  #abortLoad(): void {
    const { load } = this;
    this.#endLoad();
    load?.discard();
  }

  #endLoad(): void {
    for (const id of this.load?.copies.keys() ?? []) this.changed.add(id);
    this.load?.end();
    this.load = undefined;
  }

  #await(id: string, cause: Cause, earlier?: Wait): void {
    // A load that keeps being doubted before its end must rest too.
    const rested = earlier && this.load ? restAfter(this.load) : this.#restsUntil.get(id);
    this.waits.set(id, { failures: 0, ...earlier, cause, dueAt: rested ?? 0 });
    this.changed.add(id);
  }

  #giveUpStore(cause: Cause): void {
    for (const { id } of this.#withCopies()) this.#await(id, cause, this.waits.get(id));
    this.#endLoad();
    this.live.clear();
    this.store?.close();
    regardless(() => deleteStore(this.#options.directory));
    this.store = undefined;
    this.#onChange();
  }
}
