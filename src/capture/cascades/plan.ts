import type { CascadeReason } from "../../model/cascade-status.ts";
import type { TableName } from "../../model/table-name.ts";
import type { ForeignKey } from "../../mysql/catalogue/foreign-keys.ts";
import type { Normalize } from "./key-values.ts";
import type { CopyShape } from "./store/copy.ts";

/** A table's part in cascades. Columns are given by their positions in `columns`. */
export interface TablePlan {
  /** Its `tableKey`. */
  readonly id: string;
  readonly name: TableName;
  readonly isCaptured: boolean;
  /** The values that its rows are kept with: all for a captured child, and else those of its keys. */
  readonly columns: readonly string[];
  /** Empty for a table without a primary key. */
  readonly key: readonly number[];
  /** Whether that key is one integer. */
  readonly isNumbered: boolean;
  /** To its parents, and from its children. */
  readonly links: Link[];
  readonly children: Link[];
  /** The parents through which a cascade can pass on to it, and the children to which it can pass one on. */
  readonly needs: TablePlan[];
  readonly feeds: TablePlan[];
  /** All that keys connect it with, itself included. */
  readonly family: readonly TablePlan[];
  /** Whether a cascade can change it, and it is captured or lies on the way to a table that is. */
  isStored: boolean;
  /** Why it can have no copy, as long as it is defined as it is. */
  obstacle: { readonly reason: CascadeReason; readonly table: TableName } | undefined;
  /** A copy that was made under another signature is of no use. */
  signature: string;
}

export interface Link {
  readonly key: ForeignKey;
  readonly child: TablePlan;
  readonly parent: TablePlan;
  /** Its place among the child's links. */
  readonly index: number;
  readonly columns: readonly number[];
  readonly parentColumns: readonly number[];
  readonly normalizers: readonly Normalize[];
  /** Whether a generated column of the child is computed from the key's columns. */
  readonly feedsGenerated: boolean;
}

/** These, and all that can be reached from them. */
export function closure<T>(start: Iterable<T>, next: (item: T) => Iterable<T>): Set<T> {
  const reached = new Set(start);
  for (const item of reached) for (const other of next(item)) reached.add(other);
  return reached;
}

export const withDependents = (plans: Iterable<TablePlan>): Set<TablePlan> => closure(plans, ({ feeds }) => feeds);

export const withDescendants = (plans: Iterable<TablePlan>): Set<TablePlan> =>
  closure(plans, ({ children }) => children.map(({ child }) => child));

/** These come first in the store. Many ORMs put ON UPDATE CASCADE on every key, and it rarely fires. */
export const hasDeleteRule = ({ links }: TablePlan): boolean => links.some(({ key }) => key.onDelete !== "none");

export const shapeOf = ({ links, key, isNumbered }: TablePlan): CopyShape => ({
  linkCount: links.length,
  isKeyed: key.length > 0,
  isNumbered,
});

/** The copy to give up when the store is full: one that could never fit, else one without an ON DELETE rule, else the largest. */
export function firstToGo(
  plans: readonly TablePlan[],
  sizeOf: (plan: TablePlan) => number,
  capacity: number,
): TablePlan | undefined {
  const claimOf = (plan: TablePlan): number =>
    sizeOf(plan) > capacity ? 0 : [...withDependents([plan])].some(hasDeleteRule) ? 2 : 1;
  return plans.toSorted((a, b) => claimOf(a) - claimOf(b) || sizeOf(b) - sizeOf(a))[0];
}
