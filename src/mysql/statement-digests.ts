import { Halt } from "../model/halts.ts";
import { parseTableKey, tableKey } from "../model/table-name.ts";
import { folded } from "./catalogue/scope.ts";
import { Grants } from "./grants.ts";
import type { SourceQuery } from "./source-query.ts";
import { parseStatement } from "./sql/statement.ts";
import type { Statement, TableNotice } from "./sql/statement.ts";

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

/** What a form of statement does to one table. */
export interface RunDdl {
  /** `ensure` makes the table unless it exists. */
  readonly op: TableNotice["op"] | "ensure";
  /** The table's key, after a rename. */
  readonly key: string;
  readonly isTemporary: boolean;
  /** It last ran from this time or later, in seconds. */
  readonly ranAfter: number;
}

/** Timers count picoseconds, by a clock of their own that may run a little slow. */
const LONGEST_RUN = "2 * (MAX_TIMER_WAIT / 1e12)";

/** It has undefined for a statement that cannot be read: the server keeps only about a kilobyte of text, or none. */
async function readDdl(query: SourceQuery, where: string): Promise<(RunDdl | undefined)[]> {
  // In a digest, a name that is also a keyword is spelled as the keyword. The sample is as it was typed.
  const rows = await selectDigests(
    query,
    `${folded("SCHEMA_NAME")} AS \`schema\`, COALESCE(NULLIF(QUERY_SAMPLE_TEXT, ''), DIGEST_TEXT, '') AS text,
     UNIX_TIMESTAMP(LAST_SEEN) - ${LONGEST_RUN} AS ranAfter, @@lower_case_table_names AS folding`,
    where,
  );
  return rows.flatMap(({ schema, text, ranAfter, folding }) => {
    const statement = parseSample(String(text), String(schema), Number(folding) !== 0);
    const isTemporary = statement?.kind === "ddl" && statement.isTemporary === true;
    return effectsOf(statement)?.map((effect) => ({ ...effect, isTemporary, ranAfter: Number(ranAfter) }));
  });
}

function effectsOf(statement: Statement | undefined): Pick<RunDdl, "op" | "key">[] | undefined {
  if (statement?.kind === "inert") {
    if (statement.ensured) return [{ op: "ensure", key: tableKey(statement.ensured) }];
    return statement.rebuilt?.map((name) => ({ op: "alter", key: tableKey(name) }));
  }
  if (statement?.kind !== "ddl") return undefined;
  return statement.notices.map((notice) => ({
    op: notice.op,
    key: tableKey(notice.op === "rename" ? notice.to : { schema: notice.schema, table: notice.table ?? "" }),
  }));
}

function parseSample(text: string, schema: string, foldsNames: boolean): Statement | undefined {
  try {
    const dialect = { ansiQuotes: true, backslashEscapes: true, serverVersion: Infinity };
    return parseStatement(text, { ...dialect, schema, foldsNames, isAtomicDdl: false });
  } catch (error) {
    if (error instanceof Halt) return undefined;
    throw error;
  }
}

const MAKING = "^(CREATE|CREATE TEMPORARY|RENAME) TABLE|^ALTER TABLE .* RENAME ";
const DROPPING = "^DROP (TABLE|SCHEMA|DATABASE)";
const REBUILDING = "^(ALTER TABLE|OPTIMIZE|(CREATE|DROP) ([A-Z]+ )?INDEX) ";

/**
 * Whether a statement may have made or renamed a lasting table of this key since a time. Undefined if that is not known.
 * @param knownSince When the table surely existed.
 */
export async function mayBeMadeSince(
  query: SourceQuery,
  key: string,
  since: number,
  knownSince: number,
): Promise<boolean | undefined> {
  const run = await readDdl(query, `${ranSince(since)} AND (DIGEST IS NULL OR DIGEST_TEXT REGEXP '${MAKING}')`);
  const ops = run.flatMap((ddl) => (ddl?.key === key && !ddl.isTemporary ? ddl.op : []));
  if (ops.includes("create") || ops.includes("rename")) return true;
  if (run.includes(undefined)) return undefined;

  if (ops.includes("ensure")) {
    const dropped = await readDdl(query, `${ranSince(knownSince)} AND DIGEST_TEXT REGEXP '${DROPPING}'`);
    const schemaKey = tableKey({ ...parseTableKey(key), table: "" });
    const isOurs = (ddl: RunDdl): boolean => [key, schemaKey].includes(ddl.key) && ddl.ranAfter > knownSince;
    if (dropped.some((ddl) => ddl === undefined || isOurs(ddl))) return true;
  } else if (run.length > 0) {
    return false;
  }
  // A stored program leaves no digest of the tables that it makes, so something else has to explain the new time.
  const rebuilt = await readDdl(query, `${ranSince(since)} AND DIGEST_TEXT REGEXP '${REBUILDING}'`);
  return rebuilt.some((ddl) => ddl?.key === key) ? false : undefined;
}

/** The statements that take rows or values from a table. An index, a rebuild or a CREATE that may do nothing is not one. */
const DISCARDING = [
  "^CREATE TABLE (?!IF )",
  "^TRUNCATE ",
  "^RENAME TABLE",
  "^ALTER TABLE .* (DROP (?!INDEX|KEY|PRIMARY|FOREIGN|CHECK|CONSTRAINT|DEFAULT)|(TRUNCATE|EXCHANGE) PARTITION|IMPORT .*TABLESPACE)",
].join("|");

/**
 * The DDL that has discarded what a table held since a time, and every CREATE TEMPORARY TABLE, whose table can hide a
 * lasting one. Undefined if the Performance Schema does not tell.
 */
export async function readDiscardingDdl(query: SourceQuery, since: number): Promise<RunDdl[] | undefined> {
  if ((await selectDigests(query, "1", "TRUE LIMIT 1")).length === 0) return undefined;
  const run = await readDdl(
    query,
    `DIGEST_TEXT LIKE 'CREATE TEMPORARY %'
     OR ${ranSince(since)} AND SUM_ERRORS = 0 AND MAX_TIMER_WAIT > 0 AND DIGEST_TEXT REGEXP '${DISCARDING}'`,
  );
  return run.filter((ddl) => ddl !== undefined);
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
