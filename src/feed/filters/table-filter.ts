import { Refusal } from "../../model/errors.ts";
import type { RowOp } from "../../model/messages.ts";
import { appliesTo } from "./column-names.ts";
import type { Filter } from "./filter.ts";
import { Comparison, comparisonsOf, equalitiesOf, holds, typeIn } from "./predicate.ts";
import type { Predicate, RowValues } from "./predicate.ts";
import type { NameTest } from "./row-image.ts";
import type { RowShape } from "./row-shape.ts";
import type { TableRows } from "./table-rows.ts";

/** Testing this many costs less than looking for a shorter list. */
const FEW_ROWS = 8;

interface Lookup {
  readonly column: string;
  /** Canonical. */
  readonly values: ReadonlySet<string>;
}

/** What a filter means for one wanted table, in one shape. */
export class TableFilter {
  readonly shape: RowShape;
  readonly conditions: readonly Predicate[];
  /** Why its rows cannot be filtered, if they cannot. */
  readonly refusal: Refusal | undefined;
  /** False if the table lacks a column that every row would need. */
  readonly canMatch: boolean;
  /** The columns that stay beside the key. Undefined for all. */
  readonly isKept: NameTest | undefined;
  readonly #ops: readonly RowOp[];
  readonly #isWatched: NameTest | undefined;
  /** For each condition that has equalities: the values, one of which a row must have. */
  readonly #lookups: readonly (readonly Lookup[])[];
  /** Set if a row must have one particular value. Among 10,000 tenants, reaching it through the lists is much slower. */
  readonly #requiredColumn: string | undefined;
  readonly #requiredValue: string | undefined;

  constructor(filter: Filter, shape: RowShape) {
    const { name, types } = (this.shape = shape);
    this.conditions = filter.conditionsFor(name);
    const absent = this.conditions
      .filter((one) => one instanceof Comparison)
      .find(({ column }) => !types.has(column.name));
    this.canMatch = absent === undefined;
    // No row passes without the column. That is right only for a table that never had it, and came in by a wildcard.
    this.refusal =
      refuseLostColumn(filter, shape) ??
      (absent && filter.named.has(name) ? refuse(shape, `has no column ${absent.column.name}`, "where") : undefined);
    this.isKept = filter.keptColumns(name)?.testFor(name);
    this.#ops = filter.ops;
    this.#isWatched = filter.changed?.concerns(name) ? filter.changed.testFor(name) : undefined;
    this.#lookups = this.conditions
      .map(equalitiesOf)
      .filter((equalities) => equalities !== undefined)
      .map((equalities) => equalities.flatMap((equality) => toLookups(equality, shape)));
    const [required] = this.#lookups.find(([first, second]) => !second && first?.values.size === 1) ?? [];
    this.#requiredColumn = required?.column;
    [this.#requiredValue] = required?.values ?? [];
  }

  passes(valueOf: RowValues): boolean {
    for (const condition of this.conditions) if (!holds(condition, this.shape, valueOf)) return false;
    return true;
  }

  /** In order, the rows that might pass: those of the condition that the fewest meet, or else all. */
  candidates(rows: TableRows): Iterable<number> | undefined {
    if (!this.canMatch) return undefined;
    if (this.#requiredColumn !== undefined) {
      const found = rows.indexBy(this.#requiredColumn).get(this.#requiredValue!);
      if (found === undefined || found.length <= FEW_ROWS) return found;
    }
    const found = this.#lookups.map((lookups) => lookUp(rows, lookups));
    return found.toSorted((a, b) => a.length - b.length)[0] ?? rows.changes.keys();
  }

  /** What a change becomes, if it is sent. A row that enters the filter is an insert, and one that leaves it a delete. */
  opOf(rows: TableRows, row: number, logged: RowOp): RowOp | undefined {
    const op = this.conditions.length === 0 ? logged : this.#opThroughWhere(rows, row, logged);
    if (op === undefined || !this.#ops.includes(op)) return undefined;
    return op === "update" && this.#isWatched && !rows.differsIn(row, this.#isWatched) ? undefined : op;
  }

  #opThroughWhere(rows: TableRows, row: number, logged: RowOp): RowOp | undefined {
    const was = logged !== "insert" && this.passes((column, type) => rows.valueAt(row, "before", column, type));
    const is = logged !== "delete" && this.passes((column, type) => rows.valueAt(row, "after", column, type));
    if (was) return is ? "update" : "delete";
    return is ? "insert" : undefined;
  }
}

function toLookups(equality: Comparison, shape: RowShape): Lookup[] {
  const type = typeIn(shape, equality);
  return type ? [{ column: equality.column.name, values: equality.valuesAs(type) }] : [];
}

/** The rows that have any of the values, in order. */
function lookUp(rows: TableRows, lookups: readonly Lookup[]): readonly number[] | Uint32Array {
  const lists: (readonly number[])[] = [];
  for (const { column, values } of lookups) {
    const index = rows.indexBy(column);
    for (const value of (values.size < index.size ? values : index).keys()) {
      const list = index.get(value);
      if (list && values.has(value)) lists.push(list);
    }
  }
  return lists.length > 1 ? Uint32Array.from(new Set(lists.flat())).toSorted() : (lists[0] ?? []);
}

const refuse = ({ name }: RowShape, problem: string, parameter: string): Refusal =>
  new Refusal("invalid_request", `${name} ${problem}, which \`${parameter}\` needs.`);

function refuseLostColumn({ conditions, changed }: Filter, shape: RowShape): Refusal | undefined {
  for (const lost of shape.lost) {
    const compared = conditions.flatMap(comparisonsOf).map(({ column }) => column);
    const isCompared = compared.some((column) => column.name === lost && appliesTo(column, shape.name));
    if (isCompared || changed?.has(lost, shape.name)) {
      return refuse(shape, `no longer has the column ${lost}`, isCompared ? "where" : "changed");
    }
  }
  return undefined;
}
