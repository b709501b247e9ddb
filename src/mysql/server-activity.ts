import { z } from "zod";
import type { SourceQuery } from "./source-query.ts";

/** What a server has counted since it started, whether or not it was logged, and whether or not it succeeded. */
export const activitySchema = z.object({
  /** Its UUID. */
  server: z.string(),
  /** By its own clock, in seconds. */
  now: z.number(),
  startedAt: z.number(),
  /** Every RESET statement, though most leave the binary log alone. */
  resets: z.number(),
  /** Transactions that had something for the binary log, those that were rolled back included. */
  transactions: z.number(),
  /** Statements that make, rebuild, move or drop a table. */
  definitions: z.number(),
  /** CREATE TABLE, for temporary tables too. */
  creates: z.number(),
  imports: z.number(),
  locks: z.number(),
});

export type Activity = z.infer<typeof activitySchema>;

const DEFINING = "create_table drop_table drop_db alter_table rename_table create_index drop_index optimize import";
const STATUS_NAMES = {
  uptime: ["Uptime"],
  resets: ["Com_reset"],
  transactions: ["Binlog_cache_use", "Binlog_stmt_cache_use"],
  definitions: DEFINING.split(" ").map((statement) => `Com_${statement}`),
  creates: ["Com_create_table"],
  imports: ["Com_import"],
  locks: ["Com_lock_tables"],
};
const SHOW_STATUS = `SHOW GLOBAL STATUS WHERE Variable_name IN ('${Object.values(STATUS_NAMES).flat().join("', '")}')`;
/** The clock and the uptime are read apart, each in whole seconds. */
const START_TOLERANCE_SECONDS = 2;

export async function readActivity(query: SourceQuery): Promise<Activity> {
  const status = await query(SHOW_STATUS);
  const [row] = await query("SELECT @@global.server_uuid AS server, UNIX_TIMESTAMP() AS now");
  const sum = (counter: keyof typeof STATUS_NAMES): number =>
    status
      .filter(({ Variable_name: name }) => STATUS_NAMES[counter].includes(String(name)))
      .reduce((total, { Value: value }) => total + Number(value), 0);
  return {
    server: String(row?.server),
    now: Number(row?.now),
    startedAt: Number(row?.now) - sum("uptime"),
    resets: sum("resets"),
    transactions: sum("transactions"),
    definitions: sum("definitions"),
    creates: sum("creates"),
    imports: sum("imports"),
    locks: sum("locks"),
  };
}

/** Whether the counts began again from zero between two readings of one server. */
export const hasRestarted = (earlier: Activity, later: Activity): boolean =>
  Math.abs(later.startedAt - earlier.startedAt) > START_TOLERANCE_SECONDS ||
  later.transactions < earlier.transactions ||
  later.definitions < earlier.definitions;
