import { escape } from "mysql2";
import type { Grants } from "../grants.ts";
import type { SourceQuery } from "../source-query.ts";
import { folded } from "./scope.ts";

const PROGRAMS = "events_statements_summary_by_program";

/**
 * Whether a trigger has run in the schema that the account cannot see. `information_schema` shows triggers only to an
 * account that could also drop them, but the Performance Schema names those that have run.
 */
export async function hasHiddenTrigger(query: SourceQuery, grants: Grants, schema: string): Promise<boolean> {
  if (!grants.sees("performance_schema", PROGRAMS)) return false;
  const run = await query(
    `SELECT LOWER(OBJECT_NAME) AS name FROM performance_schema.${PROGRAMS}
     WHERE OBJECT_TYPE = 'TRIGGER' AND ${folded("OBJECT_SCHEMA")} = ${escape(schema)}`,
  );
  if (run.length === 0) return false;
  const shown = await query(
    `SELECT LOWER(TRIGGER_NAME) AS name FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = ${escape(schema)}`,
  );
  return run.some(({ name }) => !shown.some((trigger) => trigger.name === name));
}
