import type { Opening } from "../log/segment.ts";
import { Capture } from "../model/capture.ts";
import { Refusal } from "../model/errors.ts";
import { isConfined } from "../model/gap.ts";
import type { Filter } from "./filters/filter.ts";

/** @throws Refusal if changes that the filter wants are missing just before a segment. */
export function assertNoGap({ gap, capture, previous, checkpoint }: Opening, filter: Filter): void {
  const refusal = (message: string): Refusal => new Refusal("data_gap", message, { resumeFrom: checkpoint });
  if (gap && (!isConfined(gap) || gap.tables?.some(({ schema, table }) => filter.wants(schema, table)))) {
    throw refusal(`An operator accepted a gap here (${gap.reason}): changes are missing.`);
  }
  if (previous === undefined || JSON.stringify(previous.capture) === JSON.stringify(capture)) return;
  if (filter.gainsFrom(new Capture(previous.capture), new Capture(capture))) {
    throw refusal("The gateway began to capture more tables here, and their earlier changes are missing.");
  }
}
