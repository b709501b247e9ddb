import { expect } from "vitest";
import type { Mysql } from "../../support/mysql.ts";
import { selectAsWire } from "../../support/oracle.ts";

const text = (row: object) => JSON.stringify(row);

/** What a consumer keeps that knows nothing of cascades. It takes no change whose old image is not one of its rows. */
export class Copy {
  readonly #tables = new Map<string, Map<string, number>>();

  #count(table: string, row: object, times: number) {
    if (!this.#tables.has(table)) this.#tables.set(table, new Map());
    const rows = this.#tables.get(table);
    return rows.set(text(row), (rows.get(text(row)) ?? 0) + times).get(text(row));
  }

  rowsOf(table: string): string[] {
    return [...(this.#tables.get(table) ?? [])].flatMap(([row, times]) => Array(times).fill(row));
  }

  async read(mysql: Mysql, schema: string, tables: string[], wanted = (_row: any) => true) {
    for (const table of tables) {
      for (const row of (await selectAsWire(mysql, schema, table)).filter(wanted)) this.#count(table, row, 1);
    }
    return this;
  }

  apply(changes: any[]) {
    for (const change of changes) {
      const { op, table, before, after } = change;
      if (op === "cascade") throw new Error(`A notice was sent: ${text(change)}`);
      if (op === "truncate") this.#tables.delete(table);
      if (before && this.#count(table, before, -1) < 0) throw new Error(`The copy has no such row: ${text(change)}`);
      if (after) this.#count(table, after, 1);
    }
    return this;
  }

  async expectAsIn(mysql: Mysql, schema: string, tables: string[], wanted?: (row: any) => boolean) {
    const selected = await new Copy().read(mysql, schema, tables, wanted);
    for (const table of tables) expect(this.rowsOf(table).toSorted(), table).toEqual(selected.rowsOf(table).toSorted());
  }
}

/** 1 for each row that was added in all, and -1 for each that was removed. MySQL 9.6 deletes a row that refers to itself twice. */
export function netOf(changes: any[]) {
  const net: Record<string, number> = {};
  for (const { table, before, after } of changes) {
    for (const [row, times] of [
      [before, -1],
      [after, 1],
    ])
      if (row) net[table + text(row)] = (net[table + text(row)] ?? 0) + times;
  }
  return Object.fromEntries(
    Object.entries(net).flatMap(([row, times]) => (times === 0 ? [] : [[row, Math.sign(times)]])),
  );
}
