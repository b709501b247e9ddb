import { setTimeout as sleep } from "node:timers/promises";
import type { Log } from "../log/log.ts";
import type { Segment } from "../log/segment.ts";
import { decodeCheckpoint, encodeCheckpoint } from "../model/checkpoint.ts";
import type { Position } from "../model/checkpoint.ts";
import { Refusal } from "../model/errors.ts";
import type { Health } from "./delivery/subscription.ts";
import { parseInstant } from "./filters/moments.ts";
import type { Share } from "./shares/shares.ts";

const RETRY_MS = 25;

/** Whether `from` begins a subscription, where a checkpoint would resume one. */
export const isBeginning = (from: string): boolean =>
  ["now", "earliest", "snapshot"].includes(from) || parseInstant(from) !== undefined;

/** Whether all that precedes the segment is known to have committed before the time. */
function beginsBefore({ start, opening }: Segment, micros: number): boolean {
  if (start.committedAt !== 0) return start.committedAt < micros;
  return (start.count === 0n && !opening.previous) || opening.createdAt * 1000 <= micros;
}

/**
 * The checkpoint after the transactions that committed before a time. If a gap may hide the next, it lies before the gap.
 * @throws Refusal if the log does not reach back so far, or does not get so far within `patienceMs`.
 */
export async function checkpointAtTime(
  { log, health }: { log: Log; health: Health },
  share: Share,
  micros: number,
  patienceMs: number,
): Promise<string> {
  const hasReached = (): boolean =>
    Math.max(decodeCheckpoint(log.tip!.checkpoint).committedAt, (health.caughtUpAt ?? 0) * 1000) >= micros;
  for (const deadline = Date.now() + patienceMs; !hasReached(); await sleep(RETRY_MS)) {
    if (health.halted || Date.now() > deadline)
      throw new Refusal("checkpoint_ahead", "The feed has yet to reach that time.");
  }
  return share.logReads.run(`time ${micros}`, () => search(log, micros));
}

async function search(log: Log, micros: number): Promise<string> {
  const isEarlier = ({ committedAt, change }: Position): boolean =>
    committedAt !== 0 && committedAt < micros && change === 0;
  const segments = [...log.segments];
  const first = segments.findLastIndex((segment) => beginsBefore(segment, micros));
  let reached = segments[first]?.start;
  const finish = (): string => {
    if (reached) return encodeCheckpoint(reached);
    throw new Refusal(
      "checkpoint_expired",
      "The log does not reach back to that time. `from=earliest` gives all that it has.",
    );
  };

  for (const segment of segments.slice(Math.max(first, 0))) {
    const mark = segment.marks.findLast(({ position }) => isEarlier(position));
    reached = mark?.position ?? reached;
    for (let address = mark?.address ?? segment.first; address < segment.end;) {
      const span = await log.read(address);
      segment.mark(span);
      // Most spans lie wholly before the time, which their last message shows.
      const from = span.entries.length > 0 && isEarlier(span.positionAt(-1)) ? span.entries.length - 1 : 0;
      for (let index = from; index < span.entries.length; index++) {
        if (span.entries[index]!.more) continue;
        const position = span.positionAt(index);
        if (position.committedAt >= micros) return finish();
        reached = position;
      }
      address = span.end;
    }
  }
  return finish();
}
