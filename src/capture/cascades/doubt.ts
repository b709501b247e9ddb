import { CASCADE_REASONS } from "../../model/cascade-status.ts";
import type { CascadeReason } from "../../model/cascade-status.ts";
import type { TableName } from "../../model/table-name.ts";

/** The gateway cannot be sure which rows a cascade changed. It is no halt: a notice is sent in their place. */
export class Doubt extends Error {
  override readonly name = "Doubt";
  readonly reason: CascadeReason;
  /** The table at fault, where it is known to be one. */
  readonly table: TableName | undefined;

  constructor(reason: CascadeReason, table?: TableName) {
    super(CASCADE_REASONS[reason]);
    this.reason = reason;
    this.table = table;
  }
}

export const isSqliteError = (error: unknown): boolean => error instanceof Error && error.name === "SQLite3Error";

/** @throws The error itself, unless it is a doubt or comes from SQLite. */
export function toDoubt(error: unknown): Doubt {
  if (error instanceof Doubt) return error;
  if (isSqliteError(error)) return new Doubt("store_failed");
  throw error;
}

/** For work on the store's files. The log's own writes decide whether a failing disk halts the feed. */
export function inStore<T>(work: () => T): T {
  try {
    return work();
  } catch {
    throw new Doubt("store_failed");
  }
}

/** For clearing up after a store that is given up, where one failure must not stop the rest. */
export function regardless(work: () => void): void {
  try {
    work();
  } catch {}
}
