import type { Capture } from "../../model/capture.ts";
import { Halt } from "../../model/halts.ts";
import type { TableName } from "../../model/table-name.ts";
import type { SourceQuery } from "../../mysql/source-query.ts";
import type { Ddl } from "../../mysql/sql/statement.ts";
import type { Cascades } from "../cascades/cascades.ts";
import type { BinlogEvent } from "../events/event.ts";
import type { Query } from "../events/query-event.ts";
import { rowsTableId } from "../events/rows.ts";
import type { TableMap } from "../events/table-map.ts";
import type { ExclusionGuard } from "../exclusions/exclusion-guard.ts";
import type { TableRecorder } from "../tables/table-recorder.ts";
import { LoggedWrites } from "./logged-writes.ts";
import { MergeTables } from "./merge-tables.ts";
import type { PassedWrites } from "./passed-writes.ts";
import type { TemporaryTables } from "./temporary-tables.ts";
import { writeNotice } from "./transaction-sink.ts";
import type { TransactionSink } from "./transaction-sink.ts";

/** The server's table ids grow for ever, so those of past transactions are dropped once there are this many. */
const MAX_MAPPED_TABLES = 4096;

interface MappedTable {
  readonly map: TableMap;
  readonly isCaptured: boolean;
  /** The last transaction that mapped it. */
  transaction: number;
  /** The last transaction that had rows of it. */
  lastWritten: number;
}

interface ChangesOptions {
  readonly sink: TransactionSink;
  readonly capture: Capture;
  readonly query: SourceQuery;
  readonly recorder: TableRecorder;
  readonly exclusions: ExclusionGuard;
}

/** Turns what a transaction holds into the changes of captured tables. */
export class Changes {
  readonly #sink: TransactionSink;
  readonly #capture: Capture;
  readonly #recorder: TableRecorder;
  readonly #exclusions: ExclusionGuard;
  readonly #tables = new Map<number, MappedTable>();
  readonly #cascades: Cascades;
  readonly #loggedWrites: LoggedWrites;
  readonly #mergeTables: MergeTables;
  readonly #temporaryTables: TemporaryTables;
  #transaction = 0;
  /** How many events of this transaction have given changes, in all and at each savepoint. */
  #written = 0;
  readonly #savepoints = new Map<string, number>();

  constructor(
    { sink, capture, query, recorder, exclusions }: ChangesOptions,
    temporaryTables: TemporaryTables,
    passedWrites: PassedWrites,
    cascades: Cascades,
  ) {
    this.#exclusions = exclusions;
    this.#temporaryTables = temporaryTables;
    this.#sink = sink;
    this.#capture = capture;
    this.#recorder = recorder;
    this.#cascades = cascades;
    this.#loggedWrites = new LoggedWrites(sink, capture, query, passedWrites);
    this.#mergeTables = new MergeTables(sink, capture, query);
  }

  begin(): void {
    this.#transaction++;
    this.#written = 0;
    if (this.#savepoints.size > 0) this.#savepoints.clear();
    if (this.#tables.size > MAX_MAPPED_TABLES) this.#tables.clear();
  }

  mapTable(event: BinlogEvent): void {
    const map = this.#exclusions.maps.read(event);
    const known = this.#tables.get(map.id);
    const transaction = this.#transaction;
    if (known?.map === map) known.transaction = transaction;
    else {
      this.#exclusions.seeTable(map.definition);
      const isCaptured = this.#capture.has(map.schema, map.table);
      this.#tables.set(map.id, { map, isCaptured, transaction, lastWritten: 0 });
    }
  }

  addRows(event: BinlogEvent): void {
    const table = this.#tables.get(rowsTableId(event));
    if (table?.transaction !== this.#transaction) {
      throw new Halt("unsupported_event", "A rows event has no table map in its transaction.");
    }
    table.lastWritten = this.#transaction;
    if (table.isCaptured) this.#recorder.seeRows(table.map.definition);
    if (this.#cascades.addRows(table.map, event, table.isCaptured)) this.#written++;
  }

  /** Call if the transaction ends with a COMMIT statement, as one does whose tables are not transactional. */
  endWithoutXid(): void {
    for (const { map, transaction, lastWritten } of this.#tables.values()) {
      if (lastWritten === this.#transaction) this.#mergeTables.noteWrite(map);
      else if (transaction === this.#transaction) this.#mergeTables.noteOpened(map);
    }
  }

  addDdl(ddl: Ddl, text: string, query: Query): void {
    const [first] = ddl.notices;
    if (first?.op === "truncate" && first.table !== null) this.#mergeTables.noteWrite({ ...first, table: first.table });
    else this.#mergeTables.noteDdl(text);
    if (ddl.filled !== undefined) this.#loggedWrites.check([ddl.filled], text, query);
    this.#exclusions.seeDdl(ddl);
    const notices = this.#recorder.seeDdl(ddl, query.isStrict);
    for (const notice of notices) {
      const isCaptured =
        this.#capture.has(notice.schema, notice.table) ||
        (notice.op === "rename" && this.#capture.has(notice.to.schema, notice.to.table));
      if (!isCaptured) continue;
      // The server lists the schema for the TRUNCATE of a temporary table, here one from before the feed began.
      const mayKeepRows = notice.op === "truncate" && query.isThreadSpecific && query.openedSchemas.length > 0;
      writeNotice(this.#sink, mayKeepRows ? { ...notice, op: "alter", rowsChanged: true } : notice);
      this.#written++;
    }
    // It may have renamed a temporary table from before the feed began, and have left the lasting ones as they were.
    const doubted = query.isThreadSpecific && !query.isAtomicDdl && first?.op === "rename" ? [first, first.to] : [];
    for (const { schema, table } of doubted) {
      if (this.#capture.has(schema, table)) writeNotice(this.#sink, { op: "alter", schema, table, rowsChanged: true });
    }
    this.#cascades.noteDdl(ddl, notices, text, query);
    this.#loggedWrites.forgetIndirections();
  }

  /** For a statement that may have changed a view, a trigger, a routine or a grant. */
  forgetIndirections(): void {
    this.#loggedWrites.forgetIndirections();
    this.#cascades.noteGrants();
  }

  addLoggedWrite(tables: readonly TableName[] | undefined, text: string, query: Query): void {
    const lasting = tables?.filter((table) => !this.#temporaryTables.has(query, table));
    this.#loggedWrites.check(lasting, text, query);
    for (const table of lasting ?? []) {
      this.#mergeTables.noteWrite(table);
      this.#cascades.noteUnknownRows(table, query);
    }
  }

  setSavepoint(name: string): void {
    this.#savepoints.set(name, this.#written);
  }

  /** The server logs a rollback only when it could not undo everything, and does not say which rows stayed. */
  rollBack(savepoint?: string): void {
    const kept = savepoint === undefined ? 0 : (this.#savepoints.get(savepoint) ?? 0);
    if (this.#written > kept) {
      throw new Halt("unsupported_event", "A transaction was rolled back in part after rows of it were logged.");
    }
    this.#cascades.noteRollback();
  }

  /** Adds what can only be said at the end of the transaction. */
  finish(): Promise<void> | undefined {
    const waiting = this.#loggedWrites.finish() ?? this.#mergeTables.finish();
    return waiting === undefined ? this.#cascades.finish() : waiting.then(() => this.finish());
  }
}
