import type { TableHistory } from "../../log/table-history.ts";
import { parseColumnType } from "../../model/column-spelling.ts";
import { nearestName } from "../../model/nearest.ts";
import { displayName } from "../../model/table-name.ts";
import { formatTablePattern, isExact, overlaps, parseTablePattern, tableNamed } from "../../model/table-patterns.ts";
import type { TablePattern } from "../../model/table-patterns.ts";
import type { ColumnShape, TableShape } from "../../model/table-shape.ts";
import { formatColumnName } from "./column-names.ts";
import type { ColumnName } from "./column-names.ts";
import type { Filter } from "./filter.ts";
import { comparisonsOf } from "./predicate.ts";
import type { Comparison } from "./predicate.ts";
import { explainUnmatchable } from "./value-warnings.ts";

const MOST_WARNINGS = 20;
const LONGEST_QUOTE = 100;

const quote = (value: unknown): string => JSON.stringify(value).replace(new RegExp(`(?<=^.{${LONGEST_QUOTE}}).+`), "…");

function suggest(typed: string, names: Iterable<string>): string {
  const nearest = nearestName(typed, [...names]);
  return nearest === undefined ? "" : ` Did you mean ${nearest}?`;
}

/** Each table, column or value of a filter that can match nothing at an address. Nothing outside the scope is named. */
export function warningsFor(filter: Filter, history: TableHistory, address: number): string[] {
  if (filter.passesAll) return [];
  const warnings = new Set<string>();
  for (const warning of new Review(filter, history, address).warnings()) {
    if (warnings.add(warning).size === MOST_WARNINGS) break;
  }
  return [...warnings];
}

class Review {
  readonly #filter: Filter;
  readonly #visibleTables: () => TableShape[];
  readonly #allTables: () => TableShape[];
  readonly #wanted: readonly TableShape[];

  constructor(filter: Filter, history: TableHistory, address: number) {
    let visible: TableShape[] | undefined;
    this.#filter = filter;
    this.#allTables = () => history.allAt(address);
    this.#visibleTables = () =>
      (visible ??= this.#allTables().filter(({ schema, table }) => filter.showsTable(schema, table)));
    // A request that names its tables does not pay for all the others.
    const candidates =
      filter.tables.exactly?.flatMap((table) => history.at(table, address) ?? []) ?? this.#visibleTables();
    this.#wanted = candidates.filter(({ schema, table }) => filter.wants(schema, table));
  }

  *warnings(): Generator<string> {
    const { tables, columns, changed, conditions, scope, request } = this.#filter;
    if (scope || request.tables?.length) {
      for (const pattern of tables.included) yield* this.#checkPattern(pattern, "");
      for (const pattern of tables.excluded)
        if (!this.#hidesKnownTable(pattern)) yield* this.#checkPattern(pattern, "!");
    }
    if (this.#wanted.length === 0) return;
    // A token may list the columns of tables that this request leaves out.
    const kept = columns ?? (request.tables?.length ? undefined : this.#filter.keptColumns(""));
    for (const column of kept?.columns ?? []) yield* this.#checkColumn("columns", column);
    for (const column of changed?.columns ?? []) yield* this.#checkColumn("changed", column);
    for (const comparison of conditions.flatMap(comparisonsOf)) {
      const { table } = comparison.column;
      const isLeftOut = table !== undefined && scope && !tables.touches(parseTablePattern(table));
      if (!isLeftOut) yield* this.#checkColumn("where", comparison.column);
      yield* this.#checkValues(comparison);
    }
  }

  /** Only for a `!` that the token itself has, so that a request cannot probe for hidden names. */
  #hidesKnownTable(pattern: TablePattern): boolean {
    const typed = formatTablePattern(pattern);
    return (
      this.#filter.visibleTables.excluded.some((hidden) => formatTablePattern(hidden) === typed) &&
      this.#allTables().some(({ schema, table }) => overlaps(pattern, tableNamed(schema, table)))
    );
  }

  *#checkPattern(pattern: TablePattern, prefix: string): Generator<string> {
    const matches = ({ schema, table }: TableShape): boolean => overlaps(pattern, tableNamed(schema, table));
    if (this.#wanted.some(matches) || this.#visibleTables().some(matches)) return;
    const typed = formatTablePattern(pattern);
    const names = this.#visibleTables().map(({ schema, table }) =>
      formatTablePattern(tableNamed(schema, isExact(pattern) || pattern.table.join("") !== "" ? table : null)),
    );
    yield `tables: no known table matches ${prefix}${typed}.${suggest(typed, new Set(names))}`;
  }

  *#checkColumn(parameter: string, column: ColumnName): Generator<string> {
    const tables = this.#tablesOf(column);
    if (tables.some(({ columns }) => columns.some(({ name }) => name === column.name))) return;
    const typed = formatColumnName(column);
    const names = (tables.length > 0 ? tables : this.#wanted).flatMap((table) => {
      const shown = table.columns.filter(({ name }) => this.#shows(table, name));
      const isQualified = typed.includes(".");
      return shown.map(({ name }) => (isQualified ? `${displayName(table)}.${name}` : name));
    });
    yield `${parameter}: no subscribed table has the column ${typed}.${suggest(typed, new Set(names))}`;
  }

  *#checkValues({ column, operator, operands }: Comparison): Generator<string> {
    const typed = formatColumnName(column);
    const kinds = new Map<string, ColumnShape>();
    let isShown = true;
    for (const table of this.#tablesOf(column)) {
      const found = table.columns.find(({ name }) => name === column.name);
      if (found) kinds.set(`${found.type} ${found.nullable}`, found);
      if (found) isShown &&= this.#shows(table, found.name);
    }
    if (kinds.size === 0) return;
    if (operator === "$in" && operands.length === 0)
      yield `where: the list for ${typed} is empty, and matches nothing.`;
    const spelled = Array.from(kinds.values(), (kind) => ({ ...kind, spelling: parseColumnType(kind.type) }));
    for (const operand of new Set(operands)) {
      const reasons = spelled.map((kind) => explainUnmatchable(kind, operator, operand));
      if (reasons.includes(undefined)) continue;
      yield `where: ${quote(operand)} matches no value of ${typed}.${isShown ? ` ${reasons[0]}` : ""}`;
    }
  }

  #tablesOf({ table }: ColumnName): readonly TableShape[] {
    return table === undefined ? this.#wanted : this.#wanted.filter((one) => displayName(one) === table);
  }

  #shows(table: TableShape, column: string): boolean {
    return this.#filter.showsColumn(column) || this.#filter.showsColumn(column, displayName(table));
  }
}
