import type { Capture } from "../../model/capture.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import { readMergeTables } from "../../mysql/catalogue/merge-tables.ts";
import type { MergeTable } from "../../mysql/catalogue/merge-tables.ts";
import type { SourceQuery } from "../../mysql/source-query.ts";
import { writeNotice } from "./transaction-sink.ts";
import type { TransactionSink } from "./transaction-sink.ts";

const MAY_MAKE_ONE = /\b(?:MERGE|MRG_MYISAM)\b/i;

/**
 * A MERGE table and its members hold the same rows, but a write is logged for only the one that it names, and does not
 * say which member it went to. The others get a notice to be read again.
 */
export class MergeTables {
  readonly #sink: TransactionSink;
  readonly #capture: Capture;
  readonly #query: SourceQuery;
  #known: MergeTable[] | undefined;
  readonly #written = new Map<string, TableName>();
  readonly #stale = new Map<string, TableName>();

  constructor(sink: TransactionSink, capture: Capture, query: SourceQuery) {
    this.#sink = sink;
    this.#capture = capture;
    this.#query = query;
  }

  /** For a table whose engine may be MyISAM or MERGE. */
  noteWrite(table: TableName): void {
    this.#written.set(tableKey(table), table);
  }

  /**
   * For a table that such a write opened without logging rows of it. That finds a member even if its MERGE table has
   * been dropped since.
   */
  noteOpened(table: TableName): void {
    this.#stale.set(tableKey(table), table);
  }

  noteDdl(text: string): void {
    if (this.#known?.length !== 0 || MAY_MAKE_ONE.test(text)) this.#known = undefined;
  }

  /** Call before the commit. */
  finish(): Promise<void> | undefined {
    if (this.#written.size === 0) return undefined;
    if (this.#known === undefined) return readMergeTables(this.#query).then((known) => this.#announce(known));
    this.#announce(this.#known);
    return undefined;
  }

  #announce(known: MergeTable[]): void {
    this.#known = known;
    for (const merge of known) {
      if (this.#written.has(tableKey(merge))) for (const member of merge.members ?? []) this.noteOpened(member);
    }
    const isChanged = (member: TableName): boolean =>
      this.#written.has(tableKey(member)) || this.#stale.has(tableKey(member));
    for (const merge of known) {
      if (!this.#written.has(tableKey(merge)) && (merge.members?.some(isChanged) ?? true)) this.noteOpened(merge);
    }
    for (const { schema, table } of this.#stale.values()) {
      if (!this.#capture.has(schema, table)) continue;
      writeNotice(this.#sink, { op: "cascade", schema, table });
      this.#sink.markDerived();
    }
    this.#written.clear();
    this.#stale.clear();
  }
}
