import type { Loss } from "./gap.ts";
import type { Notice, RowOp } from "./messages.ts";

/* What the console asks of its gateway. The two ship together, so none of this is part of the public API. */

/** A value as the JSON text that subscribers get, so that no digit or space is lost to a parser. */
export interface ShownValue {
  readonly text: string;
  /** Set if `text` is only its beginning: the size of all of it. */
  readonly bytes?: number;
}

export interface Field {
  readonly name: string;
  readonly isKey: boolean;
  readonly isChanged: boolean;
  readonly before?: ShownValue;
  readonly after?: ShownValue;
}

export interface ShownRow {
  /** An update that moves a row into or out of a `where` has `entered` or `left`. */
  readonly op: RowOp | "entered" | "left";
  readonly schema: string;
  readonly table: string;
  /** In the table's order. */
  readonly fields: readonly Field[];
}

export interface ChangeLine {
  readonly type: "change";
  /** Just after it. */
  readonly place: string;
  readonly gtid: string;
  readonly committedAt: string;
  /** Which change of its transaction it is, from 1, and whether the transaction ends with it. */
  readonly number: number;
  readonly isLast: boolean;
  readonly change: ShownRow | Notice;
}

interface GapLine {
  readonly type: "gap";
  readonly place: string;
  readonly gap: Loss & { readonly reason: string };
}

export type Line = ChangeLine | GapLine;

/** All the lines between two places in the log, the newest first. */
export interface Passage {
  readonly lines: readonly Line[];
  readonly from: string;
  readonly to: string;
  /** Whether the log has nothing more in the direction that was read. */
  readonly isLast: boolean;
  /** Likely mistakes in the filter. Only a passage that continues no other has them. */
  readonly warnings?: readonly string[];
}

export interface Visit {
  /** What an admin's action takes: nothing more, the admin token, or a restart with one configured. */
  readonly admin: "granted" | "needs_token" | "not_configured";
  readonly source: "mysql" | "publisher";
}
