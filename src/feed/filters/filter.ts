import type { Capture } from "../../model/capture.ts";
import { Refusal } from "../../model/errors.ts";
import { ROW_OPS } from "../../model/messages.ts";
import type { RowOp } from "../../model/messages.ts";
import { formatTablePattern, parseTablePattern, tableNamed } from "../../model/table-patterns.ts";
import type { TablePattern } from "../../model/table-patterns.ts";
import { ColumnList, appliesTo, formatColumnName, parseColumnName } from "./column-names.ts";
import type { ColumnName } from "./column-names.ts";
import type { FilterSpec } from "./filter-spec.ts";
import { Comparison, comparisonsOf, isEquality } from "./predicate.ts";
import type { Predicate } from "./predicate.ts";
import type { Scope } from "./scope-claims.ts";
import { TableSet, isExclusion } from "./table-set.ts";
import { parseWhere } from "./where-parser.ts";

const EVERYTHING = new TableSet(["*"], false);

/** What one subscriber gets: its request, within its token's scope. The same on every transport and in snapshots. */
export class Filter {
  /** As they were stated. */
  readonly request: FilterSpec;
  readonly scope: Scope | undefined;
  /** Equal for filters that select the same bytes. It is for caches, and is never stored. */
  readonly key: string;
  /** Whether messages pass as the log holds them. */
  readonly passesAll: boolean;
  /** The tables that the request asks for or, if it names none, those of the token. */
  readonly tables: TableSet;
  /** The tables that the request names outright, or the only one of its token, as `displayName` gives them. */
  readonly named: ReadonlySet<string>;
  readonly ops: readonly RowOp[];
  /** Whether the subscriber keeps a copy, which the gateway heals. */
  readonly sync: boolean;
  /** As the request lists them. */
  readonly columns: ColumnList | undefined;
  readonly changed: ColumnList | undefined;
  /** All must hold, but for those on a column of another table. The token's come first. */
  readonly conditions: readonly Predicate[];
  /** What the token allows. */
  readonly visibleTables: TableSet;
  readonly visibleColumns: ColumnList | undefined;

  /** @throws Refusal if the request reaches outside the scope. */
  constructor(request: FilterSpec, scope?: Scope, foldsNames = false) {
    const { tables = [], ops, columns, changed, where = {} } = (this.request = request);
    const listOf = (names: readonly string[]): ColumnList =>
      new ColumnList(names.map((name) => parseColumnName(name, foldsNames)));
    this.scope = scope;
    this.sync = request.sync ?? false;
    this.visibleTables = scope ? new TableSet(scope.tables, foldsNames) : EVERYTHING;
    this.visibleColumns = scope?.columns && listOf(scope.columns);

    const asksForTables = !tables.every(isExclusion);
    this.tables = new TableSet(asksForTables ? tables : [...(scope?.tables ?? ["*"]), ...tables], foldsNames);
    this.named = asksForTables || this.tables.included.length === 1 ? this.tables.names : new Set();
    this.ops = ops?.length ? ops : ROW_OPS;
    this.columns = columns?.length && !columns.includes("*") ? listOf(columns) : undefined;
    this.changed = changed?.length && !changed.includes("*") ? listOf(changed) : undefined;
    const allowed = [scope?.where, scope?.filter].flatMap((claim) => parseWhere(claim ?? {}, foldsNames));
    const asked = parseWhere(where, foldsNames);
    this.conditions = [...allowed, ...asked];
    if (this.sync && (ops?.length || changed?.length)) {
      throw new Refusal(
        "invalid_request",
        "sync: a copy needs every change, so `ops` and `changed` cannot go with it.",
      );
    }
    if (scope) this.#assertWithinScope(allowed, asked);

    const claims = [scope?.tables, scope?.columns, scope?.where, scope?.filter];
    this.key = JSON.stringify([tables, this.ops, columns, changed, where, this.sync, ...claims]);
    this.passesAll = !scope && tables.length === 0 && !this.columns && !this.hasWhere && this.keepsEveryChange;
  }

