import { isSameName } from "../../model/name-case.ts";
import type { TableName } from "../../model/table-name.ts";
import type { Catalogue } from "../../mysql/catalogue/catalogue.ts";
import type { ForeignKey } from "../../mysql/catalogue/foreign-keys.ts";

/** What happened to some of a table's rows. */
export interface Effect {
  readonly table: TableName;
  readonly isDeleted: boolean;
  readonly mayHaveChanged: (column: string) => boolean;
}

export const anythingIn = (table: TableName): Effect => ({ table, isDeleted: true, mayHaveChanged: () => true });

/** What a key does to its child's rows: deletes them, or changes its own columns. */
export interface Action extends Effect {
  readonly key: ForeignKey;
}

const actionOf = (key: ForeignKey, isDeleted: boolean): Action => ({
  key,
  table: key.child,
  isDeleted,
  mayHaveChanged: (column) => !isDeleted && key.columns.some((name) => isSameName(name, column)),
});

/** What one key does about an effect on its parent. */
export function actionsOf(key: ForeignKey, { isDeleted, mayHaveChanged }: Effect): Action[] {
  const deletes = isDeleted && key.onDelete === "cascade";
  const updates =
    (isDeleted && key.onDelete === "set_null") || (key.onUpdate !== "none" && key.parentColumns.some(mayHaveChanged));
  return [...(deletes ? [actionOf(key, true)] : []), ...(updates ? [actionOf(key, false)] : [])];
}

/** Follows effects down to the last descendant. A key passes on at most one delete and one update, so cycles end. */
export function actionsAfter(logged: readonly Effect[], catalogue: Catalogue): Action[] {
  const actions: Action[] = [];
  const passedOn = { deletes: new Set<ForeignKey>(), updates: new Set<ForeignKey>() };
  const effects = [...logged];
  for (const effect of effects) {
    for (const action of catalogue.referringTo(effect.table).flatMap((key) => actionsOf(key, effect))) {
      const seen = action.isDeleted ? passedOn.deletes : passedOn.updates;
      if (seen.has(action.key)) continue;
      seen.add(action.key);
      actions.push(action);
      effects.push(action);
    }
  }
  return actions;
}
