import { Grants } from "./grants.ts";
import type { SourceQuery } from "./source-query.ts";

/** "Changed GTID_MODE from ON to ON_PERMISSIVE." It is written at any verbosity. */
const GTID_MODE_CHANGED = "MY-010035";

/** True only if the server's error log, which outlasts a restart, says that `gtid_mode` has not been ON since a time. */
export async function hasLeftGtidMode(query: SourceQuery, since: number): Promise<boolean> {
  if (!(await Grants.read(query)).sees("performance_schema", "error_log")) return false;
  const rows = await query(
    `SELECT 1 FROM performance_schema.error_log
     WHERE ERROR_CODE = '${GTID_MODE_CHANGED}' AND LOGGED > FROM_UNIXTIME(${since}) LIMIT 1`,
  );
  return rows.length > 0;
}
