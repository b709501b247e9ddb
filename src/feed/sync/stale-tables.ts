import type { Log } from "../../log/log.ts";
import type { Opening } from "../../log/segment.ts";
import { Capture } from "../../model/capture.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import type { Filter } from "../filters/filter.ts";
import { breaksCopies, changesCapture } from "../gaps.ts";
import { excludedAtTip } from "../snapshot/visible-structure.ts";
import { EVERYTHING, isNames } from "./causes.ts";
import type { Cause, Names } from "./causes.ts";
import { changeBetween } from "./view.ts";
import type { View } from "./view.ts";

export interface Subscriber {
  readonly log: Log;
  readonly filter: Filter;
  readonly view: View;
}

type TableTest = (table: TableName) => boolean;

export const isWithin = ([schema]: Names, table: TableName): boolean => schema === null || schema === table.schema;

export const openingsAt = (log: Log, checkpoint: string): Opening[] =>
  log.segments.map(({ opening }) => opening).filter((one) => one.checkpoint === checkpoint && breaksCopies(one));

/** The tables that some causes stand for. */
export class StaleTables {
  /** Schemas, or all of them, in which it is not known which tables the copy has. */
  readonly wholes: Names[] = [];
  readonly #subscriber: Subscriber;
  readonly #named = new Map<string, TableName>();
  readonly #tests: TableTest[] = [];

  constructor(subscriber: Subscriber, causes: readonly Cause[]) {
    this.#subscriber = subscriber;
    for (const cause of causes) {
      if (isNames(cause)) this.#addNames(cause);
      else if ("view" in cause) this.#addView(cause.view);
      else this.#addOpenings(cause.opening);
    }
    const hasEverything = this.wholes.some(([schema]) => schema === null);
    if (hasEverything) this.wholes = [EVERYTHING];
  }

  has(table: TableName): boolean {
    return this.#named.has(tableKey(table)) || this.#tests.some((test) => test(table));
  }

  /** Those that a copy may hold, whether or not they still exist. All may be named to the subscriber. */
  known(): TableName[] {
    const { log, filter } = this.#subscriber;
    const recorded = this.#tests.length === 0 ? [] : log.tables.recordsAt(log.end);
    const shown = recorded.filter((one) => filter.showsTable(one.schema, one.table) && this.has(one));
    return [...new Map([...shown.map((one) => [tableKey(one), one] as const), ...this.#named]).values()];
  }

  #addNames(names: Names): void {
    const [schema, table] = names;
    if (schema !== null && table !== null) return void this.#named.set(tableKey({ schema, table }), { schema, table });
    this.wholes.push(names);
    this.#addWanted((one) => isWithin(names, one));
  }

  #addWanted(test: TableTest): void {
    this.#tests.push((one) => this.#subscriber.filter.wants(one.schema, one.table) && test(one));
  }

  #addView(earlier: View): void {
    const change = changeBetween(earlier, this.#subscriber.view);
    if (change === undefined) return this.#addNames(EVERYTHING);
    this.#tests.push((table) => change.concerns(table));
    for (const name of change.named) if (change.concerns(name)) this.#named.set(tableKey(name), name);
  }

  #addOpenings(checkpoint: string): void {
    const { log, filter } = this.#subscriber;
    const found = openingsAt(log, checkpoint);
    if (found.length === 0) this.#addNames(EVERYTHING);
    for (const opening of found) {
      const { gap } = opening;
      if (gap && !gap.tablesComplete) this.#addNames(EVERYTHING);
      for (const { schema, table } of gap?.tables ?? [])
        if (filter.wants(schema, table)) this.#addNames([schema, table]);
      const test = captureChange(log, opening);
      if (test) this.#addWanted(test);
    }
  }
}

/** Which tables are captured on one side of an opening only, or with other columns. */
function captureChange(log: Log, opening: Opening): TableTest | undefined {
  const { previous, capture } = opening;
  if (previous === undefined || !changesCapture(opening)) return undefined;
  const [before, after] = [new Capture(previous.capture), new Capture(capture)];
  // A removed pattern takes the renames that it had followed out of the log's state, so older states are asked too.
  const followed = log.segments.flatMap((segment) => segment.opening.state?.exclusions?.followed ?? []);
  followed.push(...excludedAtTip(log).followed);
  const added = after.excludedColumns.following(followed).newSince(before.excludedColumns.patterns);
  const removed = before.excludedColumns.following(followed).newSince(after.excludedColumns.patterns);
  const losesColumn = (name: TableName): boolean => {
    const shape = log.tables.at(name, log.end);
    if (shape === undefined) return added.of(name).length > 0;
    const columns = [...shape.columns.map((column) => column.name), ...log.tables.lostAt(name, log.end)];
    return columns.some(added.testFor(name, shape.key));
  };
  return (name) => {
    const [had, has] = [before.has(name.schema, name.table), after.has(name.schema, name.table)];
    return had !== has || (has && (removed.of(name).length > 0 || losesColumn(name)));
  };
}
