import { LRUCache } from "lru-cache";
import type { ChangeIndex, Table } from "./change-index.ts";
import { findMember, skipValue } from "./json-scan.ts";
import { wireValueAt } from "./wire-value.ts";

/** The first row of a table in a span that lacks the column. */
export interface Lack {
  readonly change: number;
  readonly table: Table;
  /** Whether the table's previous row still had it. */
  readonly removed: boolean;
}

/** The values of one column throughout a span, so that a filter costs its matches and not the span's size. */
export interface ColumnIndex {
  /** By change. */
  readonly before: readonly (string | undefined)[];
  readonly after: readonly (string | undefined)[];
  /** The changes that have a value in either image, in order. */
  readonly changes: ReadonlyMap<string, readonly number[]>;
  readonly lacks: readonly Lack[];
}

/** Builds column indexes, and notices across them where a migration has removed a column. */
export class ColumnIndexes {
  readonly #built = new WeakMap<ChangeIndex, Map<string, ColumnIndex>>();
  /** By column and table: the address of a row that had the column, and of the first row after it that did not. */
  readonly #sightings = new LRUCache<string, { seenAt: number; removedAt: number[] }>({ max: 50_000 });

  of(index: ChangeIndex, column: string): ColumnIndex {
    let columns = this.#built.get(index);
    if (columns === undefined) this.#built.set(index, (columns = new Map()));
    let built = columns.get(column);
    if (built === undefined) columns.set(column, (built = this.#build(index, column)));
    return built;
  }

  #build(index: ChangeIndex, column: string): ColumnIndex {
    const { bytes, address, changeStarts } = index.span;
    const name = Buffer.from(JSON.stringify(column));
    const built = { before: [] as (string | undefined)[], after: [] as (string | undefined)[], lacks: [] as Lack[] };
    const changes = new Map<string, number[]>();
    const hadColumn = new Map<Table, boolean>();

    const read = (image: number, change: number): string | undefined => {
      const at = image < 0 ? -1 : findMember(bytes, image, name);
      if (at < 0) return undefined;
      const value = wireValueAt(bytes, at, skipValue(bytes, at));
      const list = changes.get(value);
      if (list === undefined) changes.set(value, [change]);
      else if (list.at(-1) !== change) list.push(change);
      return value;
    };

    index.tables.forEach((table, change) => {
      const [beforeAt, afterAt] = table ? index.imagesAt(change) : [-1, -1];
      const [before, after] = [read(beforeAt, change), read(afterAt, change)];
      built.before.push(before);
      built.after.push(after);
      const has = (before ?? after) !== undefined;
      if (table === undefined || hadColumn.get(table) === has) return;
      hadColumn.set(table, has);
      const removed = this.#sight(`${column}\0${table.name}`, address + changeStarts[change]!, has);
      if (!has) built.lacks.push({ change, table, removed });
    });
    return { ...built, changes };
  }

  /** Says whether the column goes missing at this very row. Spans may be read in any order, and more than once. */
  #sight(key: string, address: number, has: boolean): boolean {
    const sighting = this.#sightings.get(key) ?? { seenAt: -1, removedAt: [] };
    const lastRemoval = sighting.removedAt.at(-1) ?? -1;
    if (has) this.#sightings.set(key, { ...sighting, seenAt: Math.max(sighting.seenAt, address) });
    else if (lastRemoval < sighting.seenAt && sighting.seenAt < address) sighting.removedAt.push(address);
    return !has && sighting.removedAt.includes(address);
  }
}
