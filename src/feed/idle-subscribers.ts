import type { Log } from "../log/log.ts";
import type { Span } from "../log/span.ts";
import type { Filter } from "./filters/filter.ts";
import { comparisonsOf, equalitiesOf } from "./filters/predicate.ts";
import type { Comparison, Predicate } from "./filters/predicate.ts";
import type { RowShape } from "./filters/row-shape.ts";
import { Stretch } from "./filters/stretch.ts";
import type { TableRows } from "./filters/table-rows.ts";

/**
 * Indexing a value takes time and memory, so a subscriber that waits for more values than this is woken by all rows of
 * its tables.
 */
const MOST_VALUES = 64;

export interface Sleeper {
  readonly filter: Filter;
  /** Called with the place to go on from. Nothing before that place, since it fell asleep at the tip, concerns it. */
  wakeAt(address: number, checkpoint: string): void;
}

/** Sleepers by a key. A key that has none is not kept. */
class SleepersBy extends Map<string, Set<Sleeper>> {
  add(key: string, sleeper: Sleeper): void {
    this.set(key, (this.get(key) ?? new Set()).add(sleeper));
  }

  remove(key: string, sleeper: Sleeper): void {
    if (this.get(key)?.delete(sleeper) && this.get(key)?.size === 0) this.delete(key);
  }
}

/** The rows that could concern a filter: those that meet one of the equalities, and all rows of the tables. */
interface Interests {
  readonly equalities: readonly Comparison[];
  readonly tables: readonly string[];
}

/**
 * Wakes cursors when the log grows. Each is indexed by what it waits for, and sleeps through everything else. All
 * look-ups start from the rows that were committed, so nothing that a subscriber names adds to the cost of a commit.
 */
export class IdleSubscribers {
  readonly #log: Log;
  readonly #asleep = { indexed: new Set<Sleeper>(), unindexed: new Set<Sleeper>() };
  /** Null for a sleeper that any row could concern. */
  readonly #interests = new Map<Sleeper, Interests | null>();
  /** By column, and then by canonical value. */
  readonly #byValue = new Map<string, SleepersBy>();
  readonly #byTable = new SleepersBy();
  /** By each column that they test, for when a table has lost it. */
  readonly #byColumn = new SleepersBy();
  /**
   * Sleepers with a `where`, by each table that they name. Such a table must have their columns, so they are woken to
   * check that at its first row in each shape.
   */
  readonly #naming = { all: new SleepersBy(), unchecked: new SleepersBy(), shapes: new Map<string, RowShape>() };
  #address = 0;
  #checkpoint = "";

