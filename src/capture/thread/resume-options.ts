import { lossOfUnknownTables } from "../../model/gap.ts";
import type { Commit } from "../../model/gtid/commit.ts";
import { GtidSet, formatGtid } from "../../model/gtid/gtid-set.ts";
import { lastOf } from "../../model/gtid/last-gtid.ts";
import { Halt } from "../../model/halts.ts";
import type { HaltReason } from "../../model/halts.ts";
import { displayName } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import { MissingTransactions } from "../../mysql/history.ts";
import type { History } from "../../mysql/history.ts";
import { detourOf } from "../../supervisor/gap-permit.ts";
import type { Detour, GapPermit, ResumePoint } from "../../supervisor/gap-permit.ts";

/** The ways past a halt, should the operator accept a gap. */
export interface ResumeOptions {
  /** To just past the transactions that cannot be read. */
  readonly nearest?: Detour;
  /** To the source's present position. */
  readonly present: Detour;
}

/** A halt over tables that changed with nothing logged. Accepting it skips no GTID, and is a gap for them only. */
export class TableGap extends Halt {
  readonly tables: readonly TableName[];

  constructor(reason: HaltReason, message: string, tables: readonly TableName[]) {
    super(reason, message, { tables: tables.map(displayName) });
    this.tables = tables.map(({ schema, table }) => ({ schema, table }));
  }
}

/** Nothing in the binary log is at fault for these, so there is nothing to step over. */
const NOTHING_TO_SKIP: readonly HaltReason[] = [
  "storage_failed",
  "auth_failed",
  "server_id_conflict",
  "start_unusable",
  "excluded_column_missing",
  "excluded_column_in_key",
];

/**
 * A point with a made-up commit time. Its set may equal one from before the gap, and no earlier checkpoint may pass for
 * this one.
 */
export const freshPoint = (set: GtidSet): ResumePoint => ({
  gtidSet: set.toString(),
  committedAt: Date.now() * 1000,
  historyChanged: true,
});

/** Where a feed could go on after a halt, given what it has read and the transaction that it was in. */
export function resumeOptions(
  halt: Halt,
  { executed, purged, incarnation }: History,
  ours: GtidSet,
  open: Commit | undefined,
): ResumeOptions | undefined {
  if (NOTHING_TO_SKIP.includes(halt.reason)) return undefined;
  if (halt.reason === "source_identity_mismatch") {
    // The next connection learns this anchor's commit time, so that a second reset shows even if nothing is written
    // before it.
    const last = lastOf(executed.minus(purged));
    const to = { ...freshPoint(executed), anchor: last && { gtid: formatGtid(last), committedAt: 0 } };
    return { present: { to, loss: lossOfUnknownTables(executed.toString()), incarnation } };
  }
  const loss = lossOfUnknownTables(executed.minus(ours).toString());
  const present = { to: freshPoint(executed.union(ours)), loss, incarnation };
  const past = (skipped: GtidSet, committedAt: number): Detour => ({
    to: { gtidSet: ours.union(skipped).toString(), committedAt, historyChanged: false },
    loss: lossOfUnknownTables(skipped.toString()),
  });
  if (halt instanceof TableGap) {
    const { tables } = halt;
    return { present, nearest: { to: freshPoint(ours), loss: { gtids: "", tables, tablesComplete: true } } };
  }
  if (halt instanceof MissingTransactions) return { present, nearest: past(halt.missing, 0) };
  return { present, nearest: open && past(GtidSet.of(open.gtid), open.originalTime) };
}

/** The way past an obstacle that loses no more than the operator has agreed to, if there is one. */
export function permittedDetour(
  permit: GapPermit,
  obstacle: Pick<Halt, "reason" | "details">,
  { nearest, present }: ResumeOptions,
): Detour | undefined {
  if (permit.toNow) return present;
  const { reason, details } = permit.halt;
  const accepted = detourOf(permit.halt);
  if (accepted === undefined) {
    // The halt came before the source's history was read, or was stored in format 1. Its details are all there is.
    const isSame = ["gtid", "missing"].every((name) => details[name] === obstacle.details[name]);
    return reason === obstacle.reason && isSame ? (nearest ?? present) : undefined;
  }
  if (accepted.incarnation !== undefined) {
    const isSameHistory =
      accepted.incarnation === present.incarnation && holds(present.to.gtidSet, accepted.to.gtidSet);
    return reason === obstacle.reason && isSameHistory ? accepted : undefined;
  }
  if (!nearest?.loss.gtids || !holds(accepted.loss.gtids ?? "", nearest.loss.gtids)) return undefined;
  const [then, now] = [accepted.to.committedAt, nearest.to.committedAt];
  if (then !== 0 && now !== 0 && then !== now) return undefined;
  // A transaction that has been purged since the halt can no longer say which tables it wrote.
  return accepted.to.gtidSet === nearest.to.gtidSet ? accepted : nearest;
}

const holds = (outer: string, inner: string): boolean => GtidSet.parse(outer).contains(GtidSet.parse(inner));
