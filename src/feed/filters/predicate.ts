import { appliesTo } from "./column-names.ts";
import type { ColumnName } from "./column-names.ts";
import type { RowShape } from "./row-shape.ts";
import { NULL, VALUE_TYPES, canonicalOperand } from "./value-types.ts";
import type { Scalar, ValueType } from "./value-types.ts";

/*
 * A `where`, as a tree. It alone decides which rows pass, in streams and in snapshots. The index of idle subscribers
 * and a snapshot's SQL are derived from it, and each finds at least its rows.
 */

export type Predicate = Comparison | Junction;

interface Junction {
  readonly operator: "$and" | "$or";
  readonly parts: readonly Predicate[];
}

const ORDER_TESTS = {
  $gt: (order: number) => order > 0,
  $gte: (order: number) => order >= 0,
  $lt: (order: number) => order < 0,
  $lte: (order: number) => order <= 0,
};

export type RangeOperator = keyof typeof ORDER_TESTS;

/** One column against some values. Equality is `$in` with one value, and a range has one too. */
export class Comparison {
  readonly column: ColumnName;
  readonly operator: "$in" | "$nin" | RangeOperator;
  readonly operands: readonly Scalar[];
  readonly #valuesByType = new Map<ValueType, ReadonlySet<string>>();

  constructor(column: ColumnName, operator: Comparison["operator"], operands: readonly Scalar[]) {
    this.column = column;
    this.operator = operator;
    this.operands = operands;
  }

  /** The canonical texts of those operands that are values of the type. */
  valuesAs(type: ValueType): ReadonlySet<string> {
    let values = this.#valuesByType.get(type);
    if (values === undefined) this.#valuesByType.set(type, (values = this.#canonical([type])));
    return values;
  }

  /** Every canonical text that an operand could equal, whatever the column's type. */
  possibleValues(): ReadonlySet<string> {
    return this.#canonical(VALUE_TYPES);
  }

  holdsFor(value: string, type: ValueType): boolean {
    const { operator } = this;
    const values = this.valuesAs(type);
    if (operator === "$in" || operator === "$nin") return values.has(value) === (operator === "$in");
    const [bound = NULL] = values;
    return value !== NULL && bound !== NULL && ORDER_TESTS[operator](type.compare(value, bound));
  }

  #canonical(types: readonly ValueType[]): Set<string> {
    return new Set(types.flatMap((type) => this.operands.flatMap((operand) => canonicalOperand(type, operand) ?? [])));
  }
}

/** Gives the canonical text of a column's value in some row. */
export type RowValues = (column: string, type: ValueType) => string | undefined;

/** The type of a comparison's column in a table. Undefined if the table lacks it, or it is another table's. */
export const typeIn = (shape: RowShape, { column }: Comparison): ValueType | undefined =>
  appliesTo(column, shape.name) ? shape.types.get(column.name) : undefined;

export function holds(predicate: Predicate, shape: RowShape, valueOf: RowValues): boolean {
  if (predicate instanceof Comparison) {
    const type = typeIn(shape, predicate);
    const value = type && valueOf(predicate.column.name, type);
    return type !== undefined && value !== undefined && predicate.holdsFor(value, type);
  }
  const partHolds = (part: Predicate): boolean => holds(part, shape, valueOf);
  return predicate.operator === "$and" ? predicate.parts.every(partHolds) : predicate.parts.some(partHolds);
}

export const comparisonsOf = (predicate: Predicate): Comparison[] =>
  predicate instanceof Comparison ? [predicate] : predicate.parts.flatMap(comparisonsOf);

export const isEquality = (predicate: Predicate): predicate is Comparison & { operator: "$in" } =>
  predicate.operator === "$in";

/** Some equalities, of which every row that passes the predicate meets at least one. Undefined if there are no such. */
export function equalitiesOf(predicate: Predicate): Comparison[] | undefined {
  if (predicate instanceof Comparison) return predicate.operator === "$in" ? [predicate] : undefined;
  const ofParts = predicate.parts.map(equalitiesOf);
  if (predicate.operator === "$and") return ofParts.find((equalities) => equalities !== undefined);
  return ofParts.every((equalities) => equalities !== undefined) ? ofParts.flat() : undefined;
}
