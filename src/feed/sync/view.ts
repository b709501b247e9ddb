import { createHash } from "node:crypto";
import { z } from "zod";
import { displayName } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import { formatTablePattern, isExact, tableNamed } from "../../model/table-patterns.ts";
import { parsableBy } from "../filters/filter-spec.ts";
import type { Filter } from "../filters/filter.ts";
import { comparisonsOf } from "../filters/predicate.ts";
import type { Predicate } from "../filters/predicate.ts";
import { TableSet, isExclusion, parseTableItem } from "../filters/table-set.ts";

/** In characters of JSON. Every checkpoint carries the view, so a longer one is kept only as a digest. */
const LONGEST_VIEW = 600;

const isShort = (view: unknown): boolean => JSON.stringify(view).length <= LONGEST_VIEW;

const tableItems = z.array(parsableBy(parseTableItem));

/** What a copy was made under: enough to tell, table by table, whether another filter or token gives other rows. */
export const viewSchema = z
  .union([
    z.string(),
    z.object({
      tables: tableItems,
      /** The token's tables. */
      scope: tableItems.optional(),
      /** Digests of the conditions and the columns, by `displayName`, and under "" for any table not listed. */
      rows: z.record(z.string(), z.string()),
    }),
  ])
  .refine(isShort);

export type View = z.infer<typeof viewSchema>;

const digest = (value: unknown): string =>
  createHash("sha256").update(JSON.stringify(value)).digest("base64url").slice(0, 11);

const inOrder = (items: readonly unknown[]): string[] =>
  [...new Set(items.map((item) => JSON.stringify(item)))].toSorted();

const canonical = (predicate: Predicate): unknown =>
  "parts" in predicate
    ? [predicate.operator, predicate.parts.map(canonical).map(digest).toSorted()]
    : [predicate.operator, predicate.column, inOrder(predicate.operands)];

const itemsOf = ({ included, excluded }: TableSet): string[] =>
  [...included.map(formatTablePattern), ...excluded.map((one) => `!${formatTablePattern(one)}`)].toSorted();

/** It is the same for filters that differ only in the order of their lists and members. */
export function viewOf(filter: Filter): View {
  const { conditions, columns, visibleColumns, visibleTables } = filter;
  const compared = conditions.flatMap(comparisonsOf).map(({ column }) => column);
  const named = [...compared, ...(columns?.columns ?? []), ...(visibleColumns?.columns ?? [])];
  const rowsOf = (table: string): [string, string] => {
    const kept = filter.keptColumns(table)?.columns.filter((column) => (column.table ?? table) === table);
    const names = kept && inOrder(kept.map(({ name }) => name));
    return [table, digest([inOrder(filter.conditionsFor(table).map(canonical)), names])];
  };
  const qualified = [...new Set(["", ...named.map(({ table = "" }) => table)])].toSorted();
  const view = {
    tables: itemsOf(filter.tables),
    scope: filter.scope && itemsOf(visibleTables),
    rows: Object.fromEntries(qualified.map(rowsOf)),
  };
  // What a token leaves out names tables that its subscriber may not see.
  return !isShort(view) || view.scope?.some(isExclusion) ? digest(view) : view;
}

export const isSameView = (a: View, b: View): boolean => JSON.stringify(a) === JSON.stringify(b);

/** The tables whose rows differ between two views. */
export interface ViewChange {
  concerns(table: TableName): boolean;
  /** Tables that the earlier view named, which the token may no longer show. */
  readonly named: readonly TableName[];
}

/** Undefined if the tables cannot be told, or cannot be named to the subscriber. */
export function changeBetween(earlier: View, later: View): ViewChange | undefined {
  if (typeof earlier === "string" || typeof later === "string") return undefined;
  const lost = new TableSet(earlier.scope ?? ["*"], false).wildcards.map(formatTablePattern);
  if (later.scope && !lost.every((pattern) => later.scope!.includes(pattern))) return undefined;
  const [before, after] = [earlier, later].map(({ tables, scope = ["*"], rows }) => {
    const sets = [new TableSet(tables, false), new TableSet(scope, false)];
    const rowsOf = (name: TableName): string | undefined =>
      sets.every((set) => set.touches(tableNamed(name.schema, name.table)))
        ? (rows[displayName(name)] ?? rows[""])
        : undefined;
    return { rowsOf, exact: sets.flatMap(({ included }) => included.filter(isExact)) };
  });
  return {
    concerns: (table) => before!.rowsOf(table) !== after!.rowsOf(table),
    named: before!.exact.map(({ schema, table }) => ({ schema: schema[0]!, table: table[0]! })),
  };
}
