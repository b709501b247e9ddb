import type { Capture } from "../../model/capture.ts";
import type { TableName } from "../../model/table-name.ts";
import { Catalogue } from "../../mysql/catalogue/catalogue.ts";
import type { SourceQuery } from "../../mysql/source-query.ts";
import type { Definition } from "../../mysql/sql/statement.ts";
import { EventType } from "../events/event.ts";
import type { BinlogEvent } from "../events/event.ts";
import { RowsFlag, rowsFlags } from "../events/rows.ts";
import type { TableMap } from "../events/table-map.ts";
import type { TransactionSink } from "../transactions/transaction-sink.ts";
import { Notices } from "./notices.ts";

export interface CascadeOptions {
  readonly sink: TransactionSink;
  readonly capture: Capture;
  readonly query: SourceQuery;
  /** For a feed that has had a connection before: how many transactions the source had when this one began. */
  readonly countAtReconnect?: bigint;
}

/** Accounts for the rows that foreign keys change without the server logging them. */
export class Cascades {
  readonly #sink: TransactionSink;
  readonly #catalogue: Catalogue;
  readonly #notices: Notices;

  constructor({ sink, capture, query, countAtReconnect = 0n }: CascadeOptions) {
    this.#sink = sink;
    this.#catalogue = new Catalogue(query, capture);
    this.#notices = new Notices(sink, capture, this.#catalogue, countAtReconnect);
  }

  /** A transaction's first event must wait for this. */
  prepare(): Promise<unknown> | undefined {
    return this.#catalogue.isStale ? this.#catalogue.refresh(this.#sink.gtidSet) : undefined;
  }

  noteRows(map: TableMap, event: BinlogEvent): void {
    if (event.type === EventType.WRITE_ROWS || event.type === EventType.WRITE_ROWS_V1) return;
    if ((rowsFlags(event) & (RowsFlag.NO_FOREIGN_KEY_CHECKS | RowsFlag.SQL_FOREIGN_KEYS)) !== 0) return;
    this.#notices.noteRows(map, event);
  }

  /** For a write that was logged as text. */
  noteUnknownRows(table: TableName): void {
    this.#notices.noteUnknownRows(table);
  }

  noteDefinition(definition: Definition, text: string): void {
    const catalogue = this.#catalogue;
    this.#notices.noteDefinition(definition);
    const mayGainKeys = /REFERENCES/i.test(text);
    for (const notice of definition.notices) {
      const { schema, table } = notice;
      if (notice.op === "rename") catalogue.forget(notice.to, true);
      for (const name of table === null ? catalogue.keyedTablesIn(schema) : [{ schema, table }]) {
        catalogue.forget(name, mayGainKeys);
      }
    }
  }

  /** For a statement that may have changed the account's view of the keys. */
  noteGrants(): void {
    this.#catalogue.forgetGrants();
  }

  finish(): Promise<void> | undefined {
    return this.#notices.finish();
  }
}
