import { GtidSet, parseGtid } from "../../model/gtid/gtid-set.ts";
import type { Gtid } from "../../model/gtid/gtid-set.ts";
import { lastOf } from "../../model/gtid/last-gtid.ts";
import { findStart } from "../start/find-start.ts";
import type { StartSearch } from "../start/find-start.ts";
import type { Assignment } from "./protocol.ts";

export interface StartingPoint {
  readonly gtidSet: GtidSet;
  /** A transaction of that set to read again. Its commit time, where known, tells whether this is the same history. */
  readonly anchor: { readonly gtid: Gtid; readonly committedAt: number } | undefined;
  readonly logIsEmpty: boolean;
}

export async function startingPoint(position: Assignment["position"], search: StartSearch): Promise<StartingPoint> {
  const { purged } = search.history;
  if ("start" in position) {
    const { gtidSet, last = lastOf(gtidSet.minus(purged)) } = await findStart(position.start, search);
    return { gtidSet, anchor: last && { gtid: last, committedAt: 0 }, logIsEmpty: true };
  }
  const anchor = position.anchor && { ...position.anchor, gtid: parseGtid(position.anchor.gtid) };
  const isReadable = anchor !== undefined && !purged.has(anchor.gtid);
  return { gtidSet: GtidSet.parse(position.gtidSet), anchor: isReadable ? anchor : undefined, logIsEmpty: false };
}
