import { decodeCheckpoint } from "../../model/checkpoint.ts";
import {
  checkpointOf,
  hasMore,
  mayHoldNoticeOrKeylessRow,
  withChanges,
  withCheckpoint,
} from "../../model/layout/outgoing.ts";
import type { Outgoing } from "../../model/layout/outgoing.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import { EVERYTHING, causeOf, joined } from "./causes.ts";
import type { Cause } from "./causes.ts";
import { SETTLE_MS, withReloadEnded } from "./pacing.ts";
import type { Crowd } from "./pacing.ts";
import { rowsIn, staledBy } from "./sift.ts";
import { StaleTables } from "./stale-tables.ts";
import type { Subscriber } from "./stale-tables.ts";
import { checkpointsOf } from "./sync-checkpoint.ts";
import type { SyncState } from "./sync-checkpoint.ts";

/** Where one subscriber's copy stands: its place in the log, and which of its tables are stale. */
export class CopyState {
  plain: string;
  /** Whether the last message that was given is a part of a transaction, with more to follow. */
  midTransaction = false;
  readonly #subscriber: Subscriber;
  readonly #crowd: Crowd;
  #state: SyncState;
  /** These two are derived from the state, when first needed. */
  #checkpointAt: ((plain: string) => string) | undefined;
  #staleTables: StaleTables | undefined;
  /** Whether the subscriber may hold parts of a transaction from before it resumed. */
  #resumedInside: boolean;

  constructor(subscriber: Subscriber, crowd: Crowd, plain: string, state: SyncState) {
    this.#subscriber = subscriber;
    this.#crowd = crowd;
    this.plain = plain;
    this.#state = state;
    this.#resumedInside = decodeCheckpoint(plain).change > 0;
  }

  get state(): SyncState {
    return this.#state;
  }

  set state(state: SyncState) {
    if (state !== this.#state) this.#checkpointAt = this.#staleTables = undefined;
    this.#state = state;
  }

  /** Whether a transaction must be ended before anything else is sent. */
  get owesLastPart(): boolean {
    return this.midTransaction || this.#resumedInside;
  }

  checkpoint(): string {
    return (this.#checkpointAt ??= checkpointsOf(this.#state))(this.plain);
  }

  /** @param at When they went stale, if that was by a statement. */
  markStale(causes: readonly Cause[], at = 0): void {
    if (causes.length === 0) return;
    const { stale } = this.#state;
    const now = Date.now();
    const due = stale?.due ?? Math.max(Math.min(at, now) + SETTLE_MS, now) + this.#crowd.join(now);
    this.state = { ...this.#state, stale: { causes: joined(stale?.causes ?? [], causes), due: Math.round(due) } };
  }

  /** Gives up a reload, whose tables are then stale again. */
  abandonReload(): void {
    const causes = this.#state.reload?.causes ?? [];
    this.state = withReloadEnded(this.#state, Date.now());
    this.markStale(causes);
  }

  /** Goes on at a place that does not follow from this one. A source may count anew there, and then no target holds. */
  jumpTo(plain: string, cause: Cause = EVERYTHING): void {
    this.abandonReload();
    this.markStale([cause]);
    if (decodeCheckpoint(plain).count < decodeCheckpoint(this.plain).count) this.#forgetTarget();
    this.moveTo(plain);
  }

  moveTo(plain: string): void {
    this.plain = plain;
    const { target } = this.#state;
    if (target === undefined && !this.#resumedInside) return;
    const { count, change } = decodeCheckpoint(plain);
    if (change === 0) this.#resumedInside = false;
    if (change === 0 && target !== undefined && count >= BigInt(target)) this.#forgetTarget();
  }

  /**
   * Moves past a message of the log, and gives what the copy is to get of it.
   * @param reshaped By `tableKey`: tables that may have been read in a later shape than their rows have here.
   */
  take(message: Outgoing, reshaped: ReadonlySet<string>): Outgoing | undefined {
    const plain = checkpointOf(message);
    let kept: Outgoing | undefined = message;
    if (this.#state.stale || reshaped.size > 0 || mayHoldNoticeOrKeylessRow(message)) {
      const at = decodeCheckpoint(plain).committedAt / 1000;
      this.markStale(staledBy(message, this.#subscriber.filter), at);
      const rows = rowsIn(message, (table) => this.#takesRowsOf(table, reshaped));
      kept = rows.length > 0 || (this.owesLastPart && !hasMore(message)) ? withChanges(message, rows) : undefined;
    }
    this.moveTo(plain);
    if (kept) this.midTransaction = hasMore(kept);
    return kept && withCheckpoint(kept, this.checkpoint());
  }

  #takesRowsOf(table: TableName, reshaped: ReadonlySet<string>): boolean {
    this.#staleTables ??= new StaleTables(this.#subscriber, this.#state.stale?.causes ?? []);
    if (this.#staleTables.has(table)) return false;
    if (!reshaped.has(tableKey(table))) return true;
    this.markStale([causeOf(table)]);
    return false;
  }

  #forgetTarget(): void {
    this.state = { ...this.#state, target: undefined };
  }
}
