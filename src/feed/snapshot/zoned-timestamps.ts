import { escape } from "mysql2";
import { inUtc } from "../../mysql/rows/selection.ts";

/*
 * SQL for a TIMESTAMP in a query that runs in the server's own time zone. The column then prints and compares as local
 * time, in which an hour comes twice when clocks go back.
 */

/** More than any zone's clocks go back by. */
const SHIFT = "INTERVAL 3 HOUR";

/**
 * The conditions that the column equals a moment in UTC, and that it lies past it. The server makes no range of an
 * expression, so local times say where to start. They are looser than the moment only just before or after clocks go back.
 */
export function zonedBounds(
  column: string,
  moment: string,
  descending: boolean,
  zone: string,
): { at: string; past: string } {
  const local = (utc: string): string => `CONVERT_TZ(${utc}, '+00:00', ${escape(zone)})`;
  const utc = `TIMESTAMP${moment}`;
  const earliest = `LEAST(${local(utc)}, ${local(`${utc} + ${SHIFT}`)} - ${SHIFT})`;
  const latest = `GREATEST(${local(utc)}, ${local(`${utc} - ${SHIFT}`)} + ${SHIFT})`;
  return {
    at: `${inUtc(column)} = ${utc} AND ${column} BETWEEN ${earliest} AND ${latest}`,
    past: descending
      ? `${inUtc(column)} < ${utc} AND ${column} < ${latest}`
      : `${inUtc(column)} > ${utc} AND ${column} > ${earliest}`,
  };
}
