import type { Capture } from "../../model/capture.ts";
import type { ExcludedColumns } from "../../model/excluded-columns.ts";
import type { Notice } from "../../model/messages.ts";
import { isSameName } from "../../model/name-case.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import type { Catalogue } from "../../mysql/catalogue/catalogue.ts";
import type { Ddl } from "../../mysql/sql/statement.ts";
import type { BinlogEvent } from "../events/event.ts";
import { collectChangedColumns } from "../events/rows.ts";
import type { TableMap } from "../events/table-map.ts";
import { writeNotice } from "../transactions/transaction-sink.ts";
import type { TransactionSink } from "../transactions/transaction-sink.ts";
import { actionsAfter, anythingIn } from "./effects.ts";
import type { Effect } from "./effects.ts";

interface RowActivity {
  isDeleted: boolean;
  readonly changedColumns: Set<number>;
}

interface NoticeOptions {
  readonly sink: TransactionSink;
  readonly capture: Capture;
  readonly exclusions: { readonly excluded: ExcludedColumns };
  /** Earlier connections may have read keys that reflect this many transactions. */
  readonly countAtReconnect: bigint;
  /** Whether the open transaction's cascades into a table have all been given as rows. */
  readonly hasRows: (child: TableName) => boolean;
}

/**
 * Names the tables that foreign keys may have changed without the server logging it. The binary log does not hold the
 * keys, so they come from the catalogue, whose present may be later than the transaction in hand.
 */
export class Notices {
  readonly #options: NoticeOptions;
  readonly #catalogue: Catalogue;
  /** DDL up to this count may have run before the keys were read for an earlier transaction. */
  #foreseenUntil = 0n;
  readonly #activity = new Map<TableMap, RowActivity>();
  readonly #suspects = new Map<string, TableName>();

  constructor(options: NoticeOptions, catalogue: Catalogue) {
    this.#options = options;
    this.#catalogue = catalogue;
  }

  /** For rows that were deleted or updated while InnoDB ran the keys' actions. */
  noteRows(map: TableMap, event: BinlogEvent, isDeleted: boolean): void {
    const catalogue = this.#catalogue;
    if (catalogue.latestCount > this.#foreseenUntil) this.#foreseenUntil = catalogue.latestCount;
    const hasRule = catalogue.referringTo(map).some((key) => (isDeleted ? key.onDelete : key.onUpdate) !== "none");
    if (!hasRule && !this.#mayHaveHiddenChildren(map)) return;
    let activity = this.#activity.get(map);
    if (activity === undefined) this.#activity.set(map, (activity = { isDeleted: false, changedColumns: new Set() }));
    if (isDeleted) activity.isDeleted = true;
    else collectChangedColumns(map, event, activity.changedColumns);
  }

  /** For a write that was logged as text. */
  noteUnknownRows(table: TableName): void {
    if (this.#catalogue.latestCount > this.#foreseenUntil) this.#foreseenUntil = this.#catalogue.latestCount;
    this.#suspects.set(tableKey(table), table);
  }

  /**
   * Makes good what keys read too late may have hidden: a key that was dropped, or a table's name at the time.
   * Gives the parents from which a cascade may have gone unseen.
   */
  noteDdl({ notices, unlinked }: Ddl): TableName[] {
    const catalogue = this.#catalogue;
    const {
      sink: { count },
      countAtReconnect,
    } = this.#options;
    if (count >= this.#foreseenUntil && (count >= countAtReconnect || catalogue.logsCascadedRows)) return [];
    const children = unlinked === undefined ? [] : [unlinked];
    const parents = [...children];
    for (const notice of notices) {
      const { schema, table } = notice;
      if (notice.op === "drop")
        parents.push(...(table === null ? catalogue.keyedTablesIn(schema) : [{ schema, table }]));
      if (notice.op !== "rename") continue;
      parents.push(notice.to);
      if (unlinked === undefined && catalogue.keysOf(notice.to).length > 0) children.push(notice.to);
    }
    for (const child of children) this.#write({ op: "cascade", ...child });
    const suspects = parents.filter((parent) => catalogue.referringTo(parent).length > 0);
    for (const parent of suspects) this.noteUnknownRows(parent);
    return suspects;
  }

  /** Writes the notices of the open transaction. */
  finish(): Promise<void> | undefined {
    if (this.#activity.size + this.#suspects.size === 0) return undefined;
    const effects = [...this.#suspects.values()].map(anythingIn);
    const doubtful = this.#catalogue.hidesKeys ? [...effects] : [];
    for (const [map, activity] of this.#activity) {
      effects.push(effectOf(map, activity));
      if (this.#mayHaveHiddenChildren(map)) doubtful.push(effects.at(-1)!);
    }
    this.#activity.clear();
    this.#suspects.clear();
    if (doubtful.length > 0) return this.#canFireKeys(doubtful).then((can) => this.#writeAll(effects, can));
    this.#writeAll(effects, false);
    return undefined;
  }

  writeForAnyTable(): void {
    this.#write({ op: "cascade", schema: null, table: null });
  }

  /**
   * A table map flags a parent only if a client of this very server wrote the rows. A replica's applier, whose
   * transactions were first committed at another time, does not set the flag.
   */
  #mayHaveHiddenChildren(map: TableMap): boolean {
    if (!this.#catalogue.hidesKeys) return false;
    const commit = this.#options.sink.open;
    return map.isForeignKeyParent || commit?.originalTime !== commit?.immediateTime;
  }

  /** A key can refer only to columns that have an index. */
  async #canFireKeys(effects: readonly Effect[]): Promise<boolean> {
    if (effects.some(({ isDeleted }) => isDeleted)) return true;
    const described = await this.#catalogue.describe(effects.map(({ table }) => table));
    return effects.some(({ table, mayHaveChanged }) => {
      const columns = described.get(tableKey(table))?.columns;
      return columns?.some(({ name, isIndexed }) => isIndexed && mayHaveChanged(name)) ?? true;
    });
  }

  #writeAll(effects: readonly Effect[], mayReachHidden: boolean): void {
    const catalogue = this.#catalogue;
    const hidden = mayReachHidden ? [...catalogue.keysOfHiddenParents].map(({ parent }) => anythingIn(parent)) : [];
    const fired = new Set(actionsAfter([...effects, ...hidden], catalogue).map(({ key }) => key));
    for (const { child, parent, columns, parentColumns, onDelete, onUpdate } of fired) {
      if (this.#options.hasRows(child)) continue;
      this.#write({ op: "cascade", ...child, foreignKey: { ...parent, columns, parentColumns, onDelete, onUpdate } });
    }
    if (mayReachHidden && catalogue.hidesCaptured) this.writeForAnyTable();
  }

  #write(notice: Notice): void {
    if (notice.schema !== null && !this.#options.capture.has(notice.schema, notice.table)) return;
    writeNotice(this.#options.sink, this.#options.exclusions.excluded.narrowNotice(notice));
    this.#options.sink.markDerived();
  }
}

function effectOf({ schema, table, columnNames = [] }: TableMap, { isDeleted, changedColumns }: RowActivity): Effect {
  const mayHaveChanged = (column: string): boolean => {
    const index = columnNames.findIndex((name) => isSameName(name, column));
    return index < 0 ? changedColumns.size > 0 : changedColumns.has(index);
  };
  return { table: { schema, table }, isDeleted, mayHaveChanged };
}
