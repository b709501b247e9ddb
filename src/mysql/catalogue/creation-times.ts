import { escape } from "mysql2";
import type { Capture } from "../../model/capture.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import { Grants } from "../grants.ts";
import type { SourceQuery } from "../source-query.ts";
import { folded, selectByTable } from "./scope.ts";

/** When each captured table was made, or last altered or rebuilt, in seconds. It opens no table, so it is quick. */
export async function readCreationTimes(query: SourceQuery, capture: Capture): Promise<Map<string, number>> {
  const all = await query(`SELECT ${folded("SCHEMA_NAME")} AS name FROM information_schema.SCHEMATA`);
  const schemas = all.map(({ name }) => String(name)).filter((schema) => capture.has(schema, null));
  const rows = await selectByTable(
    query,
    { schemas },
    { view: "TABLES", columns: "UNIX_TIMESTAMP(CREATE_TIME) AS madeAt", where: "TABLE_TYPE = 'BASE TABLE'" },
  );
  const captured = rows.filter(({ schema, table }) => capture.has(schema, table));
  return new Map(captured.map((row) => [tableKey(row), Number(row.madeAt)]));
}

export interface TableUse {
  readonly hasRows: boolean;
  /** In seconds, or 0 if not since the server last opened the table. */
  readonly writtenAt: number;
}

export async function readTableUse(query: SourceQuery, tables: readonly TableName[]): Promise<Map<string, TableUse>> {
  const columns = "TABLE_ROWS AS estimate, UNIX_TIMESTAMP(UPDATE_TIME) AS writtenAt";
  const rows = await selectByTable(query, tables, { view: "TABLES", columns });
  return new Map(
    rows.map((row) => [tableKey(row), { hasRows: Number(row.estimate) > 0, writtenAt: Number(row.writtenAt) }]),
  );
}

const DIGESTS = "events_statements_summary_by_digest";

/**
 * Whether a statement has made or renamed a lasting table of this name since a time. Undefined unless the Performance
 * Schema can tell: it may be off, hidden from the account, or full, when it counts statements under no text.
 */
export async function wasMadeSince(query: SourceQuery, table: string, since: number): Promise<boolean | undefined> {
  if (!(await Grants.read(query)).sees("performance_schema", DIGESTS)) return undefined;
  const rows = await query(
    `SELECT DISTINCT DIGEST_TEXT NOT LIKE 'CREATE TEMPORARY %' AND LOCATE(LOWER(${escape(table)}), LOWER(DIGEST_TEXT)) AS isMade
     FROM performance_schema.${DIGESTS} WHERE LAST_SEEN >= FROM_UNIXTIME(${since})
       AND (DIGEST IS NULL OR DIGEST_TEXT REGEXP '^(CREATE|CREATE TEMPORARY|RENAME) TABLE')`,
  );
  if (rows.some(({ isMade }) => Number(isMade) === 1)) return true;
  return rows.length === 0 || rows.some(({ isMade }) => isMade === null) ? undefined : false;
}
