import { rm } from "node:fs/promises";
import type { LogWriter } from "./log-writer.ts";
import type { Segment } from "./segment.ts";

export interface Retention {
  readonly ageMs: number;
  readonly bytes: number;
}

/** The log is trimmed a segment at a time, so one is kept to a small share of either limit. */
const SEGMENTS_PER_LIMIT = 8;
const [SMALLEST_SEGMENT, LARGEST_SEGMENT] = [16 << 10, 64 << 20];

export const segmentBytesFor = ({ bytes }: Retention): number =>
  Math.min(Math.max(bytes / SEGMENTS_PER_LIMIT, SMALLEST_SEGMENT), LARGEST_SEGMENT);

/**
 * Removes the oldest segments while the log is over either limit. The newest stays, since it holds the position.
 * @param needed The lowest address that a named consumer has yet to read: age waits for it, and size does not.
 * @param spared Gives the segments that do not count towards the size just now.
 */
export async function enforceRetention(
  writer: LogWriter,
  limit: Retention,
  needed: number,
  now: number,
  spared = (): readonly Segment[] => [],
): Promise<void> {
  const { log } = writer;
  for (;;) {
    const [oldest, next] = log.segments;
    if (oldest === undefined || next === undefined) break;
    const tooOld = next.opening.createdAt < now - limit.ageMs && oldest.end <= needed;
    const sparedBytes = spared().reduce((sum, { first, end }) => sum + end - first, 0);
    if (!tooOld && log.bytes - sparedBytes <= limit.bytes) break;
    log.segments.shift();
    await rm(oldest.path, { force: true });
  }
  // The time for which a segment is spared runs from when it is closed.
  const isNewestSpared = spared().some((segment) => segment === log.tip?.segment);
  await writer.rollIfOpenedBefore(isNewestSpared ? now : now - limit.ageMs / SEGMENTS_PER_LIMIT);
}
