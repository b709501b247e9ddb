import type { Capture } from "../../model/capture.ts";
import type { CascadeTable } from "../../model/cascade-status.ts";
import type { ExcludedColumns } from "../../model/excluded-columns.ts";
import { isSameName } from "../../model/name-case.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import type { SourceAddress } from "../../mysql/address.ts";
import type { Catalogue } from "../../mysql/catalogue/catalogue.ts";
import { changesRows } from "../../mysql/catalogue/foreign-keys.ts";
import type { ForeignKey } from "../../mysql/catalogue/foreign-keys.ts";
import type { SourceQuery } from "../../mysql/source-query.ts";
import { readDeclaredKeys } from "../../mysql/sql/declared-keys.ts";
import type { SqlContext } from "../../mysql/sql/names.ts";
import type { Ddl, TableNotice } from "../../mysql/sql/statement.ts";
import type { TransactionSink } from "../transactions/transaction-sink.ts";
import { Copies } from "./copies.ts";
import { Loader } from "./loader.ts";
import { withDescendants } from "./plan.ts";
import type { TablePlan } from "./plan.ts";
import { Planner } from "./planner.ts";
import { RowFollower } from "./row-follower.ts";
import { HIDDEN_TABLES, describeState } from "./states.ts";
import type { CascadeNews } from "./states.ts";

export interface StoreSettings {
  readonly directory: string;
  /** 0 turns the store off. */
  readonly maxBytes: number;
}

export interface KeeperOptions {
  readonly sink: TransactionSink;
  readonly capture: Capture;
  readonly query: SourceQuery;
  readonly exclusions: { readonly excluded: ExcludedColumns };
  readonly store: StoreSettings;
  readonly source: SourceAddress;
  /** How many transactions this connection has seen become durable, counting those before it. */
  readonly durableCount: () => bigint;
  readonly onNews: (news: CascadeNews) => void;
}

const NEWS_PERIOD_MS = { UNSETTLED: 5, LOADING: 250 } as const;

/** Keeps the copies in line with the tables' definitions, has the missing ones loaded, and tells the host how they stand. */
export class Keeper {
  readonly copies: Copies;
  readonly rows: RowFollower;
  isBetweenTransactions = true;
  readonly #options: KeeperOptions;
  readonly #catalogue: Catalogue;
  readonly #planner: Planner;
  readonly #loader: Loader;
  /** The keys of the tables that were created since the last planning, by `tableKey`. */
  readonly #created = new Map<string, ForeignKey[]>();
  #isPlanned = false;
  #hasPlanned = false;
  #hasToldHost = false;
  #newsTimer: NodeJS.Timeout | undefined;

