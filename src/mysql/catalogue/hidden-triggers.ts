import { escape } from "mysql2";
import type { TableName } from "../../model/table-name.ts";
import { readActivity } from "../server-activity.ts";
import type { SourceQuery } from "../source-query.ts";
import type { Indirections } from "./indirections.ts";
import { folded, selectByTable } from "./scope.ts";

const PROGRAMS = "events_statements_summary_by_program";

/**
 * Whether a write to the table may have run a trigger that the account cannot see, or undefined if nothing tells.
 * `information_schema` shows triggers only to an account that could also drop them, but the Performance Schema names those
 * that have run since the server started.
 * @param writtenAt In seconds.
 */
export async function hasHiddenTrigger(
  query: SourceQuery,
  { grants, triggerGrants }: Indirections,
  name: TableName,
  writtenAt: number,
): Promise<boolean | undefined> {
  const { schema, table } = name;
  if (triggerGrants.sees(schema, table)) return false;
  const { startedAt, alters, optimizes } = await readActivity(query);
  // The server's start is known to within a second.
  if (writtenAt < startedAt - 1) return undefined;
  const [setting] = await query("SELECT @@global.performance_schema AS isOn");
  if (Number(setting?.isOn) === 0 || !grants.sees("performance_schema", PROGRAMS)) {
    // An ALTER makes an old table look new.
    return alters + optimizes === 0 && (await isNewerThanAllTriggers(query, name, startedAt)) ? false : undefined;
  }
  const run = await query(
    `SELECT LOWER(OBJECT_NAME) AS name FROM performance_schema.${PROGRAMS}
     WHERE OBJECT_TYPE = 'TRIGGER' AND ${folded("OBJECT_SCHEMA")} = ${escape(schema)}`,
  );
  if (run.length === 0) return false;
  const shown = await query(
    `SELECT LOWER(TRIGGER_NAME) AS name FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = ${escape(schema)}`,
  );
  return run.some((one) => !shown.some((trigger) => trigger.name === one.name));
}

async function isNewerThanAllTriggers(query: SourceQuery, table: TableName, startedAt: number): Promise<boolean> {
  const [created] = await query("SHOW GLOBAL STATUS LIKE 'Com_create_trigger'");
  const where = `TABLE_TYPE = 'BASE TABLE' AND CREATE_TIME >= FROM_UNIXTIME(${startedAt - 1})`;
  return Number(created?.Value) === 0 && (await selectByTable(query, [table], { view: "TABLES", where })).length > 0;
}
