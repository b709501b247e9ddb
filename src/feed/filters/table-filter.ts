import { Refusal } from "../../model/errors.ts";
import type { RowLayout } from "../../model/layout/row-layout.ts";
import type { RowOp } from "../../model/messages.ts";
import { appliesTo } from "./column-names.ts";
import type { Filter } from "./filter.ts";
import { Comparison, comparisonsOf, equalitiesOf, holds, typeIn } from "./predicate.ts";
import type { Predicate, RowValues } from "./predicate.ts";
import { differIn, nameAsJson, valueIn } from "./row-image.ts";
import type { NameTest } from "./row-image.ts";
import type { RowShape } from "./row-shape.ts";
import type { TableRows } from "./table-rows.ts";

/** Testing so few rows costs less than looking them up. */
const FEW_ROWS = 2;
/**
 * Building an index cannot be spread over turns, so a filter gets few: for this many conditions, each on this many
 * columns.
 */
const MOST_LOOKUPS = 3;

/** Some rows of one table that might pass a filter. */
export interface RowList {
  readonly rows: TableRows;
  readonly by: TableFilter;
  /** In order. Undefined for all. */
  readonly some: Int32Array | undefined;
}

export const lengthOf = ({ rows, some }: RowList): number => (some ? some.length : rows.length);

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
  /** Whether it passes every row as it is, so that none need be looked at. */
  readonly passesAll: boolean;
  /** The compared columns, each with its name as JSON. */
  readonly #names: ReadonlyMap<string, Buffer>;
  readonly #repeatsColumns: boolean;
  readonly #ops: readonly RowOp[];
  readonly #isWatched: NameTest | undefined;
  /** For each condition that has equalities: the values, one of which a row must have. */
  readonly #lookups: readonly (readonly Lookup[])[];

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
      .map((equalities) => equalities.flatMap((equality) => toLookups(equality, shape)))
      .filter((lookups) => new Set(lookups.map(({ column }) => column)).size <= MOST_LOOKUPS)
      .slice(0, MOST_LOOKUPS);
    const compared = this.conditions.flatMap(comparisonsOf).map(({ column }) => column.name);
    this.#names = new Map(compared.map((column) => [column, nameAsJson(column)]));
    this.#repeatsColumns = compared.length > 2 * this.#names.size;
    this.passesAll = this.conditions.length === 0 && !this.isKept && filter.keepsEveryChange;
  }

  /** Whether the row that is the JSON object at `image` meets the conditions. */
  passes(bytes: Buffer, image: number): boolean {
    const known = this.#repeatsColumns ? new Map<string, string | undefined>() : undefined;
    const valueOf: RowValues = (column, type) => {
      if (known?.has(column)) return known.get(column);
      const value = valueIn(bytes, image, this.#names.get(column)!, type);
      known?.set(column, value);
      return value;
    };
    for (const condition of this.conditions) if (!holds(condition, this.shape, valueOf)) return false;
    return true;
  }

  /** Lists that hold, between them, all rows that might pass: those of the equality that the fewest meet, or else all. */
  candidates(rows: TableRows): RowList[] {
    if (!this.canMatch) return [];
    let fewest: RowList[] | undefined;
    let count = rows.length;
    for (const lookups of this.#lookups) {
      if (count <= FEW_ROWS) break;
      const lists = this.#lookUp(rows, lookups);
      const found = lists?.reduce((sum, list) => sum + lengthOf(list), 0) ?? Infinity;
      if (found < count) [fewest, count] = [lists, found];
    }
    return fewest ?? [{ rows, by: this, some: undefined }];
  }

  /** What a change becomes, if it is sent. A row that enters the filter is an insert, and one that leaves it a delete. */
  opOf(bytes: Buffer, { op: logged, before, after }: RowLayout): RowOp | undefined {
    const was = before >= 0 && this.passes(bytes, before);
    const is = after >= 0 && this.passes(bytes, after);
    if (!was && !is) return undefined;
    const op = was === is ? logged : was ? "delete" : "insert";
    if (!this.#ops.includes(op)) return undefined;
    return op === "update" && this.#isWatched && !differIn(bytes, before, after, this.#isWatched) ? undefined : op;
  }

  /** Undefined if there are more values than rows. */
  #lookUp(rows: TableRows, lookups: readonly Lookup[]): RowList[] | undefined {
    const lists: RowList[] = [];
    for (const { column, values } of lookups) {
      if (values.size > rows.length) return undefined;
      const index = rows.indexBy(column);
      for (const value of values) {
        const some = index.find(value);
        if (some) lists.push({ rows, by: this, some });
      }
    }
    return lists;
  }
}

/** None if the table lacks the column. */
function toLookups(equality: Comparison, shape: RowShape): Lookup[] {
  const type = typeIn(shape, equality);
  return type ? [{ column: equality.column.name, values: equality.valuesAs(type) }] : [];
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
