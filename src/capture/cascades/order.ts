import { Doubt } from "./doubt.ts";
import { closure } from "./plan.ts";
import type { Link, TablePlan } from "./plan.ts";
import type { Row } from "./rows.ts";
import { entryOf, fires, isSameRow, keyValueOf, outcomeOf, visitChildren } from "./steps.ts";
import type { Copy } from "./store/copy.ts";

/*
 * InnoDB runs a parent's keys in the order of its own indexes, which the catalogue does not show. That seldom matters:
 * deletes give one result in any order, and so do updates of columns that no other key uses. But a row that one key sets to
 * NULL escapes another key on the same column, which would have deleted it had it come first.
 */

const MOST_ROWS_COMPARED = 200_000;

interface Action {
  readonly link: Link;
  readonly isDeleted: boolean;
}

const overlap = (a: readonly number[], b: readonly number[]): boolean => a.some((column) => b.includes(column));

const firedByUpdate = ({ child, columns }: Link): Link[] =>
  child.children.filter(({ key, parentColumns }) => key.onUpdate !== "none" && overlap(parentColumns, columns));

const disturbs = ({ link, isDeleted }: Action, other: Action): boolean =>
  !isDeleted &&
  link.child === other.link.child &&
  (overlap(link.columns, other.link.columns) || firedByUpdate(link).length > 0);

const interfere = (a: Action, b: Action): boolean => disturbs(a, b) || disturbs(b, a);

function canInterfere(plan: TablePlan, isDeleted: boolean): boolean {
  const onDelete = ({ children }: TablePlan, rule: string): Link[] =>
    children.filter(({ key }) => key.onDelete === rule);
  const deletes = isDeleted ? closure(onDelete(plan, "cascade"), ({ child }) => onDelete(child, "cascade")) : [];
  const first = isDeleted
    ? [plan, ...[...deletes].map(({ child }) => child)].flatMap((parent) => onDelete(parent, "set_null"))
    : plan.children.filter(({ key }) => key.onUpdate !== "none");
  const updates = [...closure(first, firedByUpdate)].map((link) => ({ link, isDeleted: false }));
  const actions = [...updates, ...[...deletes].map((link) => ({ link, isDeleted: true }))];
  return updates.some((update) => actions.some((other) => other !== update && disturbs(update, other)));
}

const verdicts = new WeakMap<TablePlan, { onDelete: boolean; onUpdate: boolean }>();

/** Whether the keys alone leave it open that order matters to a cascade from this table. */
export function mayDependOnOrder(plan: TablePlan, isDeleted: boolean): boolean {
  if (!verdicts.has(plan))
    verdicts.set(plan, { onDelete: canInterfere(plan, true), onUpdate: canInterfere(plan, false) });
  return verdicts.get(plan)![isDeleted ? "onDelete" : "onUpdate"];
}

/**
 * Walks a cascade without changing anything, as if each key came first.
 * @throws Doubt if two keys that interfere reach one row, and would leave it differently.
 */
export function assertOrderFree(
  copies: ReadonlyMap<string, Copy>,
  changedTable: TablePlan,
  before: Row,
  after: Row | undefined,
): void {
  const reached = new Map<string, (Action & { outcome: Row | undefined })[]>();
  /** The values that keys fire on, and those that rows are moved to, where another key could then find them. */
  const [fired, entered] = [new Set<string>(), new Set<string>()];
  const placeOf = (link: Link, value: string): string => `${link.child.id}\0${link.index}\0${value}`;

  const reach = (link: Link, child: Row, outcome: Row | undefined): void => {
    const [id, action] = [`${link.child.id}\0${entryOf(link.child, child).id}`, { link, isDeleted: !outcome, outcome }];
    const earlier = reached.get(id) ?? [];
    const differing = earlier.filter((other) => !isSameRow(other.outcome, outcome));
    if (reached.size >= MOST_ROWS_COMPARED || differing.some((other) => interfere(other, action)))
      throw new Doubt("rule_order");
    if (earlier.some((other) => other.link === link && !differing.includes(other))) return;
    reached.set(id, [...earlier, action]);
    for (const other of link.child.links) {
      const value = outcome && other !== link ? keyValueOf(other, other.columns, outcome) : "";
      if (value !== "" && value !== keyValueOf(other, other.columns, child)) entered.add(placeOf(other, value));
    }
    if (differing.length === earlier.length) pending.push([link.child, child, outcome]);
  };

  const pending: [TablePlan, Row, Row | undefined][] = [[changedTable, before, after]];
  for (const [plan, old, changed] of pending) {
    for (const link of plan.children) {
      const copy = copies.get(link.child.id);
      if (copy === undefined || !fires(link, old, changed)) continue;
      fired.add(placeOf(link, keyValueOf(link, link.parentColumns, old)));
      visitChildren(link, copy, old, (child) => (reach(link, child, outcomeOf(link, old, changed, child)), true));
    }
  }
  for (const place of entered) if (fired.has(place)) throw new Doubt("rule_order");
}
