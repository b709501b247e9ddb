import type { TableHistory } from "../../log/table-history.ts";
import { displayName } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import type { TableShape } from "../../model/table-shape.ts";
import { valueTypeOf } from "./value-types.ts";
import type { ValueType } from "./value-types.ts";

/** What a filter needs to know of some rows of one table. */
export interface RowShape extends TableName {
  /** As `displayName` gives it. */
  readonly name: string;
  /** By column, for each that the rows have. */
  readonly types: ReadonlyMap<string, ValueType>;
  /** The columns that the table once had, and that these rows lack. */
  readonly lost: readonly string[];
}

interface Described extends TableName {
  readonly columns: readonly { readonly name: string; readonly type: string }[];
}

export function toRowShape(described: Described, formerColumns: readonly string[]): RowShape {
  const { schema, table, columns } = described;
  const types = new Map(columns.map(({ name, type }) => [name, valueTypeOf(type)]));
  return { schema, table, name: displayName(described), types, lost: formerColumns.filter((name) => !types.has(name)) };
}

const rowShapes = new WeakMap<TableShape, RowShape>();

/** The same object for as long as the table stays the same. Undefined where the log does not know the table. */
export function rowShapeAt(history: TableHistory, table: TableName, address: number): RowShape | undefined {
  const recorded = history.at(table, address);
  if (recorded === undefined) return undefined;
  let shape = rowShapes.get(recorded);
  if (shape === undefined) rowShapes.set(recorded, (shape = toRowShape(recorded, history.lostAt(table, address))));
  return shape;
}
