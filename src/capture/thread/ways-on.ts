import type { Commit } from "../../model/gtid/commit.ts";
import { GtidSet, formatGtid } from "../../model/gtid/gtid-set.ts";
import type { Halt, HaltReason } from "../../model/halts.ts";
import { Gap } from "../../mysql/history.ts";
import type { History } from "../../mysql/history.ts";
import type { Foothold, WaysOn } from "./protocol.ts";
import { lastOf } from "./starting-point.ts";

/** Nothing in the binary log is at fault for these, so there is nothing to step over. */
const NO_GAP: readonly HaltReason[] = ["storage_failed", "auth_failed", "server_id_conflict"];

/** Where a feed could go on after a halt, given what it has read and the transaction that it was in. */
export function waysOn(halt: Halt, history: History, ours: GtidSet, open: Commit | undefined): WaysOn {
  if (NO_GAP.includes(halt.reason)) return {};
  const foothold = (set: GtidSet, committedAt: number, historyChanged = false): Foothold => ({
    gtidSet: set.toString(),
    committedAt,
    historyChanged,
  });
  // The set may equal one from before the gap, so the time is made up: no earlier checkpoint may pass for this one.
  const present = (set: GtidSet): Foothold => foothold(set, Date.now() * 1000, true);

  if (halt.reason === "source_identity_mismatch") {
    // The next connection dates this anchor, so that a second reset shows even if nothing is written before it.
    const last = lastOf(history.executed.minus(history.purged));
    return { present: { ...present(history.executed), anchor: last && { gtid: formatGtid(last), committedAt: 0 } } };
  }
  const ways = { present: present(history.executed.union(ours)) };
  if (halt instanceof Gap) return { ...ways, nearest: foothold(ours.union(halt.missing), 0) };
  if (open !== undefined) return { ...ways, nearest: foothold(ours.union(GtidSet.of(open.gtid)), open.originalTime) };
  return ways;
}
