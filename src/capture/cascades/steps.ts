import { hash } from "node:crypto";
import { Doubt } from "./doubt.ts";
import type { Link, TablePlan } from "./plan.ts";
import { BETWEEN_VALUES, NULL } from "./rows.ts";
import type { Row } from "./rows.ts";
import type { Copy, Entry } from "./store/copy.ts";

/* What one foreign key does about one change to a parent's row, as InnoDB has it. */

/** What a row refers to, or is referred to by. With a NULL in it, it matches nothing, and is the empty string. */
export function keyValueOf({ normalizers }: Link, columns: readonly number[], row: Row): string {
  let text = "";
  for (let i = 0; i < columns.length; i++) {
    const value = row[columns[i]!]!;
    if (value === NULL) return "";
    text += (i === 0 ? "" : BETWEEN_VALUES) + normalizers[i]!(value);
  }
  return text;
}

export function entryOf(
  { key, links }: TablePlan,
  row: Row,
  image: Uint8Array = Buffer.from(row.join(BETWEEN_VALUES), "latin1"),
): Entry {
  const id = key.length === 1 ? row[key[0]!]! : key.map((column) => row[column]).join(BETWEEN_VALUES);
  return {
    id: key.length === 0 ? hash("sha256", image, "base64url") : id,
    links: links.map((link) => keyValueOf(link, link.columns, row)),
    image,
  };
}

/** `split` calls into the runtime, and is slower than this loop. */
function rowOf(image: Uint8Array): Row {
  const text = Buffer.from(image.buffer, image.byteOffset, image.length).toString("latin1");
  const row: string[] = [];
  let start = 0;
  for (let end; (end = text.indexOf(BETWEEN_VALUES, start)) >= 0; start = end + 1) row.push(text.slice(start, end));
  row.push(text.slice(start));
  return row;
}

export const isSameRow = (a: Row | undefined, b: Row | undefined): boolean =>
  a === undefined || b === undefined ? a === b : a.every((value, column) => value === b[column]);

/** An update fires a key if it changes a byte, even where the collation sees no difference. */
export function fires({ key, parentColumns }: Link, before: Row, after: Row | undefined): boolean {
  if (after === undefined) return key.onDelete !== "none";
  return key.onUpdate !== "none" && parentColumns.some((column) => before[column] !== after[column]);
}

/** What becomes of a child's row when its key fires. Nothing is left of one that is deleted. */
export function outcomeOf(link: Link, before: Row, after: Row | undefined, child: Row): Row | undefined {
  const rule = after === undefined ? link.key.onDelete : link.key.onUpdate;
  if (after === undefined && rule === "cascade") return undefined;
  if (link.feedsGenerated) throw new Doubt("generated_column");
  const changed = [...child];
  link.columns.forEach((column, i) => {
    const referenced = link.parentColumns[i]!;
    if (rule === "set_null") changed[column] = NULL;
    else if (before[referenced] !== after![referenced]) changed[column] = after![referenced]!;
  });
  return changed;
}

/**
 * Visits the rows that refer to a parent's row, a batch at a time, so that memory does not grow with their number.
 * @param visit Gives false for a row that an earlier visit has changed. The rest are then looked up again.
 */
export function visitChildren(
  link: Link,
  copy: Copy,
  parent: Row,
  visit: (child: Row, image: Uint8Array) => boolean,
): void {
  const value = keyValueOf(link, link.parentColumns, parent);
  if (value === "") return;
  for (let batch = copy.find(link.index, value); batch.rows.length > 0;) {
    const visited = batch.rows.findIndex(({ image, times }) => {
      const child = rowOf(image);
      if (keyValueOf(link, link.columns, child) !== value) throw new Doubt("store_failed");
      for (let time = 0; time < times; time++) if (!visit(child, image)) return true;
      return false;
    });
    if (visited === 0) throw new Doubt("copy_differs");
    if (visited < 0 && batch.isLast) return;
    batch = copy.find(link.index, value, batch.rows.at(visited < 0 ? -1 : visited - 1)!.place);
  }
}