  constructor(options: KeeperOptions, catalogue: Catalogue) {
    const { sink, capture, query, store, source, exclusions } = options;
    const atStart = sink.count;
    const durableCount = (): bigint => [options.durableCount(), atStart].reduce((a, b) => (a > b ? a : b));
    const position = { count: () => sink.count, durableCount };
    this.#options = { ...options, durableCount };
    this.#catalogue = catalogue;
    this.#planner = new Planner(catalogue, capture, query);
    this.copies = new Copies(
      { ...store, position, identity: JSON.stringify(capture.spec), hidesKeys: () => catalogue.hidesKeys },
      sink,
      () => {
        this.#loader.wake();
        this.#tellHost();
      },
    );
    this.rows = new RowFollower(this.copies, sink, ({ name }) => this.forget(name, false));
    this.#loader = new Loader({
      copies: this.copies,
      source,
      query,
      // A table may have got its present name by a rename that brings an exclusion with it.
      isPlanned: () => this.#isPlanned && (exclusions.excluded.isEmpty || sink.count >= catalogue.latestCount),
      isBetweenTransactions: () => this.isBetweenTransactions,
    });
  }

  planOf(table: TableName): TablePlan | undefined {
    const { plans } = this.copies;
    return plans.size === 0 ? undefined : plans.get(tableKey(table));
  }

  /** Call with the tables whose keys the catalogue has just read. */
  async replan(tables: readonly TableName[]): Promise<void> {
    const { store, exclusions, sink } = this.#options;
    if (this.#isPlanned) return;
    const outdated = new Set(tables.flatMap((table) => this.planOf(table)?.family ?? []));
    const names = this.#catalogue.logsCascadedRows ? [] : [...tables, ...[...outdated].map(({ name }) => name)];
    const plan = (): Promise<TablePlan[]> => this.#planner.plan(names, exclusions.excluded, store.maxBytes === 0);
    let plans = await plan();
    if (!this.#hasPlanned && sink.count < this.#catalogue.latestCount) {
      const newcomers = await this.copies.findNewcomers(plans);
      this.#catalogue.withhold(newcomers.map(({ name }) => name));
      if (newcomers.length > 0) plans = await plan();
    }
    this.#hasPlanned = true;
    await this.copies.replan(outdated, plans, (created) => this.#isAsCreated(created));
    this.#created.clear();
    this.#isPlanned = true;
    this.#loader.wake();
    this.#tellHost();
  }

  /** Has the catalogue read a table again before the next transaction. */
  forget(table: TableName, mayGainKeys: boolean): void {
    if (!this.#catalogue.forget(table, mayGainKeys) || !this.#isPlanned) return;
    this.#isPlanned = false;
    this.#tellHost();
  }

  /**
   * The catalogue may by now show the table after further DDL that has undone this. So what this statement may have changed
   * is given up here, and is not left for the next plans to show.
   */
  noteDdl(notice: TableNotice, { alteration, filled }: Ddl, text: string, context: SqlContext): void {
    const { op, schema, table } = notice;
    const names = table === null ? this.#catalogue.keyedTablesIn(schema) : [{ schema, table }];
    const mayGainKeys = /REFERENCES/i.test(text);
    if (op === "rename") names.push(notice.to);
    for (const name of names) {
      const plan = this.planOf(name);
      if (op === "truncate") {
        if (plan) this.copies.empty(plan);
        continue;
      }
      const isReferenced = ({ key }: { key: ForeignKey }): boolean =>
        key.parentColumns.some((column) => alteration?.namedColumns.some((named) => isSameName(named, column)) ?? true);
      const reachesChildren =
        op !== "alter" || (mayGainKeys && /CASCADE|NULL/i.test(text)) || plan?.children.some(isReferenced);
      const changesCopy = op !== "alter" || notice.rowsChanged !== false || alteration?.dropsForeignKey;
      const doubted = plan && (reachesChildren ? withDescendants([plan]) : changesCopy ? [plan] : []);
      if (doubted) this.copies.distrust(doubted, { reason: "redefined", table: undefined });
      if (op === "create" && mayGainKeys && filled === undefined) {
        this.#created.set(tableKey(name), readDeclaredKeys(text, context, name).filter(changesRows));
      }
      this.forget(name, mayGainKeys || op === "rename");
    }
  }

  /** For rows that changed in a way that the binary log does not show. */
  distrust(table: TableName, cascades: boolean): void {
    const plan = this.planOf(table);
    if (plan) this.copies.distrust(cascades ? withDescendants([plan]) : [plan], { reason: "unreadable_write", table });
  }

  /** A new table needs no load, provided that the catalogue, which may be ahead, has the keys that it was created with. */
  #isAsCreated({ id, links }: TablePlan): boolean {
    const spell = (keys: readonly ForeignKey[]): string =>
      keys
        .map(({ parent, columns, parentColumns, onDelete, onUpdate }) =>
          JSON.stringify([
            tableKey(parent),
            JSON.stringify([columns, parentColumns]).toLowerCase(),
            onDelete,
            onUpdate,
          ]),
        )
        .toSorted()
        .join();
    const declared = this.#created.get(id);
    return declared !== undefined && spell(declared) === spell(links.map(({ key }) => key));
  }

  readonly #tellHost = (): void => {
    const { copies } = this;
    const tables = new Map<string, CascadeTable | null>();
    for (const id of [...copies.changed, ...(copies.load?.copies.keys() ?? [])]) {
      const plan = copies.plans.get(id);
      const isShown = plan?.isStored && plan.isCaptured;
      tables.set(id, isShown ? describeState(plan, copies.waits.get(id), copies.load?.describeProgress(id)) : null);
    }
    copies.changed.clear();
    if (this.#catalogue.hidesCaptured && !this.#catalogue.logsCascadedRows) tables.set("", HIDDEN_TABLES);
    const isDurable = this.#options.durableCount() >= copies.publishedAt;
    const storeBytes = copies.store?.usedBytes ?? 0;
    this.#options.onNews({ isFirst: !this.#hasToldHost, isSettled: this.#isPlanned && isDurable, tables, storeBytes });
    this.#hasToldHost = true;
    clearTimeout(this.#newsTimer);
    const period = isDurable ? (copies.load ? NEWS_PERIOD_MS.LOADING : 1000) : NEWS_PERIOD_MS.UNSETTLED;
    if (copies.store !== undefined) this.#newsTimer = setTimeout(this.#tellHost, period).unref();
  };
}
