import type { TableChange } from "../../model/messages.ts";
import { displayName, listOfNames, tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import type { TableStructure } from "../../mysql/catalogue/table-structure.ts";
import { listKeyedTables } from "../../mysql/catalogue/tables.ts";
import type { RawSession } from "../../mysql/rows/raw-session.ts";
import type { Filter } from "../filters/filter.ts";
import type { ScanRules } from "../snapshot/scan.ts";
import type { Names } from "./causes.ts";
import { isWithin } from "./stale-tables.ts";
import type { StaleTables } from "./stale-tables.ts";

interface ReloadOptions {
  readonly filter: Filter;
  readonly stale: StaleTables;
  /** Whether the copy has nothing yet, and so nothing to remove. */
  readonly isFirst: boolean;
  readonly onInvalidated: (table: TableName) => void;
}

export const keylessWarnings = (tables: readonly TableName[]): string[] =>
  tables.length === 0 ? [] : [`A copy needs a key, so these are left out: ${listOfNames(tables.map(displayName))}.`];

/**
 * Makes a scan a reload of the stale tables. Whether a name is reloaded or dropped is decided by what MySQL has under
 * it now, so a swap is never a drop.
 */
export class Reload implements ScanRules {
  /** Once the tables are chosen. */
  keyless: readonly TableName[] = [];
  readonly onInvalidated: ReloadOptions["onInvalidated"];
  readonly #options: ReloadOptions;
  #chosen: readonly TableName[] = [];

  constructor(options: ReloadOptions) {
    this.#options = options;
    this.onInvalidated = options.onInvalidated;
  }

  async choose(session: RawSession, subscribed: readonly TableName[]): Promise<readonly TableName[]> {
    const tables = subscribed.filter((table) => this.#options.stale.has(table));
    const keyed = new Set((await listKeyedTables(session.query, tables)).map(tableKey));
    this.keyless = tables.filter((table) => !keyed.has(tableKey(table)));
    return (this.#chosen = tables.filter((table) => keyed.has(tableKey(table))));
  }

  /** Before all tables. */
  opening(): TableChange[] {
    return this.#wholes()
      .filter((whole) => this.#holdsTables(whole))
      .map(([schema]) => ({ op: "reload", schema, table: null }));
  }

  around({ schema, table, key: parts, columns: all }: TableStructure): [TableChange, TableChange] {
    const key = parts.map(({ column }) => all[column]!.name);
    const shown = displayName({ schema, table });
    const kept = this.#options.filter.keptColumns(shown);
    const columns = all
      .filter(({ name }) => key.includes(name) || (kept?.has(name, shown) ?? true))
      .map(({ name, spelling, isNullable }) => ({ name, type: spelling, nullable: isNullable }));
    return [
      { op: "reload", schema, table, key, columns },
      { op: "reloaded", schema, table },
    ];
  }

  /** After all tables. */
  closing(): TableChange[] {
    const { stale, isFirst } = this.#options;
    if (isFirst) return [];
    const chosen = new Set(this.#chosen.map(tableKey));
    const emptied = this.#wholes().filter((whole) => !this.#holdsTables(whole));
    const gone = stale
      .known()
      .filter((one) => !chosen.has(tableKey(one)) && !emptied.some((all) => isWithin(all, one)));
    return [
      ...gone.map(({ schema, table }) => ({ op: "drop" as const, schema, table })),
      ...this.#wholes().map((whole): TableChange => {
        return { op: emptied.includes(whole) ? "drop" : "reloaded", schema: whole[0], table: null };
      }),
    ];
  }

  #wholes(): readonly Names[] {
    return this.#options.isFirst ? [] : this.#options.stale.wholes;
  }

  #holdsTables(whole: Names): boolean {
    return this.#chosen.some((table) => isWithin(whole, table));
  }
}
