import type { GtidSet } from "../model/gtid/gtid-set.ts";
import { Halt } from "../model/halts.ts";
import { readCommitting, readExecuted, readPurged } from "./gtid-variables.ts";
import { readActivity } from "./server-activity.ts";
import type { Activity } from "./server-activity.ts";
import type { SourceQuery } from "./source-query.ts";

/** A set in a halt's details is cut at this length. */
const SHOWN = 1000;

/** What a server has done, at one moment. */
export interface History {
  /** When it was asked, by our clock. */
  readonly at: number;
  readonly executed: GtidSet;
  readonly purged: GtidSet;
  readonly activity: Activity;
  /** Differs for another server, and after every RESET statement: a reset can reuse GTIDs and leave no other trace. */
  readonly incarnation: string;
}

/** A `data_gap` that knows what is missing. */
export class MissingTransactions extends Halt {
  readonly missing: GtidSet;

  constructor(message: string, missing: GtidSet) {
    super("data_gap", message, { missing: missing.toString().slice(0, SHOWN) });
    this.missing = missing;
  }
}

export async function readHistory(query: SourceQuery): Promise<History> {
  const at = Date.now();
  const purged = await readPurged(query);
  const executed = await readExecuted(query);
  const activity = await readActivity(query);
  return { at, executed, purged, activity, incarnation: `${activity.server} ${activity.resets}` };
}

/** Halts unless the server has everything that we had before `history` was read. MySQL itself would not object. */
export async function assertSameHistory(query: SourceQuery, history: History, ours: GtidSet): Promise<void> {
  if (history.executed.contains(ours)) return;
  // The stream runs ahead of commits. A GTID is owned until it is executed, so asking in that order cannot miss one.
  const unknown = ours.minus(await readCommitting(query)).minus(await readExecuted(query));
  if (unknown.isEmpty) return;
  throw new Halt("source_identity_mismatch", "The source lacks transactions that this feed has passed.", {
    unknownToSource: unknown.toString().slice(0, SHOWN),
  });
}

export function assertNothingPurged({ purged }: History, ours: GtidSet): void {
  const missing = purged.minus(ours);
  if (!missing.isEmpty)
    throw new MissingTransactions("The source has purged transactions that this feed has yet to read.", missing);
}
