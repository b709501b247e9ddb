import { ExcludedColumns } from "../model/excluded-columns.ts";
import { firstWhere } from "../model/first-where.ts";
import { tableKey } from "../model/table-name.ts";
import type { TableName } from "../model/table-name.ts";
import type { TableRecord, TableShape } from "../model/table-shape.ts";

/** Records that were written together, and the address from which they hold. */
export interface TableRecords {
  readonly address: number;
  readonly records: readonly TableRecord[];
}

interface Version {
  readonly address: number;
  readonly record: TableRecord;
  readonly shape: TableShape | undefined;
  readonly lost: readonly string[];
}

/** A dropped table's columns are remembered in case it is made again. Past retention, only this many are. */
const MOST_DROPPED_TABLES = 10_000;

/**
 * Each table's columns at every address of the log. The address of a change is `span.address` plus its start, and the
 * answer for a row's address is exact. Format 1 kept no records, so its segments tell only of the columns that
 * readers have seen in their rows.
 */
export class TableHistory {
  /** In order of address, here and for each table. */
  #written: TableRecords[] = [];
  readonly #versions = new Map<string, Version[]>();
  /** For each table, the first address at which each column was seen in a row that has no record. */
  readonly #seen = new Map<string, Map<string, number>>();
  #excluded = ExcludedColumns.NONE;

  /** The same object for as long as the table stays the same, so it can key a cache. */
  at(name: TableName, address: number): TableShape | undefined {
    return versionAt(this.#versions.get(tableKey(name)), address)?.shape;
  }

  /** The columns that the table lacks there, and that it or an earlier table of its name once had. */
  lostAt(name: TableName, address: number): readonly string[] {
    return versionAt(this.#versions.get(tableKey(name)), address)?.lost ?? [];
  }

  allAt(address: number): TableShape[] {
    return [...this.#versions.values()].flatMap((versions) => versionAt(versions, address)?.shape ?? []);
  }

  /** All that is known there, of dropped tables too. */
  recordsAt(address: number): TableRecord[] {
    return [...this.#versions.values()].flatMap((versions) => versionAt(versions, address)?.record ?? []);
  }

  /**
   * Whether any record lies between the two. If none does, every answer is the same at both addresses and at all
   * between them.
   */
  changedBetween(from: number, to: number): boolean {
    return countUpTo(this.#written, from) < countUpTo(this.#written, to);
  }

  /** The records that hold at `to` and did not yet at `from`, oldest first. */
  between(from: number, to: number): TableRecords[] {
    return this.#written.slice(countUpTo(this.#written, from), countUpTo(this.#written, to));
  }

  /** Older records may have columns that have been excluded since. To a reader those are lost. */
  conceal(excluded: ExcludedColumns): void {
    this.#excluded = excluded;
    for (const key of this.#versions.keys()) this.#renew(key);
  }

  /** Takes note of the columns of a row that has no record. Gives all that the table is known to have had by then. */
  seeRow(name: TableName, columns: readonly string[], address: number): string[] {
    const key = tableKey(name);
    const seen = this.#seen.get(key) ?? new Map<string, number>();
    this.#seen.set(key, seen);
    const earliest = columns.filter((column) => address < (seen.get(column) ?? Infinity));
    for (const column of earliest) seen.set(column, address);
    if (earliest.length > 0) this.#renew(key);
    return this.#seenBy(name, address);
  }

  add(written: TableRecords): void {
    this.#written.push(written);
    for (const record of written.records) {
      const versions = this.#versions.get(tableKey(record)) ?? [];
      versions.push(this.#toVersion(written.address, record));
      this.#versions.set(tableKey(record), versions);
    }
  }

  /** Folds all that lies before an address, which retention has removed, into what holds there. */
  forgetBefore(address: number): void {
    const old = this.#written.splice(0, countUpTo(this.#written, address)).flatMap(({ records }) => records);
    const current = old.filter((record) => this.#holds(record, address));
    const forgotten = new Set(current.filter(({ shape }) => shape === null).slice(0, -MOST_DROPPED_TABLES));
    const records = current.filter((record) => !forgotten.has(record));
    if (records.length > 0) this.#written.unshift({ address, records });
    const kept = new Set(records);
    for (const [key, all] of this.#versions) {
      const versions = all.filter((version) => version.address > address || kept.has(version.record));
      if (versions.length > 0) this.#versions.set(key, versions);
      else this.#versions.delete(key);
    }
  }

  #holds(record: TableRecord, address: number): boolean {
    return versionAt(this.#versions.get(tableKey(record)), address)?.record === record;
  }

  #seenBy(name: TableName, address: number): string[] {
    return [...(this.#seen.get(tableKey(name)) ?? [])].flatMap(([column, first]) => (first <= address ? column : []));
  }

  #renew(key: string): void {
    const versions = this.#versions.get(key)?.map(({ address, record }) => this.#toVersion(address, record));
    if (versions) this.#versions.set(key, versions);
  }

  #toVersion(address: number, record: TableRecord): Version {
    const { schema, table, shape, former } = record;
    if (shape === null) return { address, record, shape: undefined, lost: [] };
    const { key, columns } = this.#excluded.narrow(record, shape);
    const had = [...new Set([...former, ...this.#seenBy(record, address), ...shape.columns.map(({ name }) => name)])];
    const kept = new Set(columns.map(({ name }) => name));
    return { address, record, shape: { schema, table, key, columns }, lost: had.filter((name) => !kept.has(name)) };
  }
}

const versionAt = (versions: readonly Version[] | undefined, address: number): Version | undefined =>
  versions?.[countUpTo(versions, address) - 1];

/** How many of the items, which are in order, lie at or before an address. */
const countUpTo = (items: readonly { readonly address: number }[], address: number): number =>
  firstWhere(items.length, (index) => items[index]!.address > address);
