import type { Store, Write } from "./store.ts";

type Row = Record<string, unknown>;

interface Table {
  readonly key: readonly string[];
  readonly rows: Map<string, Row>;
}

const idOf = ({ key }: Table, row: Row): string => JSON.stringify(key.map((column) => String(row[column])));

/** Told of each row that comes, changes or goes where readers can see it. */
export type RowListener = (before: Row | undefined, after: Row | undefined) => void;

/** A table that is being reloaded is built aside, so readers see its old rows until they see all the new. */
export class MemoryStore implements Store {
  readonly #shown = new Map<string, Table>();
  readonly #loading = new Map<string, Table>();
  readonly #onRow: RowListener | undefined;

  constructor(onRow?: RowListener) {
    this.#onRow = onRow;
  }

  rows(name: string): Row[] {
    return [...(this.#shown.get(name)?.rows.values() ?? [])];
  }

  get(name: string, key: Row): Row | undefined {
    const table = this.#shown.get(name);
    return table?.rows.get(idOf(table, key));
  }

  checkpoint(): undefined {}

  commit(writes: Write[]): void {
    for (const write of writes) {
      const { table: name } = write;
      if (write.op === "reload") this.#loading.set(name, { key: write.key, rows: new Map() });
      else if (write.op === "set") this.#put(name, write.key, write.row);
      else if (write.op === "delete") this.#put(name, write.key, undefined);
      else this.#replace(name, write.op === "drop" ? undefined : (this.#loading.get(name) ?? this.#shown.get(name)));
    }
  }

  #put(name: string, key: Row, row: Row | undefined): void {
    const loading = this.#loading.get(name);
    const table = loading ?? this.#shown.get(name);
    if (table === undefined) throw new Error(`A row of ${name} came before its reload.`);
    const id = idOf(table, key);
    if (!loading) this.#onRow?.(table.rows.get(id), row);
    if (row) table.rows.set(id, row);
    else table.rows.delete(id);
  }

  #replace(name: string, table: Table | undefined): void {
    if (this.#onRow) {
      for (const row of this.rows(name)) this.#onRow(row, undefined);
      for (const row of table?.rows.values() ?? []) this.#onRow(undefined, row);
    }
    this.#loading.delete(name);
    if (table) this.#shown.set(name, table);
    else this.#shown.delete(name);
  }
}
