import type { Opening } from "../log/segment.ts";
import { Capture } from "../model/capture.ts";
import { Refusal } from "../model/errors.ts";
import { isConfined } from "../model/gap.ts";
import type { Filter } from "./filters/filter.ts";

/**
 * What a cursor throws under sync at a gap or a change of capture. Sync reloads the stale tables, and the subscriber
 * never sees it.
 */
export class Discontinuity extends Refusal {
  /** Just past it. */
  readonly checkpoint: string;

  constructor(checkpoint: string) {
    super("data_gap");
    this.checkpoint = checkpoint;
  }
}

export const changesCapture = ({ previous, capture }: Opening): boolean =>
  previous !== undefined && JSON.stringify(previous.capture) !== JSON.stringify(capture);

export const breaksCopies = (opening: Opening): boolean => opening.gap !== undefined || changesCapture(opening);

/** @throws Refusal if changes that the filter wants are missing just before a segment. */
export function assertNoGap(opening: Opening, filter: Filter): void {
  const { gap, capture, previous, checkpoint } = opening;
  if (filter.sync && breaksCopies(opening)) throw new Discontinuity(checkpoint);
  const refusal = (message: string): Refusal => new Refusal("data_gap", message, { resumeFrom: checkpoint });
  if (gap && (!isConfined(gap) || gap.tables?.some(({ schema, table }) => filter.wants(schema, table)))) {
    throw refusal(`An operator accepted a gap here (${gap.reason}): changes are missing.`);
  }
  if (previous === undefined || !changesCapture(opening)) return;
  if (filter.gainsFrom(new Capture(previous.capture), new Capture(capture))) {
    throw refusal("The gateway began to capture more tables here, and their earlier changes are missing.");
  }
}
