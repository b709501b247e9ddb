import { z } from "zod";
import type { SourceQuery } from "./source-query.ts";

/** What a server has counted since it started, whether or not it was logged, and whether or not it succeeded. */
export const activitySchema = z.object({
  /** Its UUID. */
  server: z.string(),
  /** By its own clock, in seconds. */
  now: z.number(),
  startedAt: z.number(),
  /** `now` with its fraction. */
  exactNow: z.number(),
  /** Every RESET statement, though most leave the binary log alone. */
  resets: z.number(),
  /** Transactions that had something for the binary log, those that were rolled back included. */
  transactions: z.number(),
  /** Statements that make, rebuild, move, empty or drop a table. */
  definitions: z.number(),
  /** CREATE TABLE, for temporary tables too. */
  creates: z.number(),
  truncates: z.number(),
  /** Statements that alter or rename a table, or its indexes. */
  alters: z.number(),
  optimizes: z.number(),
  imports: z.number(),
  locks: z.number(),
  flushes: z.number(),
  analyzes: z.number(),
});

export type Activity = z.infer<typeof activitySchema>;

const commands = (names: string): string[] => names.split(" ").map((name) => `Com_${name}`);
const ALTERING = "alter_table rename_table create_index drop_index";
const STATUS_NAMES = {
  uptime: ["Uptime"],
  resets: ["Com_reset"],
  transactions: ["Binlog_cache_use", "Binlog_stmt_cache_use"],
  definitions: commands(`create_table drop_table drop_db truncate optimize import ${ALTERING}`),
  creates: ["Com_create_table"],
  truncates: ["Com_truncate"],
  alters: commands(ALTERING),
  optimizes: ["Com_optimize"],
  imports: ["Com_import"],
  locks: ["Com_lock_tables"],
  flushes: ["Com_flush"],
  analyzes: ["Com_analyze"],
};
const SHOW_STATUS = `SHOW GLOBAL STATUS WHERE Variable_name IN ('${Object.values(STATUS_NAMES).flat().join("', '")}')`;
/** The clock and the uptime are read apart, each in whole seconds. */
const START_TOLERANCE_SECONDS = 2;

export async function readActivity(query: SourceQuery): Promise<Activity> {
  const status = await query(SHOW_STATUS);
  const [row] = await query("SELECT @@global.server_uuid AS server, UNIX_TIMESTAMP(NOW(6)) AS now");
  const sum = (counter: keyof typeof STATUS_NAMES): number =>
    status
      .filter(({ Variable_name: name }) => STATUS_NAMES[counter].includes(String(name)))
      .reduce((total, { Value: value }) => total + Number(value), 0);
  const exactNow = Number(row?.now);
  return {
    server: String(row?.server),
    now: Math.floor(exactNow),
    exactNow,
    startedAt: Math.floor(exactNow) - sum("uptime"),
    resets: sum("resets"),
    transactions: sum("transactions"),
    definitions: sum("definitions"),
    creates: sum("creates"),
    truncates: sum("truncates"),
    alters: sum("alters"),
    optimizes: sum("optimizes"),
    imports: sum("imports"),
    locks: sum("locks"),
    flushes: sum("flushes"),
    analyzes: sum("analyzes"),
  };
}

/** Whether the counts began again from zero between two readings of one server. */
export const hasRestarted = (earlier: Activity, later: Activity): boolean =>
  Math.abs(later.startedAt - earlier.startedAt) > START_TOLERANCE_SECONDS ||
  later.transactions < earlier.transactions ||
  later.definitions < earlier.definitions;
