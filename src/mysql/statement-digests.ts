import { escape } from "mysql2";
import type { TableName } from "../model/table-name.ts";
import { Grants } from "./grants.ts";
import type { SourceQuery } from "./source-query.ts";

/**
 * The Performance Schema keeps one row for each form of statement that has run since the server started, logged or not.
 * It may be off, hidden from the account, or full, when it counts statements under no text.
 */
const DIGESTS = "events_statements_summary_by_digest";

async function selectDigests(query: SourceQuery, columns: string, where: string): ReturnType<SourceQuery> {
  if (!(await Grants.read(query)).sees("performance_schema", DIGESTS)) return [];
  return query(`SELECT ${columns} FROM performance_schema.${DIGESTS} WHERE ${where}`);
}

const ranSince = (seconds: number): string => `LAST_SEEN >= FROM_UNIXTIME(${Math.max(seconds, 1)})`;

/** Whether a statement may have made or renamed a lasting table of this name since a time. Undefined if that is not known. */
export async function mayBeMadeSince(query: SourceQuery, table: string, since: number): Promise<boolean | undefined> {
  const rows = await selectDigests(
    query,
    `DISTINCT DIGEST_TEXT NOT LIKE 'CREATE TEMPORARY %' AND LOCATE(LOWER(${escape(table)}), LOWER(DIGEST_TEXT)) AS isMade`,
    `${ranSince(since)} AND (DIGEST IS NULL OR DIGEST_TEXT REGEXP '^(CREATE|CREATE TEMPORARY|RENAME) TABLE')`,
  );
  if (rows.some(({ isMade }) => Number(isMade) === 1)) return true;
  return rows.length === 0 || rows.some(({ isMade }) => isMade === null) ? undefined : false;
}

/** True only if a CREATE TABLE is certain to have made this very table since a time. */
export async function wasCreatedSince(
  query: SourceQuery,
  { schema, table }: TableName,
  since: number,
): Promise<boolean> {
  const asNamed = (sql: string): string => `CAST(IF(@@lower_case_table_names, LOWER(${sql}), ${sql}) AS BINARY)`;
  const creates = (...name: string[]): string => {
    // A digest does not double a backtick within a name.
    const quoted = name.map((part) => `\`${part}\``).join(" . ");
    return `LOCATE(${asNamed(escape(`CREATE TABLE ${quoted} `))}, ${asNamed("DIGEST_TEXT")}) = 1`;
  };
  const isInSchema = `${asNamed("SCHEMA_NAME")} = ${asNamed(escape(schema))}`;
  const rows = await selectDigests(
    query,
    "DIGEST",
    `${ranSince(since)} AND SUM_ERRORS = 0 AND (${creates(schema, table)} OR ${creates(table)} AND ${isInSchema})`,
  );
  return rows.length > 0;
}

/**
 * True only if it is certain that no RESET since a time has touched the binary log.
 * @param resets How many RESET statements the server has counted. All of them must be accounted for.
 */
export async function wereResetsHarmless(query: SourceQuery, resets: number, since: number): Promise<boolean> {
  const [row] = await selectDigests(
    query,
    `SUM(COUNT_STAR) AS known, MAX(DIGEST_TEXT REGEXP 'MASTER|BINARY' AND ${ranSince(since)}) AS isOfLog`,
    "DIGEST_TEXT REGEXP '^RESET (REPLICA|SLAVE|MASTER|BINARY)'",
  );
  return Number(row?.known) === resets && Number(row?.isOfLog) === 0;
}
