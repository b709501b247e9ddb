import { escapeId } from "mysql2";
import { Halt } from "../model/halts.ts";
import { errnoOf } from "./failures.ts";
import { HOSTING_VARIABLES, hostingOf } from "./hosting.ts";
import type { Hosting } from "./hosting.ts";
import type { Row, Session } from "./session.ts";
import type { SourceQuery } from "./source-query.ts";

const VARIABLES = [
  "version",
  "log_bin",
  "binlog_format",
  "binlog_row_image",
  "binlog_row_metadata",
  "binlog_row_value_options",
  "binlog_checksum",
  "binlog_expire_logs_seconds",
  "gtid_mode",
  "enforce_gtid_consistency",
  "log_replica_updates",
  "log_slave_updates",
  "lower_case_table_names",
  ...HOSTING_VARIABLES,
] as const;

const ER_SPECIFIC_ACCESS_DENIED = 1227;

export interface ServerFacts {
  /** 80402 for 8.4.2; 0 for MariaDB. */
  readonly version: number;
  readonly variables: ReadonlyMap<string, string>;
  /** Whether it takes the names of schemas and tables in any case. */
  readonly foldsNames: boolean;
  readonly hosting?: Hosting;
  /** Ours, as GRANT would name it. Absent for a server that is too old. */
  readonly account?: string;
  /** Undefined where the account lacks REPLICATION CLIENT. */
  readonly replication?: {
    readonly isReplica: boolean;
    readonly onlySchemas: readonly string[];
    readonly ignoredSchemas: readonly string[];
  };
}

/** Earlier servers give YEAR no bit in a table map's signedness, so the integers after it would get the wrong sign. */
export const OLDEST_VERSION = 80_022;

export function versionNumber(text: string): number {
  const [major = 0, minor = 0, patch = 0] = text.split(/\D/, 3).map(Number);
  return /mariadb/i.test(text) ? 0 : major * 10_000 + minor * 100 + patch;
}

export async function readServerFacts(session: Session): Promise<ServerFacts> {
  const rows = await session.query("SHOW GLOBAL VARIABLES WHERE Variable_name IN (?)", [VARIABLES]);
  const variables = new Map(rows.map((row) => [String(row.Variable_name), String(row.Value)]));
  const version = versionNumber(variables.get("version") ?? "");
  const hosting = hostingOf(variables, session.connection.config.host ?? "");
  const settings = { version, variables, hosting, foldsNames: variables.get("lower_case_table_names") !== "0" };
  if (version < OLDEST_VERSION) return settings;
  const account = await readAccount(session);
  try {
    const log = await readLogStatus(session, version);
    const channels = await session.query("SHOW REPLICA STATUS");
    const replication = {
      isReplica: channels.length > 0,
      onlySchemas: listIn(log, "Binlog_Do_DB"),
      ignoredSchemas: listIn(log, "Binlog_Ignore_DB"),
    };
    return { ...settings, account, replication };
  } catch (error) {
    if (error instanceof Halt && errnoOf(error.cause) === ER_SPECIFIC_ACCESS_DENIED) return { ...settings, account };
    throw error;
  }
}

/** The name of the binary log file that the server is writing. */
export async function readNewestFile(session: Session, version: number): Promise<string> {
  return String((await readLogStatus(session, version))?.File);
}

async function readLogStatus(session: Session, version: number): Promise<Row | undefined> {
  const [row] = await session.query(version < 80_200 ? "SHOW MASTER STATUS" : "SHOW BINARY LOG STATUS");
  return row;
}

async function readAccount(session: Session): Promise<string> {
  const [row] = await session.query("SELECT CURRENT_USER() AS account");
  const userAndHost = String(row?.account).split(/@(?=[^@]*$)/);
  return userAndHost.map((part) => escapeId(part, true)).join("@");
}

function listIn(row: Row | undefined, column: string): string[] {
  const list = row?.[column];
  return typeof list === "string" && list !== "" ? list.split(",") : [];
}

/** The names of the binary log's files, oldest first. */
export async function listBinaryLogs(query: SourceQuery): Promise<string[]> {
  return (await query("SHOW BINARY LOGS")).map((row) => String(row.Log_name));
}
