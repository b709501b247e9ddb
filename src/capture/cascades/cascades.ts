import type { GtidSet } from "../../model/gtid/gtid-set.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import { Catalogue } from "../../mysql/catalogue/catalogue.ts";
import type { Ddl, TableNotice } from "../../mysql/sql/statement.ts";
import { rowOpOf } from "../events/event.ts";
import type { BinlogEvent } from "../events/event.ts";
import type { Query } from "../events/query-event.ts";
import { RowsFlag, rowsFlags, writeRows } from "../events/rows.ts";
import type { TableMap } from "../events/table-map.ts";
import { Keeper } from "./keeper.ts";
import type { KeeperOptions } from "./keeper.ts";
import { Notices } from "./notices.ts";
import type { TablePlan } from "./plan.ts";

export interface CascadeOptions extends KeeperOptions {
  /** 80402 for 8.4.2. */
  readonly serverVersion: number;
  readonly foldsNames: boolean;
  /** For a feed that has had a connection before: how many transactions the source had when this one began. */
  readonly countAtReconnect?: bigint;
}

/**
 * Accounts for the rows that foreign keys change without the server logging them: as rows where there is a copy of the
 * table to work them out from, and else by a notice.
 */
export class Cascades {
  readonly #options: CascadeOptions;
  readonly #catalogue: Catalogue;
  readonly #keeper: Keeper;
  readonly #notices: Notices;
  /** The tables of the open transaction whose rows have changed a copy. */
  readonly #followed = new Set<TablePlan>();
  #reading: Promise<void> | undefined;
  #failure: unknown;

  constructor(options: CascadeOptions) {
    const { sink, capture, query, exclusions, countAtReconnect = 0n } = options;
    this.#options = options;
    this.#catalogue = new Catalogue(query, capture);
    this.#keeper = new Keeper(options, this.#catalogue);
    const hasRows = (child: TableName): boolean => this.#keeper.copies.live.has(tableKey(child));
    this.#notices = new Notices({ sink, capture, exclusions, countAtReconnect, hasRows }, this.#catalogue);
  }

  /** Call at a transaction's first event. If it gives a promise, wait for that and call again. */
  begin(): Promise<void> | undefined {
    if (!this.#keeper.isBetweenTransactions) return undefined;
    if (this.#reading !== undefined || this.#catalogue.isStale) return this.#read(this.#options.sink.gtidSet);
    const { copies } = this.#keeper;
    copies.finishLoad();
    copies.load?.begin();
    this.#keeper.isBetweenTransactions = false;
    return undefined;
  }

  /** Call now and then once the source is verified, so that the keys are first read without waiting for a transaction. */
  onPause(): void {
    if (this.#failure !== undefined) throw this.#failure;
    if (!this.#keeper.isBetweenTransactions || !this.#catalogue.isStale) return;
    this.#read(this.#options.sink.gtidSet).catch((error: unknown) => (this.#failure = error));
  }

  /** Writes the rows if they are captured, and those that they cascaded to. Says whether it wrote any. */
  addRows(map: TableMap, event: BinlogEvent, isCaptured: boolean): boolean {
    const operation = rowOpOf(event)!;
    const ranKeyActions = operation !== "insert" && (rowsFlags(event) & UNCASCADED) === 0;
    if (ranKeyActions) this.#notices.noteRows(map, event, operation === "delete");
    const plan = this.#keeper.planOf(map);
    const follower = this.#keeper.rows;
    const rows = plan && { map, event, operation, cascades: ranKeyActions };
    if (!rows || !follower.concerns(plan, rows)) {
      if (isCaptured) writeRows(map, event, this.#options.sink);
      return isCaptured;
    }
    const { written } = follower;
    this.#followed.add(plan);
    follower.follow(plan, rows);
    return isCaptured || follower.written > written;
  }

  /** For a write that was logged as text. */
  noteUnknownRows(table: TableName, { foreignKeyChecks, openedSchemas }: Query): void {
    // The server lists no schemas for a statement that uses a foreign key's parent.
    const mayCascade = foreignKeyChecks && openedSchemas.length === 0;
    if (mayCascade) this.#notices.noteUnknownRows(table);
    this.#keeper.distrust(table, mayCascade);
  }

  /** For when any table may have changed unseen. */
  noteUnknownChanges(): void {
    this.#keeper.copies.distrust(this.#keeper.copies.plans.values(), { reason: "redefined", table: undefined });
    this.#notices.writeForAnyTable();
  }

  /** For a rollback that left some of the logged rows standing, and does not say which. */
  noteRollback(): void {
    for (const { name } of this.#followed) this.#keeper.distrust(name, true);
  }

  /** @param notices Those of the DDL, in their final form. */
  noteDdl(ddl: Ddl, notices: readonly TableNotice[], text: string, query: Query): void {
    const { serverVersion, foldsNames } = this.#options;
    for (const table of this.#notices.noteDdl(ddl)) this.#keeper.distrust(table, true);
    for (const notice of notices) {
      this.#keeper.noteDdl(notice, ddl, text, { ...query, serverVersion, foldsNames });
    }
  }

  /** For a statement that may have changed the account's view of the keys. */
  noteGrants(): void {
    this.#catalogue.forgetGrants();
  }

  /**
   * Adds the open transaction's notices. After DDL it also reads the keys again, so that a new table has its copy before
   * its CREATE can be in the log.
   */
  finish(): Promise<void> | undefined {
    this.#takeInOverdue();
    const writing = this.#notices.finish();
    if (writing !== undefined) return writing.then(() => this.finish());
    const { gtidSet, open } = this.#options.sink;
    return this.#catalogue.isStale ? this.#read(open && gtidSet.clone().add(open.gtid)) : undefined;
  }

  /** Call once the transaction is committed. */
  end(): void {
    if (this.#followed.size > 0) this.#followed.clear();
    this.#keeper.isBetweenTransactions = true;
  }

  beforeFlush(): void {
    this.#keeper.copies.save();
  }

  /** Cascades may have gone through these tables unseen, to any other. */
  #takeInOverdue(): void {
    const overdue = this.#catalogue.overdueAfter(this.#options.sink.count);
    if (overdue === undefined) return;
    for (const table of overdue) this.#keeper.forget(table, true);
    this.noteUnknownChanges();
  }

  #read(after: GtidSet | undefined): Promise<void> {
    return (this.#reading ??= (async () => {
      await this.#keeper.replan(await this.#catalogue.refresh(after));
      this.#reading = undefined;
    })());
  }
}

const UNCASCADED = RowsFlag.NO_FOREIGN_KEY_CHECKS | RowsFlag.SQL_FOREIGN_KEYS;
