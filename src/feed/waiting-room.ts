import type { Log } from "../log/log.ts";
import type { Span } from "../log/span.ts";
import { ChangeIndex } from "./filters/change-index.ts";
import type { ColumnIndexes } from "./filters/column-index.ts";
import type { Filter } from "./filters/filter.ts";
import { UNMATCHABLE } from "./filters/wire-value.ts";

export interface Sleeper {
  readonly filter: Filter;
  /** Called with a place before which there was nothing for it since it fell asleep at the tip. */
  wakeAt(address: number, checkpoint: string): void;
}

/** Stands, among a column's values, for a row of this table that lacks the column. */
const lackOf = (table: string): string => UNMATCHABLE + table;

/**
 * Wakes cursors when the log grows. Those with a `where` are filed under its values and sleep through everything
 * else, so a change costs its matches and not the number of subscribers.
 */
export class WaitingRoom {
  readonly #log: Log;
  readonly #columns: ColumnIndexes;
  readonly #asleep = { filed: new Set<Sleeper>(), unfiled: new Set<Sleeper>() };
  readonly #filed = new Map<string, Map<string, Set<Sleeper>>>();
  #address = 0;
  #checkpoint = "";

  constructor(log: Log, columns: ColumnIndexes) {
    this.#log = log;
    this.#columns = columns;
    this.#onAdvance();
    log.on("repair", () => this.#wakeAll([...this.#asleep.filed, ...this.#asleep.unfiled]));
    log.on("advance", () => this.#onAdvance());
  }

  add(sleeper: Sleeper): void {
    for (const [column, value] of interestsOf(sleeper.filter)) {
      const values = this.#filed.get(column) ?? new Map<string, Set<Sleeper>>();
      this.#filed.set(column, values.set(value, (values.get(value) ?? new Set()).add(sleeper)));
    }
  }

  remove(sleeper: Sleeper): void {
    for (const [column, value] of interestsOf(sleeper.filter)) {
      const values = this.#filed.get(column);
      if (values?.get(value)?.delete(sleeper) && values.get(value)?.size === 0) values.delete(value);
      if (values?.size === 0) this.#filed.delete(column);
    }
  }

  sleep(sleeper: Sleeper): void {
    this.#asleepLike(sleeper).add(sleeper);
  }

  wake(sleeper: Sleeper): void {
    if (this.#asleepLike(sleeper).delete(sleeper)) sleeper.wakeAt(this.#address, this.#checkpoint);
  }

  #asleepLike({ filter }: Sleeper): Set<Sleeper> {
    return filter.hasWhere ? this.#asleep.filed : this.#asleep.unfiled;
  }

  #wakeAll(sleepers: Iterable<Sleeper> = []): void {
    for (const sleeper of sleepers) this.wake(sleeper);
  }

  #onAdvance(): void {
    const log = this.#log;
    const { filed, unfiled } = this.#asleep;
    this.#wakeAll(unfiled);
    while (filed.size > 0 && this.#address !== log.end) {
      const span = log.peek(this.#address);
      if (span === undefined || !this.#wakeMatches(span)) {
        this.#wakeAll(filed);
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
    const index = ChangeIndex.of(span);
    if (index.notices.size > 0) return false;
    for (const [column, sleepers] of this.#filed) {
      const { changes, lacks } = this.#columns.of(index, column);
      if (lacks.some((lack) => this.#columns.isRemoval(lack))) return false;
      for (const value of changes.keys()) this.#wakeAll(sleepers.get(value));
      for (const { table } of lacks) this.#wakeAll(sleepers.get(lackOf(table.name)));
    }
    return true;
  }
}

function* interestsOf({ conditions, named }: Filter): Generator<[column: string, value: string]> {
  for (const [i, { column, values }] of conditions.entries()) {
    // Every column is filed, if only under a value that never comes, so that its removal is noticed.
    for (const value of [lackOf(""), ...(i === 0 ? values : []), ...named.map(lackOf)]) yield [column, value];
  }
}