  get hasWhere(): boolean {
    return this.conditions.length > 0;
  }

  /** Whether every change to a row that passes `where` is sent. */
  get keepsEveryChange(): boolean {
    return !this.changed && ROW_OPS.every((op) => this.ops.includes(op));
  }

  /** With a null table: whether any table of the schema could be wanted. */
  wants(schema: string, table: string | null): boolean {
    return this.tables.touches(tableNamed(schema, table)) && this.showsTable(schema, table);
  }

  /** Whether the token allows even the name to be seen. */
  showsTable(schema: string, table: string | null): boolean {
    return this.visibleTables === EVERYTHING || this.visibleTables.touches(tableNamed(schema, table));
  }

  /** Whether the token's `columns` allows it: in the table that `displayName` gives so, or else in all. */
  showsColumn(column: string, table?: string): boolean {
    return this.visibleColumns?.has(column, table) ?? true;
  }

  /** The columns that a table's rows keep beside their key. Undefined for all. */
  keptColumns(table: string): ColumnList | undefined {
    return this.columns?.concerns(table) ? this.columns : this.visibleColumns;
  }

  /** The conditions that a table's rows must meet. With "" for a table: those that hold for all. */
  conditionsFor(table: string): readonly Predicate[] {
    return this.conditions.filter(
      (condition) => !(condition instanceof Comparison) || appliesTo(condition.column, table),
    );
  }

  /** A subscription to a table that is never read would look like one to a table that never changes. */
  assertCapturedBy(capture: Capture): void {
    if (this.request.tables?.every(isExclusion) ?? true) return;
    const outside = this.tables.included.find((pattern) => !capture.touches(pattern) && !this.tables.excludes(pattern));
    if (outside) throw new Refusal("invalid_request", `This gateway does not capture ${formatTablePattern(outside)}.`);
  }

  /** Whether moving from one capture to the next could add a wanted table. */
  gainsFrom(earlier: Capture, later: Capture): boolean {
    const gains = (pattern: TablePattern): boolean => !this.tables.excludes(pattern) && later.widens(earlier, pattern);
    return this.tables.included.some(gains) && this.visibleTables.included.some(gains);
  }

  #assertWithinScope(allowed: readonly Predicate[], asked: readonly Predicate[]): void {
    const compared = asked.flatMap(comparisonsOf).map(({ column }) => column);
    const columns = [...(this.columns?.columns ?? []), ...(this.changed?.columns ?? []), ...compared];
    const patterns = [
      ...(this.request.tables?.every(isExclusion) === false ? this.tables.included : []),
      ...[...new Set(columns.flatMap(({ table }) => table ?? []))].map((table) => parseTablePattern(table)),
    ];
    const hiddenTable = patterns.find((pattern) => !this.visibleTables.touches(pattern));
    if (hiddenTable) throw uncovered(formatTablePattern(hiddenTable));

    const listed = [...this.visibleTables.names];
    const reached = listed.filter((name) => this.tables.touches(parseTablePattern(name)));
    // A token that shows a column of one table only has no wildcard, so `reached` is then all that is subscribed.
    const isShown = ({ name, table }: ColumnName): boolean =>
      this.showsColumn(name, table) ||
      (table === undefined && reached.length > 0 && reached.every((one) => this.showsColumn(name, one)));
    const hiddenColumn = columns.find((column) => !isShown(column));
    if (hiddenColumn) throw uncovered(`the column ${formatColumnName(hiddenColumn)}`);

    for (const bound of allowed.filter(isEquality)) {
      const [name, values] = [formatColumnName(bound.column), bound.possibleValues()];
      const isOutside = (equality: Comparison): boolean =>
        formatColumnName(equality.column) === name && ![...equality.possibleValues()].some((one) => values.has(one));
      if (asked.filter(isEquality).some(isOutside)) throw uncovered(`those values of ${name}`);
    }
  }
}

const uncovered = (what: string): Refusal => new Refusal("forbidden", `The token does not cover ${what}.`);
