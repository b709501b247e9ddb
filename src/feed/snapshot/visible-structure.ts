import { crc32 } from "node:zlib";
import type { Log } from "../../log/log.ts";
import { exactColumn, formatColumnPattern, matchesColumn } from "../../model/column-patterns.ts";
import { Refusal } from "../../model/errors.ts";
import type { ExcludedColumns } from "../../model/excluded-columns.ts";
import { displayName, tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import { hidesOnlyExcluded, listColumns, listVisibleColumns } from "../../mysql/catalogue/named-columns.ts";
import { keyNamesOf } from "../../mysql/catalogue/table-structure.ts";
import type { TableStructure } from "../../mysql/catalogue/table-structure.ts";
import type { RawSession } from "../../mysql/rows/raw-session.ts";
import { unreadable } from "./failures.ts";

/** With the renames that the log has seen. */
export const excludedAtTip = (log: Log): ExcludedColumns => log.excluded.following(log.knownExclusions?.followed);

/** The table as a snapshot may read it. It is the same object if no column of it is excluded. */
export function withoutExcluded(structure: TableStructure, excluded: ExcludedColumns): TableStructure {
  const keyNames = keyNamesOf(structure);
  const isExcluded = excluded.testFor(structure, keyNames);
  const columns = structure.columns.filter(({ name }) => !isExcluded(name));
  if (columns.length === structure.columns.length) return structure;
  return {
    ...structure,
    columns,
    key: structure.key.map((part) => ({ ...part, column: columns.indexOf(structure.columns[part.column]!) })),
    // The order of rows, or which are found, would tell of the values.
    indexes: structure.indexes.filter(({ parts }) => !parts.some(({ column }) => isExcluded(column))),
    digest: crc32(JSON.stringify(columns.map(({ name }) => name)), structure.digest),
  };
}

/** A column that was renamed with nothing logged would be read under its new name. */
export function assertHasExcluded(log: Log, table: TableName, columns: readonly { readonly name: string }[]): void {
  const { absent = [] } = log.knownExclusions ?? {};
  for (const exclusion of excludedAtTip(log).of(table)) {
    const isExpected = exclusion.isExact && tableKey(exactColumn(exclusion)!) === tableKey(table);
    if (!isExpected || columns.some(({ name }) => matchesColumn(exclusion, name))) continue;
    if (absent.some(({ column, why }) => column === formatColumnPattern(exclusion) && why === "dropped")) continue;
    throw new Refusal("unavailable", `${displayName(table)} lacks a column that the gateway is told to exclude.`);
  }
}

/** Where the account's grant is on single columns: gives all of the table's, once sure that it hides only excluded ones. */
export async function listPartlyGranted(
  session: RawSession,
  table: TableName,
  excluded: ExcludedColumns,
): Promise<{ readonly name: string }[]> {
  const seen = await listVisibleColumns(session.query, table);
  const all = await listColumns(session, table);
  if (hidesOnlyExcluded(table, all, seen, excluded)) return all;
  throw unreadable(`every column that is not excluded from ${displayName(table)}`);
}
