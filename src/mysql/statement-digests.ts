import { escape } from "mysql2";
import { Halt } from "../model/halts.ts";
import { folded } from "./catalogue/scope.ts";
import { Grants } from "./grants.ts";
import type { SourceQuery } from "./source-query.ts";
import { parseStatement } from "./sql/statement.ts";
import type { Ddl } from "./sql/statement.ts";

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
    `DISTINCT DIGEST_TEXT NOT LIKE 'CREATE TEMPORARY %' AND LOCATE(LOWER(${escape(`\`${table}\``)}), LOWER(DIGEST_TEXT)) AS isMade`,
    `${ranSince(since)} AND (DIGEST IS NULL OR DIGEST_TEXT REGEXP '^(CREATE|CREATE TEMPORARY|RENAME) TABLE|^ALTER TABLE .* RENAME ')`,
  );
  if (rows.some(({ isMade }) => Number(isMade) === 1)) return true;
  return rows.length === 0 || rows.some(({ isMade }) => isMade === null) ? undefined : false;
}

export interface RunDdl {
  readonly ddl: Ddl;
  /** It last ran, with success, from this time or later. In seconds. */
  readonly ranAfter: number;
}

/** The statements that take rows or values from a table. An index, a rebuild or a CREATE that may do nothing is not one. */
const DISCARDING = [
  "^CREATE TABLE (?!IF )",
  "^TRUNCATE ",
  "^RENAME TABLE",
  "^ALTER TABLE .* (DROP (COLUMN )?`|(DROP|TRUNCATE|EXCHANGE) PARTITION|IMPORT .*TABLESPACE)",
].join("|");
/** Timers count picoseconds, by a clock of their own that may run a little slow. */
const LONGEST_RUN = "2 * (MAX_TIMER_WAIT / 1e12)";

/**
 * The DDL that has discarded what a table held since a time, and every CREATE TEMPORARY TABLE, whose table can hide a
 * lasting one. Undefined if the Performance Schema does not tell.
 */
export async function readDiscardingDdl(query: SourceQuery, since: number): Promise<RunDdl[] | undefined> {
  if ((await selectDigests(query, "1", "TRUE LIMIT 1")).length === 0) return undefined;
  const rows = await selectDigests(
    query,
    `${folded("SCHEMA_NAME")} AS \`schema\`, DIGEST_TEXT AS text, UNIX_TIMESTAMP(LAST_SEEN) - ${LONGEST_RUN} AS ranAfter,
     @@lower_case_table_names AS folding`,
    `DIGEST_TEXT LIKE 'CREATE TEMPORARY %'
     OR ${ranSince(since)} AND SUM_ERRORS = 0 AND MAX_TIMER_WAIT > 0 AND DIGEST_TEXT REGEXP '${DISCARDING}'`,
  );
  return rows.flatMap(({ schema, text, ranAfter, folding }) => {
    const ddl = parseDigest(String(text), String(schema), Number(folding) !== 0);
    return ddl === undefined ? [] : { ddl, ranAfter: Number(ranAfter) };
  });
}

/** A digest is cut off at about a kilobyte, and does not double a backtick within a name, so it may not parse. */
function parseDigest(text: string, schema: string, foldsNames: boolean): Ddl | undefined {
  try {
    const dialect = { ansiQuotes: false, backslashEscapes: true, serverVersion: 0 };
    const statement = parseStatement(text, { ...dialect, schema, foldsNames, isAtomicDdl: true });
    return statement.kind === "ddl" ? statement : undefined;
  } catch (error) {
    if (error instanceof Halt) return undefined;
    throw error;
  }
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
