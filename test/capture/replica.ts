import { expect } from "vitest";
import type { Mysql } from "../support/mysql.ts";
import { selectAsWire } from "../support/oracle.ts";

type Row = Record<string, any>;

const holds = (row: Row, image: Row) => Object.keys(image).every((name) => sameValue(row[name], image[name]));
const sameValue = (a: unknown, b: unknown) => a === b || JSON.stringify(a) === JSON.stringify(b);
const inOrder = (rows: Row[]) => rows.map((row) => JSON.stringify(row)).toSorted();

/** A copy of one schema, kept as a subscriber would keep it, and never read from the source. */
function replay(changes: any[]): Map<string, Row[]> {
  const tables = new Map<string, Row[]>();
  for (const [index, change] of changes.entries()) {
    const { op, table, key, before, after } = change;
    const rows = tables.get(table);
    if (op === "create" || op === "truncate") tables.set(table, []);
    else if (op === "drop") tables.delete(table);
    else if (op === "rename") tables.set(change.to.table, rows).delete(table);
    else if (op === "insert") rows.push(after);
    else if (op !== "alter") {
      const at = rows.findIndex((row) => holds(row, key ?? before));
      expect(at, `the row of ${op} ${index}`).toBeGreaterThanOrEqual(0);
      rows.splice(at, 1, ...(op === "update" ? [after] : []));
    }
  }
  return tables;
}

export async function expectCopyOf(mysql: Mysql, schema: string, changes: any[]) {
  const copy = replay(changes);
  const names = (await mysql.sql("SHOW TABLES FROM ??", [schema])).map((row) => Object.values(row)[0]);
  expect([...copy.keys()].toSorted()).toEqual(names.toSorted());
  for (const [table, rows] of copy) {
    const [actual, expected] = [inOrder(rows), inOrder(await selectAsWire(mysql, schema, table))];
    // A diff of megabytes takes minutes to print.
    expect(actual.map((row) => row.slice(0, 2000))).toEqual(expected.map((row) => row.slice(0, 2000)));
    expect(sameValue(actual, expected), table).toBe(true);
  }
}