  constructor(log: Log) {
    this.#log = log;
    this.#onAdvance();
    log.on("repair", () => this.#wakeAll([...this.#asleep.indexed, ...this.#asleep.unindexed]));
    log.on("advance", () => this.#onAdvance());
  }

  /** A sleeper stays in the index from its first sleep until it is removed. */
  sleep(sleeper: Sleeper): void {
    if (!this.#interests.has(sleeper)) {
      this.#interests.set(sleeper, this.#chooseInterests(sleeper.filter));
      this.#updateIndex("add", sleeper);
    }
    this.#asleep[this.#interests.get(sleeper) ? "indexed" : "unindexed"].add(sleeper);
  }

  wake(sleeper: Sleeper): void {
    const { indexed, unindexed } = this.#asleep;
    if (unindexed.delete(sleeper) || indexed.delete(sleeper)) sleeper.wakeAt(this.#address, this.#checkpoint);
  }

  remove(sleeper: Sleeper): void {
    this.#updateIndex("remove", sleeper);
    this.#interests.delete(sleeper);
  }

  #chooseInterests(filter: Filter): Interests | null {
    const { tables } = filter;
    const choose = (table: string): Comparison[] | undefined => this.#leastShared(filter.conditionsFor(table));
    const everywhere = choose("");
    if (everywhere) return { equalities: everywhere, tables: [] };
    if (tables.wildcards.length > 0) return null;
    const chosen = [...tables.names].map((table) => ({ table, equalities: choose(table) }));
    return {
      equalities: [...new Set(chosen.flatMap(({ equalities = [] }) => equalities))],
      tables: chosen.filter(({ equalities }) => !equalities).map(({ table }) => table),
    };
  }

  /** Any condition with equalities will do. Values that few others wait for, such as a tenant's own, wake it least. */
  #leastShared(conditions: readonly Predicate[]): Comparison[] | undefined {
    const sharing = (equalities: Comparison[]): number =>
      equalities
        .flatMap((one) => [...one.possibleValues()].map((value) => this.#byValue.get(one.column.name)?.get(value)))
        .reduce((sum, sleepers) => sum + (sleepers?.size ?? 0), 0);
    const options = conditions
      .map(equalitiesOf)
      .filter((equalities) => equalities !== undefined)
      .filter((equalities) => equalities.reduce((sum, { operands }) => sum + operands.length, 0) <= MOST_VALUES);
    if (options.length < 2) return options[0];
    const counts = options.map(sharing);
    return options[counts.indexOf(Math.min(...counts))];
  }

  #updateIndex(action: "add" | "remove", sleeper: Sleeper): void {
    const interests = this.#interests.get(sleeper);
    if (!interests) return;
    for (const equality of interests.equalities) {
      const { name } = equality.column;
      const byValue = this.#byValue.get(name) ?? new SleepersBy();
      for (const value of equality.possibleValues()) byValue[action](value, sleeper);
      if (byValue.size > 0) this.#byValue.set(name, byValue);
      else this.#byValue.delete(name);
    }
    for (const table of interests.tables) this.#byTable[action](table, sleeper);

    const { conditions, changed, named, hasWhere } = sleeper.filter;
    const compared = conditions.flatMap(comparisonsOf).map(({ column }) => column);
    for (const { name } of [...compared, ...(changed?.columns ?? [])]) this.#byColumn[action](name, sleeper);
    const { all, unchecked, shapes } = this.#naming;
    for (const table of hasWhere ? named : []) {
      all[action](table, sleeper);
      unchecked[action](table, sleeper);
      if (!all.has(table)) shapes.delete(table);
    }
  }

  #wakeAll(sleepers: Iterable<Sleeper> = []): void {
    for (const sleeper of sleepers) this.wake(sleeper);
  }

  #onAdvance(): void {
    const log = this.#log;
    const { indexed, unindexed } = this.#asleep;
    this.#wakeAll(unindexed);
    while (indexed.size > 0 && this.#address !== log.end) {
      const span = log.cache.glanceAt(this.#address);
      if (span === undefined || !this.#wakeMatches(span)) {
        this.#wakeAll(indexed);
        break;
      }
      const last = span.entries.at(-1);
      this.#address = span.end;
      if (last && !last.more) this.#checkpoint = span.checkpoint(last);
    }
    this.#address = log.end;
    this.#checkpoint = log.tip?.checkpoint ?? "";
  }

  /** Returns false for a span that may concern anyone. */
  #wakeMatches(span: Span): boolean {
    const { notices, tables } = Stretch.of(span, this.#log.tables);
    if (notices.length > 0) return false;
    for (const rows of tables) this.#wakeFor(rows);
    return true;
  }

  #wakeFor(rows: TableRows): void {
    const { shape } = rows;
    const { name, types, lost } = shape;
    this.#wakeAll(this.#byTable.get(name));
    for (const column of lost) this.#wakeAll(this.#byColumn.get(column));
    for (const column of (this.#byValue.size < types.size ? this.#byValue : types).keys()) {
      const byValue = this.#byValue.get(column);
      if (byValue === undefined || !types.has(column)) continue;
      this.#wakeByValue(rows, column, byValue);
    }
    const { all, unchecked, shapes } = this.#naming;
    if (!all.has(name)) return;
    this.#wakeAll((shapes.get(name) === shape ? unchecked : all).get(name));
    unchecked.delete(name);
    shapes.set(name, shape);
  }

  /** Where waking them costs less than reading the rows, the sleepers look for themselves, in turns of their own. */
  #wakeByValue(rows: TableRows, column: string, byValue: SleepersBy): void {
    const [testing, asleep] = [this.#byColumn.get(column)!, this.#asleep.indexed];
    if (testing.size < rows.length) return this.#wakeAll(testing);
    if (asleep.size < rows.length) return this.#wakeAll([...asleep].filter((sleeper) => testing.has(sleeper)));
    const matched = new Set<Set<Sleeper> | undefined>();
    rows.forEachValue(column, (value) => matched.add(byValue.get(value)));
    for (const sleepers of matched) this.#wakeAll(sleepers);
  }
}
