import type { Gtid } from "./gtid-set.ts";

/** What the event that opens a transaction says of it. */
export interface Commit {
  readonly gtid: Gtid;
  /** When it first committed, on whichever server that was, in microseconds; 0 if that server did not say. */
  readonly originalTime: number;
  /** When it committed on the source. */
  readonly immediateTime: number;
}
