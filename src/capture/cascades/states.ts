import { CASCADE_REASONS } from "../../model/cascade-status.ts";
import type { CascadeTable } from "../../model/cascade-status.ts";
import { displayName, tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import type { Doubt } from "./doubt.ts";
import type { TablePlan } from "./plan.ts";

/** Why a table that could have a copy has none, and when it is to be loaded. */
export interface Wait {
  readonly cause: Cause;
  readonly dueAt: number;
  /** Of loads, since the last that succeeded. */
  readonly failures: number;
  /** Known once it has outgrown its room. It is loaded again only when its rows seem to fit. */
  readonly bytesPerRow?: number;
}

export type Cause = Pick<Doubt, "reason" | "table">;

/** News for the host: each table whose state has changed, by `tableKey`, or null for one that no longer has any. */
export interface CascadeNews {
  /** Whether this is the first of a connection, so that all other tables are to be forgotten. */
  readonly isFirst: boolean;
  /** Whether the keys have been read, and the log durably holds the position of every copy. */
  readonly isSettled: boolean;
  readonly tables: ReadonlyMap<string, CascadeTable | null>;
  readonly storeBytes: number;
}

/** Stands for the tables that the account cannot see. */
export const HIDDEN_TABLES = notices({ schema: "*", table: "*" }, { reason: "hidden_schemas", table: undefined });

function notices({ schema, table }: TableName, cause: Cause): CascadeTable {
  const isOwn = cause.table === undefined || tableKey(cause.table) === tableKey({ schema, table });
  const way = isOwn ? "" : `Because of ${displayName(cause.table)}: `;
  return { schema, table, state: "notices", reason: cause.reason, why: way + CASCADE_REASONS[cause.reason] };
}

/** @param progress Of a load that is under way. */
export function describeState(plan: TablePlan, wait: Wait | undefined, progress: string | undefined): CascadeTable {
  if (plan.obstacle !== undefined) return notices(plan.name, plan.obstacle);
  if (wait === undefined) return { ...plan.name, state: "rows", why: null };
  const waiting = notices(plan.name, wait.cause);
  if (progress !== undefined) return { ...waiting, state: "loading", why: `${waiting.why} ${progress}` };
  return wait.failures === 0 || wait.cause.reason === "gave_way" ? { ...waiting, state: "loading" } : waiting;
}
