import type { ColumnShape } from "../model/table-shape.ts";
import type { AnyTables, SyncChange, TableName } from "./types.ts";

/** `key` and `row` read as undefined on the writes that lack them. */
type WriteTo<Row> =
  /** Insert the row, or replace the one that has this key. */
  | { readonly op: "set"; readonly key: Partial<Row>; readonly row: Row }
  /** The row may be absent already. */
  | { readonly op: "delete"; readonly key: Partial<Row>; readonly row?: undefined }
  /** All the table's rows follow. Empty it, or else mark its rows as old. It can come again before `reloaded`. */
  | {
      readonly op: "reload";
      readonly key: readonly string[];
      readonly columns: readonly ColumnShape[];
      readonly row?: undefined;
    }
  /** `reloaded`: they have all come, so remove any that are still marked. `drop`: the table is gone. */
  | { readonly op: "reloaded" | "drop"; readonly key?: undefined; readonly row?: undefined };

/** One step in keeping a copy. `table` is a name such as `shop.orders`, and narrows the row's type. */
export type Write<Tables = AnyTables> = {
  [Name in TableName<Tables>]: { readonly table: Name } & WriteTo<Tables[Name]>;
}[TableName<Tables>];

/** Where a copy is kept. */
export interface Store<Tables = AnyTables> {
  /** The text that was last committed, if any. It is asked for once, at the start. */
  checkpoint(): string | null | undefined | Promise<string | null | undefined>;
  /** Applies the writes in order and keeps the text, all or nothing. Calls never overlap. If one throws, the copy fails. */
  commit(writes: Write<Tables>[], checkpoint: string): unknown;
}

interface HeldTable {
  readonly schema: string;
  /** Within a reload of every table, it has had none of its own yet. */
  isInDoubt?: boolean;
}

/**
 * Turns changes into writes that each name one table. For that it must know which tables the store holds, so it keeps
 * their names in the text that the store takes for a checkpoint.
 */
export class Bookmark {
  checkpoint: string | undefined;
  readonly #tables: Map<string, HeldTable>;

  constructor(stored: string | null | undefined) {
    if (stored && !stored.startsWith("{")) throw new TypeError("The store's checkpoint is not one that it was given.");
    const { checkpoint, tables }: { checkpoint?: string; tables?: [string, HeldTable][] } = JSON.parse(stored || "{}");
    this.checkpoint = checkpoint;
    this.#tables = new Map(tables);
  }

  toString(): string {
    return JSON.stringify({ checkpoint: this.checkpoint, tables: [...this.#tables] });
  }

  addWrites(change: SyncChange, writes: Write[]): void {
    const { op, schema } = change;
    if (schema === null || change.table === null) return this.#addToAll(op, schema, writes);
    const table = `${schema}.${change.table}`;
    switch (change.op) {
      case "insert":
      case "update":
        return void writes.push({ op: "set", table, key: change.key!, row: change.after });
      case "delete":
        return void writes.push({ op: "delete", table, key: change.key! });
      case "reload":
        this.#tables.set(table, { schema });
        return void writes.push({ op: "reload", table, key: change.key!, columns: change.columns! });
      case "reloaded":
        return void writes.push({ op: "reloaded", table });
      case "drop":
        if (this.#tables.delete(table)) writes.push({ op: "drop", table });
    }
  }

  #addToAll(op: SyncChange["op"], schema: string | null, writes: Write[]): void {
    for (const [table, held] of this.#tables) {
      if (schema !== null && held.schema !== schema) continue;
      if (op === "reload") held.isInDoubt = true;
      else if (op === "drop" || held.isInDoubt) {
        this.#tables.delete(table);
        writes.push({ op: "drop", table });
      }
    }
  }
}
