import type { Capture } from "../../model/capture.ts";
import { Refusal } from "../../model/errors.ts";
import { ROW_OPS } from "../../model/messages.ts";
import type { RowOp } from "../../model/messages.ts";
import {
  ALL_TABLES,
  formatTablePattern,
  isExact,
  overlaps,
  parseTablePattern,
  tableNamed,
} from "../../model/table-patterns.ts";
import type { TablePattern } from "../../model/table-patterns.ts";
import type { FilterSpec } from "./filter-spec.ts";
import { wireValueOf } from "./wire-value.ts";

/** What a token may see. Here an empty list allows nothing. */
export type Scope = Pick<FilterSpec, "columns" | "where"> & { readonly tables: readonly string[] };

export interface Condition {
  readonly column: string;
  /** As wire-value.ts gives them. */
  readonly values: ReadonlySet<string>;
}

const EVERYTHING = [ALL_TABLES];

/** What one subscriber gets: its request, within its token's scope. The same on every transport and in snapshots. */
export class Filter {
  /** Equal for filters that select the same bytes. */
  readonly key: string;
  /** Whether messages pass as the log holds them. */
  readonly passesAll: boolean;
  readonly tables: readonly TablePattern[];
  /** The tables that the request names outright, or the only one of its token, as `formatTablePattern` gives them. */
  readonly named: readonly string[];
  readonly ops: readonly RowOp[];
  readonly columns: ReadonlySet<string> | undefined;
  /** The token's come first. */
  readonly conditions: readonly Condition[];
  readonly #visibleTables: readonly TablePattern[];
  readonly #visibleColumns: readonly string[] | undefined;

  /** @throws Refusal if the request reaches outside the scope. */
  constructor(request: FilterSpec, scope?: Scope) {
    const asked = request.tables?.length ? request.tables.map(parseTablePattern) : undefined;
    const narrows = request.columns?.length && !request.columns.includes("*");
    const columns = (narrows ? request.columns : scope?.columns)?.map(unquote);
    this.#visibleTables = scope?.tables.map(parseTablePattern) ?? EVERYTHING;
    this.#visibleColumns = scope?.columns?.map(unquote);
    this.tables = asked ?? this.#visibleTables;
    this.named = (asked ?? (this.tables.length === 1 ? this.tables : [])).filter(isExact).map(formatTablePattern);
    this.ops = request.ops?.length ? request.ops : ROW_OPS;
    this.columns = columns && new Set(columns);

    const hiddenTable = asked?.find((pattern) => !this.#visibleTables.some((visible) => overlaps(visible, pattern)));
    if (hiddenTable) throw new Refusal("forbidden", `The token does not cover ${formatTablePattern(hiddenTable)}.`);
    const hiddenColumn = [...(columns ?? []), ...Object.keys(request.where ?? {})].find(
      (name) => !this.showsColumn(name),
    );
    if (hiddenColumn !== undefined)
      throw new Refusal("forbidden", `The token does not cover the column ${hiddenColumn}.`);
    this.conditions = narrow(conditionsOf(scope?.where), conditionsOf(request.where));

    this.key = JSON.stringify([
      request.tables,
      this.ops,
      columns,
      request.where,
      scope?.tables,
      scope?.columns,
      scope?.where,
    ]);
    const keepsEveryRow = ROW_OPS.every((op) => this.ops.includes(op)) && !this.hasWhere;
    this.passesAll = !scope && !asked && !columns && keepsEveryRow;
  }

  get hasWhere(): boolean {
    return this.conditions.length > 0;
  }

  /** With a null table: whether any table of the schema could be wanted. */
  wants(schema: string, table: string | null): boolean {
    const name = tableNamed(schema, table);
    return this.tables.some((pattern) => overlaps(pattern, name)) && this.showsTable(schema, table);
  }

  /** Whether the token allows even the name to be seen. */
  showsTable(schema: string, table: string | null): boolean {
    if (this.#visibleTables === EVERYTHING) return true;
    const name = tableNamed(schema, table);
    return this.#visibleTables.some((pattern) => overlaps(pattern, name));
  }

  showsColumn(column: string): boolean {
    return this.#visibleColumns?.includes(column) ?? true;
  }

  /** A subscription to a table that is never read would look like one to a table that never changes. */
  assertCapturedBy(capture: Capture): void {
    if (this.tables === this.#visibleTables) return;
    const outside = this.tables.find((pattern) => !capture.touches(pattern));
    if (outside) throw new Refusal("invalid_request", `This gateway does not capture ${formatTablePattern(outside)}.`);
  }

  /** Whether moving from one capture to the next could add a wanted table. */
  gainsFrom(earlier: Capture, later: Capture): boolean {
    const gains = (pattern: TablePattern): boolean => later.widens(earlier, pattern);
    return this.tables.some(gains) && this.#visibleTables.some(gains);
  }
}

const unquote = (column: string): string => /^`(.+)`$/su.exec(column)?.[1]?.replaceAll("``", "`") ?? column;

const conditionsOf = (where: FilterSpec["where"] = {}): Condition[] =>
  Object.entries(where).map(([column, values]) => ({ column, values: new Set([values].flat().map(wireValueOf)) }));

function narrow(allowed: Condition[], asked: Condition[]): Condition[] {
  const byColumn = new Map(allowed.map((condition) => [condition.column, condition]));
  for (const { column, values } of asked) {
    const bound = byColumn.get(column)?.values;
    const both = bound ? new Set([...values].filter((value) => bound.has(value))) : values;
    if (bound && both.size === 0) throw new Refusal("forbidden", `The token does not cover those values of ${column}.`);
    byColumn.set(column, { column, values: both });
  }
  return [...byColumn.values()];
}
