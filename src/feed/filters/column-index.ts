import { findMember, skipValue } from "../../model/layout/json-scan.ts";
import type { ChangeIndex, Table } from "./change-index.ts";
import { Sightings } from "./sightings.ts";
import { wireValueAt } from "./wire-value.ts";

/** Consecutive rows of one table in a span that lack the column. */
export interface Lack {
  readonly table: Table;
  readonly column: string;
  readonly changes: readonly number[];
  /** Of the first. */
  readonly address: number;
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

declare module "./change-index.ts" {
  interface ChangeIndex {
    columns?: Map<string, ColumnIndex>;
  }
}

/** Builds column indexes, and notices across them where a migration has removed a column. */
export class ColumnIndexes {
  readonly #sightings = new Sightings();

  of(index: ChangeIndex, column: string): ColumnIndex {
    const columns = (index.columns ??= new Map<string, ColumnIndex>());
    let built = columns.get(column);
    if (built === undefined) columns.set(column, (built = this.#build(index, column)));
    return built;
  }

  /** For what is known of a table other than from its rows in the log. */
  sawWith(table: string, column: string, address: number): void {
    this.#sightings.sawWith(table, column, address);
  }

  /** Whether the table's previous row, of all that have been read, still had the column. */
  isRemoval({ table, column, address }: Lack): boolean {
    return this.#sightings.sawWithout(table.name, column, address);
  }

  #build(index: ChangeIndex, column: string): ColumnIndex {
    const { bytes, address, changeStarts } = index.span;
    const name = Buffer.from(JSON.stringify(column));
    const valueIn = (image: number): number => (image < 0 ? -1 : findMember(bytes, image, name));
    const hasColumn = (change: number): boolean => valueIn(Math.max(...index.imagesAt(change))) >= 0;
    const lacks: Lack[] = [];
    const addLack = (table: Table, changes: number[]): number[] => {
      lacks.push({ table, column, changes, address: address + changeStarts[changes[0]!]! });
      return changes;
    };

    // Without DDL in the span a table keeps its shape, so a column that it lacks costs two rows and not all.
    const passedOver = new Set<Table>();
    for (const [table, rows] of index.rows) {
      if (index.notices.size > 0 || hasColumn(rows[0]!) || hasColumn(rows.at(-1)!)) continue;
      passedOver.add(table);
      addLack(table, rows);
    }
    const [before, after]: [(string | undefined)[], (string | undefined)[]] = [[], []];
    const changes = new Map<string, number[]>();
    if (passedOver.size === index.rows.size) return { before, after, changes, lacks };

    const read = (image: number, change: number): string | undefined => {
      const at = valueIn(image);
      if (at < 0) return undefined;
      const value = wireValueAt(bytes, at, skipValue(bytes, at));
      const list = changes.get(value);
      if (list === undefined) changes.set(value, [change]);
      else if (list.at(-1) !== change) list.push(change);
      return value;
    };
    /** By table: the lack that is under way, or null while its rows have the column. */
    const lacking = new Map<Table, number[] | null>();
    index.tables.forEach((table, change) => {
      const isRead = table !== undefined && !passedOver.has(table);
      const [beforeAt, afterAt] = isRead ? index.imagesAt(change) : [-1, -1];
      before.push(read(beforeAt, change));
      after.push(read(afterAt, change));
      if (!isRead) return;
      const lack = lacking.get(table);
      if ((before[change] ?? after[change]) === undefined) {
        if (lack) lack.push(change);
        else lacking.set(table, addLack(table, [change]));
      } else if (lack !== null) {
        lacking.set(table, null);
        this.#sightings.sawWith(table.name, column, address + changeStarts[change]!);
      }
    });
    return { before, after, changes, lacks };
  }
}
