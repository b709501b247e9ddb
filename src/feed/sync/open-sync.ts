import type { Filter } from "../filters/filter.ts";
import { toRowShape } from "../filters/row-shape.ts";
import { TableFilter } from "../filters/table-filter.ts";
import { isSyncCheckpoint } from "../sealed-checkpoint.ts";
import { NO_ROWS_YET } from "../snapshot/snapshot-checkpoint.ts";
import { EVERYTHING } from "./causes.ts";
import type { Cause } from "./causes.ts";
import { CopyState } from "./copy-state.ts";
import { withOwnClock } from "./pacing.ts";
import type { Crowd } from "./pacing.ts";
import { StaleTables, openingsAt } from "./stale-tables.ts";
import type { SyncState } from "./sync-checkpoint.ts";
import { checkpointsOf, decodeSyncCheckpoint, isSettled } from "./sync-checkpoint.ts";
import { SyncReader, openCursorFor } from "./sync-reader.ts";
import type { SyncContext } from "./sync-reader.ts";
import { isSameView, viewOf } from "./view.ts";

/** Where a new copy begins. */
export interface Beginning {
  readonly plain: string;
  /** False if the subscriber says that it has the rows as they were there. */
  readonly isEmpty: boolean;
}

/** @throws Refusal */
export async function openSync(
  given: Omit<SyncContext, "view" | "log">,
  crowd: Crowd,
  from: string | Beginning,
): Promise<SyncReader> {
  const context = { ...given, log: given.feed.log, view: viewOf(given.filter) };
  const copy = typeof from === "string" ? resumed(context, crowd, from) : begun(context, crowd, from);
  assertNoLostColumn(context, copy.state);
  return new SyncReader(context, copy, await openCursorFor(context, copy));
}

/** An EventSource reconnects for ever after an error within a stream, so what the reload would meet is refused at once. */
function assertNoLostColumn(context: SyncContext, { stale, reload }: SyncState): void {
  const { log, filter, feed } = context;
  if (!filter.hasWhere || reload?.isFirst) return;
  for (const name of new StaleTables(context, [...(stale?.causes ?? []), ...(reload?.causes ?? [])]).known()) {
    const [shape, lost] = [log.tables.at(name, log.end), log.tables.lostAt(name, log.end)];
    if (!shape || lost.length === 0 || !filter.wants(name.schema, name.table)) continue;
    const { refusal } = new TableFilter(filter, toRowShape(shape, lost));
    if (refusal && feed.capture.has(name.schema, name.table)) throw refusal;
  }
}

/** A first snapshot is a reload of every table. */
function begun(context: SyncContext, crowd: Crowd, { plain, isEmpty }: Beginning): CopyState {
  const reload = { causes: [EVERYTHING], began: Date.now(), isFirst: true, stage: NO_ROWS_YET };
  return new CopyState(context, crowd, plain, { view: context.view, reload: isEmpty ? reload : undefined });
}

function resumed(context: SyncContext, crowd: Crowd, checkpoint: string): CopyState {
  const { view, log } = context;
  // Any other checkpoint does not say under which filter the copy was made, nor whether its notices were heeded.
  if (!isSyncCheckpoint(checkpoint)) {
    const copy = new CopyState(context, crowd, log.tip!.checkpoint, { view });
    copy.markStale([EVERYTHING]);
    return copy;
  }
  const { plain, state } = decodeSyncCheckpoint(checkpoint);
  const copy = new CopyState(context, crowd, plain, { ...withOwnClock(state, Date.now()), view });
  // In a log that lacks the opening, the cause stands for other tables than those that the reload began with.
  const isUnknown = (cause: Cause): boolean => "opening" in cause && openingsAt(log, cause.opening).length === 0;
  if (state.reload?.causes.some(isUnknown)) copy.abandonReload();
  if (isSameView(state.view, view)) return copy;
  copy.abandonReload();
  copy.markStale([{ view: state.view }]);
  return copy;
}

export interface LogPlace {
  readonly plain: string;
  /** The subscriber's checkpoint at a later place, which it reaches with nothing to apply. */
  readonly checkpointAt: (plain: string) => string;
}

/** Undefined for a copy that needs a reload under this filter. */
export function settledPlace(checkpoint: string, filter: Filter): LogPlace | undefined {
  if (!isSyncCheckpoint(checkpoint)) return undefined;
  const { plain, state } = decodeSyncCheckpoint(checkpoint);
  const isCurrent = isSettled(state) && isSameView(state.view, viewOf(filter));
  return isCurrent ? { plain, checkpointAt: checkpointsOf(state) } : undefined;
}
