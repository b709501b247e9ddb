import { groupBy } from "../../model/group-by.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import type { SourceQuery } from "../source-query.ts";
import { folded, inOrder, selectByTable } from "./scope.ts";
import type { CatalogueRow, TableScope } from "./scope.ts";

export type Rule = "cascade" | "set_null" | "none";

export interface ForeignKey {
  readonly child: TableName;
  readonly parent: TableName;
  readonly columns: string[];
  readonly parentColumns: string[];
  readonly onDelete: Rule;
  readonly onUpdate: Rule;
}

export const changesRows = ({ onDelete, onUpdate }: ForeignKey): boolean => onDelete !== "none" || onUpdate !== "none";

const ruleOf = (name: unknown): Rule => (name === "CASCADE" ? "cascade" : name === "SET NULL" ? "set_null" : "none");
const idOf = (row: CatalogueRow): string => `${tableKey(row)}\0${String(row.name)}`;

/**
 * The keys of these children that can change rows, in the order of their names. The two views are joined here, since the
 * server would compare their names without regard to case.
 */
export async function readForeignKeys(query: SourceQuery, scope: TableScope): Promise<ForeignKey[]> {
  const columnRows = await selectByTable(query, scope, {
    view: "KEY_COLUMN_USAGE",
    columns: `CONSTRAINT_NAME AS name, ORDINAL_POSITION AS position, COLUMN_NAME AS \`column\`,
      ${folded("REFERENCED_TABLE_SCHEMA")} AS parentSchema, ${folded("REFERENCED_TABLE_NAME")} AS parentTable,
      REFERENCED_COLUMN_NAME AS parentColumn`,
    where: "REFERENCED_TABLE_NAME IS NOT NULL",
  });
  if (columnRows.length === 0) return [];
  const ruleRows = await selectByTable(query, scope, {
    view: "REFERENTIAL_CONSTRAINTS",
    columns: "CONSTRAINT_NAME AS name, DELETE_RULE AS onDelete, UPDATE_RULE AS onUpdate",
    schemaColumn: "CONSTRAINT_SCHEMA",
  });
  const rules = new Map(ruleRows.map((row) => [idOf(row), row]));
  return [...groupBy(inOrder(columnRows), idOf)]
    .toSorted(([a], [b]) => (a < b ? -1 : 1))
    .map(([id, rows]) => toKey(rows, rules.get(id)))
    .filter(changesRows);
}

/** A key that was dropped between the two queries has no rules, and is taken at its worst. */
function toKey(rows: readonly CatalogueRow[], rules: CatalogueRow | undefined): ForeignKey {
  const { schema, table, parentSchema, parentTable } = rows[0]!;
  return {
    child: { schema, table },
    parent: { schema: String(parentSchema), table: String(parentTable) },
    columns: rows.map(({ column }) => String(column)),
    parentColumns: rows.map(({ parentColumn }) => String(parentColumn)),
    onDelete: rules === undefined ? "cascade" : ruleOf(rules.onDelete),
    onUpdate: rules === undefined ? "cascade" : ruleOf(rules.onUpdate),
  };
}

/** From 9.6 on MySQL logs cascaded rows, unless this variable, which is new there, hands the keys back to InnoDB. */
export async function logsCascadedRows(query: SourceQuery): Promise<boolean> {
  const [native] = await query("SHOW GLOBAL VARIABLES LIKE 'innodb_native_foreign_keys'");
  return native?.Value === "OFF";
}
