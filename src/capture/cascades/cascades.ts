import type { Capture } from "../../model/capture.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import { readForeignKeys } from "../../mysql/catalogue/foreign-keys.ts";
import type { ForeignKey, ForeignKeys } from "../../mysql/catalogue/foreign-keys.ts";
import type { SourceQuery } from "../../mysql/source-query.ts";
import type { Definition } from "../../mysql/sql/statement.ts";
import { EventType } from "../events/event.ts";
import type { BinlogEvent } from "../events/event.ts";
import { collectChangedColumns, RowsFlag, rowsFlags } from "../events/rows.ts";
import type { TableMap } from "../events/table-map.ts";
import { writeNotice } from "../transactions/transaction-sink.ts";
import type { TransactionSink } from "../transactions/transaction-sink.ts";

/** What befell a table's rows. */
interface Effect {
  readonly table: TableName;
  readonly isDeleted: boolean;
  /** Given a column's name in lower case. */
  readonly mayHaveChanged: (column: string) => boolean;
}

interface RowActivity {
  isDeleted: boolean;
  readonly changedColumns: Set<number>;
}

const anythingIn = (table: TableName): Effect => ({ table, isDeleted: true, mayHaveChanged: () => true });

/**
 * Tells of the rows that foreign keys change without the server logging them. The binary log does not hold the keys,
 * so they are read from the source, whose present may be later than the transaction in hand.
 */
export class Cascades {
  readonly #sink: TransactionSink;
  readonly #capture: Capture;
  readonly #query: SourceQuery;
  #keys: ForeignKeys | undefined;
  /** The count of GTIDs at the last DDL. */
  #definedAt = 0n;
  /** DDL up to this count had already run when the keys were read for an earlier transaction. */
  #foreseenUntil = 0n;
  readonly #announced = new Set<string>();

  /** The server flags every table of a statement that uses a parent, so some of these are no parents. */
  readonly #flagged = new Map<TableMap, RowActivity>();
  readonly #suspects = new Map<string, TableName>();
  /** Inserts alone set off nothing. */
  #isPending = false;

  constructor(sink: TransactionSink, capture: Capture, query: SourceQuery) {
    this.#sink = sink;
    this.#capture = capture;
    this.#query = query;
  }

  noteRows(map: TableMap, event: BinlogEvent): void {
    if ((rowsFlags(event) & (RowsFlag.NO_FOREIGN_KEY_CHECKS | RowsFlag.SQL_FOREIGN_KEYS)) !== 0) return;
    let activity = this.#flagged.get(map);
    if (activity === undefined) this.#flagged.set(map, (activity = { isDeleted: false, changedColumns: new Set() }));
    if (event.type === EventType.WRITE_ROWS || event.type === EventType.WRITE_ROWS_V1) return;
    if (event.type === EventType.DELETE_ROWS || event.type === EventType.DELETE_ROWS_V1) activity.isDeleted = true;
    else collectChangedColumns(map, event, activity.changedColumns);
    this.#isPending = true;
  }

  /** For a write that was logged as text. */
  noteUnknownRows(table: TableName): void {
    this.#suspects.set(tableKey(table), table);
    this.#isPending = true;
  }

  /** For a statement that may have changed the keys, or the account's view of them. */
  forgetKeys(): void {
    this.#definedAt = this.#sink.count + 1n;
    this.#keys = undefined;
  }

  /** Makes good what keys read too late may have hidden: a key dropped since, or a child's name at the time. */
  noteDefinition({ notices, unlinked }: Definition): void {
    if (this.#sink.count >= this.#foreseenUntil) return this.#announced.clear();
    const renamed = notices.flatMap((notice) => (notice.op === "rename" ? [notice.to] : []));
    const doubtful = renamed.filter((table) => this.#announced.has(tableKey(table)));
    for (const table of unlinked === undefined ? doubtful : [unlinked]) {
      if (this.#capture.has(table.schema, table.table)) writeNotice(this.#sink, { op: "cascade", ...table });
      this.noteUnknownRows(table);
    }
  }

  /** Writes the notices of the open transaction. */
  finish(): Promise<void> | undefined {
    if (!this.#isPending) {
      if (this.#flagged.size > 0) this.#flagged.clear();
      return undefined;
    }
    const flagged = [...this.#flagged].map(([map, activity]) => effectOf(map, activity));
    const suspects = [...this.#suspects.values()].map(anythingIn);
    this.#flagged.clear();
    this.#suspects.clear();
    this.#isPending = false;

    if (this.#keys !== undefined) {
      this.#write(this.#keys, flagged, suspects);
      return undefined;
    }
    return readForeignKeys(this.#query, this.#capture).then((keys) => {
      // The stream can bring DDL a moment before the server shows it.
      if (keys.earliest >= this.#definedAt) this.#keys = keys;
      this.#write(keys, flagged, suspects);
    });
  }

  #write(keys: ForeignKeys, flagged: Effect[], suspects: Effect[]): void {
    const effects = [...flagged, ...suspects];
    const isLate = keys.latest > this.#sink.count + 1n;
    if (isLate && flagged.length > 0) this.#foreseenUntil = keys.latest;

    for (const { child, parent, columns, parentColumns, onDelete, onUpdate } of keysFiredBy(effects, keys)) {
      if (!this.#capture.has(child.schema, child.table)) continue;
      const foreignKey = { ...parent, columns, parentColumns, onDelete, onUpdate };
      writeNotice(this.#sink, { op: "cascade", ...child, foreignKey });
      if (isLate) this.#announced.add(tableKey(child));
    }

    const isHidden = effects.some(({ table }) => !keys.areCompleteFor(table));
    const isGone = isLate && flagged.length > 0 && flagged.every(({ table }) => keys.referringTo(table).length === 0);
    if (isHidden || isGone) writeNotice(this.#sink, { op: "cascade", schema: null, table: null });
  }
}

function effectOf({ schema, table, columnNames = [] }: TableMap, { isDeleted, changedColumns }: RowActivity): Effect {
  const mayHaveChanged = (column: string): boolean => {
    const index = columnNames.findIndex((name) => name.toLowerCase() === column);
    return index < 0 ? changedColumns.size > 0 : changedColumns.has(index);
  };
  return { table: { schema, table }, isDeleted, mayHaveChanged };
}

/** Follows the effects down to the last descendant. A key passes on at most one delete and one update, so cycles end. */
function keysFiredBy(origins: readonly Effect[], keys: ForeignKeys): Set<ForeignKey> {
  const fired = new Set<ForeignKey>();
  const passedOn = { deletes: new Set<ForeignKey>(), updates: new Set<ForeignKey>() };
  const effects = [...origins];
  const fire = (key: ForeignKey, isDeleted: boolean): void => {
    const seen = isDeleted ? passedOn.deletes : passedOn.updates;
    if (seen.has(key)) return;
    seen.add(key);
    fired.add(key);
    const mayHaveChanged = (column: string): boolean =>
      !isDeleted && key.columns.some((name) => name.toLowerCase() === column);
    effects.push({ table: key.child, isDeleted, mayHaveChanged });
  };
  for (const { table, isDeleted, mayHaveChanged } of effects) {
    for (const key of keys.referringTo(table)) {
      if (isDeleted && key.onDelete !== "none") fire(key, key.onDelete === "cascade");
      if (key.onUpdate !== "none" && key.parentColumns.some((name) => mayHaveChanged(name.toLowerCase()))) {
        fire(key, false);
      }
    }
  }
  return fired;
}
