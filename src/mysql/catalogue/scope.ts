import { escape } from "mysql2";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import type { SourceQuery } from "../source-query.ts";

/** Which tables a reading is about: all that the account sees, all of some schemas, or a few by name. */
export type TableScope = "all" | { readonly schemas: readonly string[] } | readonly TableName[];

export type CatalogueRow = Record<string, unknown> & TableName;

/** Spells a name as the binary log does. With `lower_case_table_names=2` the catalogue has it as it was declared. */
export const folded = (column: string): string => `IF(@@lower_case_table_names = 0, ${column}, LOWER(${column}))`;

interface Selection {
  readonly view: string;
  readonly columns?: string;
  readonly where?: string;
  /** The view's column for the schema of a table. */
  readonly schemaColumn?: string;
}

/** Reads a view of `information_schema`. The server finds named tables by its indexes, and looks at no others. */
export async function selectByTable(
  query: SourceQuery,
  scope: TableScope,
  selection: Selection,
): Promise<CatalogueRow[]> {
  const { view, columns = "1", where = "TRUE", schemaColumn = "TABLE_SCHEMA" } = selection;
  const select = async (condition: string): Promise<CatalogueRow[]> => {
    const rows = await query(
      `SELECT ${folded(schemaColumn)} AS \`schema\`, ${folded("TABLE_NAME")} AS \`table\`, ${columns}
       FROM information_schema.${view} WHERE ${where} AND ${condition}`,
    );
    return rows.map((row) => ({ ...row, schema: String(row.schema), table: String(row.table) }));
  };
  const among = (column: string, names: readonly string[]): string =>
    names.length === 0 ? "FALSE" : `${column} IN (${escape([...new Set(names)])})`;

  if (scope === "all") return select("TRUE");
  if ("schemas" in scope) return select(among(schemaColumn, scope.schemas));
  if (scope.length === 0) return [];
  const [schemas, tables] = [scope.map(({ schema }) => schema), scope.map(({ table }) => table)];
  const wanted = new Set(scope.map(tableKey));
  const rows = await select(`${among(schemaColumn, schemas)} AND ${among("TABLE_NAME", tables)}`);
  return rows.filter((row) => wanted.has(tableKey(row)));
}

/** Sorts rows by their `position`, which is cheaper here than in the server's temporary tables. */
export const inOrder = (rows: readonly CatalogueRow[]): CatalogueRow[] =>
  rows.toSorted((a, b) => Number(a.position) - Number(b.position));
