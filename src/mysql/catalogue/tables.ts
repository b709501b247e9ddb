import type { Capture } from "../../model/capture.ts";
import { groupBy } from "../../model/group-by.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import type { ColumnShape, TableShape } from "../../model/table-shape.ts";
import type { SourceQuery } from "../source-query.ts";
import { folded, inOrder, selectByTable } from "./scope.ts";
import type { CatalogueRow, TableScope } from "./scope.ts";

export interface ColumnDescription extends ColumnShape {
  /** Null for all but text. */
  readonly collation: string | null;
  /** The expression of a generated column, or else empty. */
  readonly generatedAs: string;
  readonly isIndexed: boolean;
}

export interface TableDescription extends TableShape {
  readonly columns: readonly ColumnDescription[];
  /** The index that is the key, and the AUTO_INCREMENT column, if there is one. */
  readonly keyIndex: string | undefined;
  readonly autoIncrement: string | undefined;
}

export async function listSchemas(query: SourceQuery): Promise<string[]> {
  const rows = await query(`SELECT ${folded("SCHEMA_NAME")} AS name FROM information_schema.SCHEMATA`);
  return rows.map(({ name }) => String(name));
}

/** The schemas that the account sees and that may hold a captured table. */
export async function capturedScope(query: SourceQuery, capture: Capture): Promise<TableScope> {
  return { schemas: (await listSchemas(query)).filter((schema) => capture.has(schema, null)) };
}

/** Base tables, and no views. This opens no table, so it is quick however many there are. */
export async function listTables(query: SourceQuery, scope: TableScope): Promise<TableName[]> {
  const rows = await selectByTable(query, scope, { view: "TABLES", where: "TABLE_TYPE = 'BASE TABLE'" });
  return rows.map(({ schema, table }) => ({ schema, table }));
}

/** Those with a primary key, or a unique key that the server uses in its place. A table may be listed more than once. */
export function listKeyedTables(query: SourceQuery, scope: TableScope): Promise<TableName[]> {
  return selectByTable(query, scope, { view: "COLUMNS", where: "COLUMN_KEY = 'PRI'" });
}

/** The server's estimates, by `tableKey`. */
export async function estimateRows(query: SourceQuery, tables: readonly TableName[]): Promise<Map<string, number>> {
  const rows = await selectByTable(query, tables, { view: "TABLES", columns: "TABLE_ROWS AS estimate" });
  return new Map(rows.map((row) => [tableKey(row), Number(row.estimate)]));
}

/** The server's estimate of the rows' size, without their indexes. */
export async function estimateBytes(query: SourceQuery, tables: readonly TableName[]): Promise<number> {
  const rows = await selectByTable(query, tables, { view: "TABLES", columns: "DATA_LENGTH AS bytes" });
  return rows.reduce((sum, { bytes }) => sum + Number(bytes), 0);
}

/** A grant on some of a table's columns hides the others, so the caller must know that the account sees the table. */
export async function describeTables(query: SourceQuery, scope: TableScope): Promise<TableDescription[]> {
  const tables = await listTables(query, scope);
  const columnRows = await selectByTable(query, scope, {
    view: "COLUMNS",
    columns: `COLUMN_NAME AS name, ORDINAL_POSITION AS position, COLUMN_TYPE AS type, IS_NULLABLE AS nullable,
      COLUMN_KEY AS role, COLLATION_NAME AS collation, GENERATION_EXPRESSION AS generatedAs, EXTRA AS extra`,
  });
  const indexRows = await selectByTable(query, scope, {
    view: "STATISTICS",
    columns: "INDEX_NAME AS `index`, SEQ_IN_INDEX AS position, COLUMN_NAME AS name, NON_UNIQUE AS repeats",
  });
  const [columnsOf, indexesOf] = [groupBy(inOrder(columnRows), tableKey), groupBy(inOrder(indexRows), tableKey)];
  return tables.flatMap((name) => {
    const [columns, indexed = []] = [columnsOf.get(tableKey(name)), indexesOf.get(tableKey(name))];
    if (columns === undefined) return [];
    const counter = columns.find(({ extra }) => String(extra).includes("auto_increment"));
    return {
      ...name,
      ...keyOf(columns, indexed),
      columns: columns.map((column) => toColumn(column, indexed)),
      autoIncrement: counter && String(counter.name),
    };
  });
}

function toColumn(row: CatalogueRow, indexed: readonly CatalogueRow[]): ColumnDescription {
  return {
    name: String(row.name),
    type: String(row.type),
    nullable: row.nullable === "YES",
    collation: typeof row.collation === "string" ? row.collation : null,
    generatedAs: typeof row.generatedAs === "string" ? row.generatedAs : "",
    isIndexed: indexed.some(({ name }) => name === row.name),
  };
}

/** PRI also marks a unique key of NOT NULL columns, where the server takes that for the primary key. */
function keyOf(
  columns: readonly CatalogueRow[],
  indexed: readonly CatalogueRow[],
): Pick<TableDescription, "key" | "keyIndex"> {
  const primary = columns.filter(({ role }) => role === "PRI").map(({ name }) => String(name));
  if (primary.length === 0) return { key: null, keyIndex: undefined };
  const uniqueParts = indexed.filter(({ repeats }) => Number(repeats) === 0);
  const unique = groupBy(uniqueParts, ({ index }) => String(index));
  const namesOf = (index: string): string[] => unique.get(index)?.map(({ name }) => String(name)) ?? [];
  const fitting = [...unique.keys()].filter(
    (index) => namesOf(index).length === primary.length && namesOf(index).every((name) => primary.includes(name)),
  );
  const index = unique.has("PRIMARY") ? "PRIMARY" : fitting[0];
  const isCertain = index === "PRIMARY" || fitting.length === 1;
  return { key: index === undefined ? primary : namesOf(index), keyIndex: isCertain ? index : undefined };
}
