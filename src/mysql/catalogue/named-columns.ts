import { exactColumn } from "../../model/column-patterns.ts";
import type { ExcludedColumns, Exclusion } from "../../model/excluded-columns.ts";
import { GtidSet } from "../../model/gtid/gtid-set.ts";
import { shortDigest } from "../../model/short-digest.ts";
import type { TableName } from "../../model/table-name.ts";
import type { SourceAddress } from "../address.ts";
import { judgeFailure } from "../failures.ts";
import { readExecuted } from "../gtid-variables.ts";
import { RawSession } from "../rows/raw-session.ts";
import { QueryError } from "../rows/result-reader.ts";
import { SessionPool } from "../rows/session-pool.ts";
import type { SourceQuery } from "../source-query.ts";
import { sqlName } from "../sql/quoting.ts";
import type { PartialGrantTest } from "./shapes.ts";

const PRIMARY_KEY_FLAG = 0x02;
/** NOT NULL, the key and UNSIGNED. Some other flags change with an index or a default. */
const SHAPE_FLAGS = 0x01 | PRIMARY_KEY_FLAG | 0x20;
/** There is no such schema, or table. */
const MISSING_ERRORS = [1049, 1146];
/** The account may not use the schema or the table, or the server lacks the command. Table maps must then tell. */
const UNSEEN_ERRORS = [1044, 1142, 1047];

interface ListedColumn {
  readonly name: string;
  readonly isInKey: boolean;
  /** Numbers that differ if its type does. */
  readonly form: readonly number[];
}

/** The tables in which exclusions name a column exactly, as far as the account may see them. */
export interface ColumnReading {
  readonly tables: readonly {
    readonly exclusion: Exclusion;
    readonly table: TableName;
    /** Absent if there is no such table. */
    readonly columns: readonly ListedColumn[] | undefined;
  }[];
  /** It reflects nothing past this. */
  readonly executed: GtidSet;
}

/** Every column of a table, also where the account's grant is on some of them only, and SQL lists just those. */
export async function listColumns(session: RawSession, table: TableName): Promise<ListedColumn[]> {
  const fields = await session.listFields(table);
  return fields.map(({ name, type, length, flags }) => ({
    name,
    isInKey: (flags & PRIMARY_KEY_FLAG) !== 0,
    form: [type, length, flags & SHAPE_FLAGS],
  }));
}

/** The columns that the account may see. */
export async function listVisibleColumns(query: SourceQuery, table: TableName): Promise<string[]> {
  return (await query(`SHOW COLUMNS FROM ${sqlName(table)}`)).map(({ Field }) => String(Field));
}

/** Whether the columns that the account cannot see are all excluded ones. */
export function hidesOnlyExcluded(
  table: TableName,
  all: readonly ListedColumn[],
  seen: readonly string[],
  excluded: ExcludedColumns,
): boolean {
  const isExcluded = excluded.testFor(table, null);
  return all.every(({ name, isInKey }) => seen.includes(name) || (isExcluded(name) && !isInKey));
}

export function partialGrantTest(source: SourceAddress, excluded: () => ExcludedColumns): PartialGrantTest {
  const [pool, { signal }] = [new SessionPool(source, 1), new AbortController()];
  return async (table) => {
    try {
      const all = await pool.use(signal, (session) => listColumns(session, table));
      const seen = table.columns.map(({ name }) => name);
      const isSeenEnough = excluded().of(table).length > 0 && hidesOnlyExcluded(table, all, seen, excluded());
      return { isSeenEnough, digest: shortDigest(all) };
    } catch (error) {
      if (error instanceof QueryError) return undefined;
      throw error;
    }
  };
}

export async function readNamedColumns(source: SourceAddress, excluded: ExcludedColumns): Promise<ColumnReading> {
  const tables: ColumnReading["tables"][number][] = [];
  const exact = excluded.all.filter(({ isExact }) => isExact);
  if (exact.length === 0) return { tables, executed: new GtidSet() };
  const session = await RawSession.open(source);
  try {
    for (const exclusion of exact) {
      const table = exactColumn(exclusion)!;
      try {
        tables.push({ exclusion, table, columns: await listColumns(session, table) });
      } catch (error) {
        if (!(error instanceof QueryError)) throw error;
        if (MISSING_ERRORS.includes(error.errno)) tables.push({ exclusion, table, columns: undefined });
        else if (!UNSEEN_ERRORS.includes(error.errno)) throw judgeFailure(error);
      }
    }
    return { tables, executed: await readExecuted(session.query) };
  } finally {
    session.close();
  }
}
