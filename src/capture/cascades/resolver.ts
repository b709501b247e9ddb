import { Doubt } from "./doubt.ts";
import { assertOrderFree, mayDependOnOrder } from "./order.ts";
import type { TablePlan } from "./plan.ts";
import type { Row } from "./rows.ts";
import { entryOf, fires, isSameRow, outcomeOf, visitChildren } from "./steps.ts";
import type { Copy } from "./store/copy.ts";

/** An insert has no `before`, and a delete no `after`. An update of a primary key is one change here. */
export interface RowChange {
  readonly plan: TablePlan;
  readonly before: Row | undefined;
  readonly after: Row | undefined;
  /** Whether InnoDB ran the keys' actions for it. */
  readonly cascades: boolean;
}

/** Told of each row that a cascade changes: when it is reached, and again when its own descendants are done. */
export interface CascadeListener {
  onReached(change: RowChange): void;
  onDone(change: RowChange): void;
}

/** InnoDB stops at 15 levels, but another order of keys can take a longer way to the same rows. */
const MOST_LEVELS = 250;

/** Keeps copies in step with the logged changes, and runs the foreign keys' rules on them, depth first. */
export class Resolver {
  readonly #copies: ReadonlyMap<string, Copy>;
  readonly #listener: CascadeListener | undefined;

  /** @param copies Only rules that change these tables are run. */
  constructor(copies: ReadonlyMap<string, Copy>, listener?: CascadeListener) {
    this.#copies = copies;
    this.#listener = listener;
  }

  /** Whether the change fires a key of one of the copies. */
  reaches({ plan, before, after, cascades }: RowChange): boolean {
    if (!cascades || before === undefined) return false;
    return plan.children.some((link) => this.#copies.has(link.child.id) && fires(link, before, after));
  }

  /** @throws Doubt, after which the copies of that table and its descendants are not to be believed. */
  apply(change: RowChange): void {
    const { plan, before, after } = change;
    const copy = this.#copies.get(plan.id);
    if (copy !== undefined && !replace(copy, change)) throw new Doubt("copy_differs", plan.name);
    if (!this.reaches(change)) return;
    if (mayDependOnOrder(plan, after === undefined)) assertOrderFree(this.#copies, plan, before!, after);
    this.#cascade([change]);
  }

  /** @param path From the logged change down to the one whose children are next. */
  #cascade(path: RowChange[]): void {
    const { plan, before, after } = path.at(-1)!;
    if (path.length > MOST_LEVELS) throw new Doubt("rule_order");
    for (const link of plan.children) {
      const copy = this.#copies.get(link.child.id);
      if (copy === undefined || !fires(link, before!, after)) continue;
      visitChildren(link, copy, before!, (row, image) => {
        const change = { plan: link.child, before: row, after: outcomeOf(link, before!, after, row), cascades: true };
        if (isSameRow(row, change.after)) return true;
        // InnoDB refuses to update a table that a cascade has updated further up, so it cannot have met this row.
        if (change.after && path.some((above) => above.after && above.plan === link.child))
          throw new Doubt("rule_order");
        if (!replace(copy, change, image)) return false;
        this.#listener?.onReached(change);
        if (link.child.children.length > 0) this.#cascade([...path, change]);
        this.#listener?.onDone(change);
        return true;
      });
    }
  }
}

/** Gives false, having done nothing, unless the copy has exactly the row that was changed. */
function replace(copy: Copy, { plan, before, after }: RowChange, beforeImage?: Uint8Array): boolean {
  if (before !== undefined && !copy.remove(entryOf(plan, before, beforeImage))) return false;
  if (after !== undefined) copy.add([entryOf(plan, after)]);
  return true;
}
