import { escape } from "mysql2";
import { ColumnType } from "../../encode/column-type.ts";
import { fieldFormat } from "../../encode/field-format.ts";
import type { Column } from "../../encode/plan.ts";
import type { Field } from "../../encode/result-field.ts";
import type { ColumnStructure } from "../catalogue/table-structure.ts";
import { readDefaultTimeZone } from "../session-settings.ts";
import { quoted } from "../sql/quoting.ts";
import type { RawSession } from "./raw-session.ts";

/* How to select a table's columns so that they encode to the same JSON as they do from the binary log. */

export const isReal = ({ type }: Pick<ColumnStructure, "type">): boolean => type === "float" || type === "double";

export function valueOf({ name, type }: ColumnStructure): string {
  // A bare FLOAT prints six digits, and a DOUBLE(M, D) is rounded.
  if (isReal({ type })) return `CAST(${quoted(name)} AS DOUBLE)`;
  // The count tells of an empty label, which leaves no trace at the start of the text.
  return type === "set" ? `CONCAT(BIT_COUNT(${quoted(name)}), ',', ${quoted(name)})` : quoted(name);
}

/** The column as a DATETIME in UTC. `CAST(… AT TIME ZONE …)` would drop its fraction. */
export const inUtc = (column: string): string =>
  `IF(UNIX_TIMESTAMP(${column}) = 0, ${column}, TIMESTAMP'1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP(${column}) SECOND)`;

/**
 * The zone to read these columns in, if not UTC. A virtual column is computed in the zone of the session that reads it, and
 * the binary log has it in the writer's.
 */
export async function timeZoneFor(
  session: RawSession,
  columns: readonly ColumnStructure[],
): Promise<string | undefined> {
  return columns.some(({ isVirtual }) => isVirtual) ? readDefaultTimeZone(session.query) : undefined;
}

export const timeZoneHint = (timeZone: string | undefined): string =>
  timeZone === undefined ? "" : ` SET_VAR(time_zone = ${escape(timeZone)})`;

/** A TIMESTAMP is read in UTC in any zone. */
export const selectedValueOf = (column: ColumnStructure, timeZone: string | undefined): string =>
  timeZone !== undefined && column.type === "timestamp" ? inUtc(quoted(column.name)) : valueOf(column);

/** For the encoder's plan of a result that begins with these columns. */
export const encodedColumns = (columns: readonly ColumnStructure[], fields: readonly Field[]): Column[] =>
  columns.map((column, position) => ({
    name: column.name,
    format: fieldFormat(column, asDeclared(column, fields[position]!)),
    position,
  }));

/** A TIMESTAMP that was converted to UTC comes as a DATETIME. */
const asDeclared = ({ type }: ColumnStructure, field: Field): Field =>
  type === "timestamp" && field.type === ColumnType.DATETIME ? { ...field, type: ColumnType.TIMESTAMP } : field;
