import { decodeCheckpoint, isBefore } from "../model/checkpoint.ts";
import type { Position } from "../model/checkpoint.ts";
import { Refusal } from "../model/errors.ts";
import { GtidSet } from "../model/gtid/gtid-set.ts";
import { addGtids } from "../model/layout/message-gtids.ts";
import type { Log } from "./log.ts";
import type { Mark, Segment } from "./segment.ts";

/** Where a checkpoint lies in this log: so many messages past an address. */
export interface Place {
  readonly address: number;
  readonly messages: number;
}

const RECENT_SPANS = 16;

export const placeAt = (address: number): Place => ({ address, messages: 0 });

/**
 * Finds a checkpoint, or says why it is not here. Candidates are found by count, and then everything else must agree.
 * @throws Refusal
 */
export async function seek(log: Log, checkpoint: string): Promise<Place> {
  const wanted = decodeCheckpoint(checkpoint);
  const { tip } = log;
  if (tip === undefined) throw new Refusal("checkpoint_ahead", "This gateway has yet to start streaming.");
  if (checkpoint === tip.checkpoint) return placeAt(tip.address);

  // An unknown commit time matches any, unless the log has held two histories: then only the time tells them apart.
  const lenient = !tip.segment.opening.historyChanged;
  const isWanted = ({ count, digest, capture, change, committedAt }: Position): boolean =>
    count === wanted.count &&
    digest === wanted.digest &&
    capture === wanted.capture &&
    change === wanted.change &&
    (committedAt === wanted.committedAt || (lenient && (committedAt === 0 || wanted.committedAt === 0)));

  const segments = [...log.segments];
  const head = decodeCheckpoint(tip.checkpoint);
  const ends = segments.map(({ opening }) => opening.previous && decodeCheckpoint(opening.previous.checkpoint));
  for (const [i, segment] of [...segments.entries()].toReversed()) {
    const [before, end = head] = [ends[i], ends[i + 1]];
    if (isBefore(segment.start, wanted) && !isBefore(end, wanted) && end.capture === wanted.capture) {
      const place = await seekWithin(log, segment, wanted, isWanted);
      if (place !== undefined) return place;
    }
    if (isWanted(segment.start)) return placeAt(segment.first);
    if (before !== undefined && isWanted(before)) return placeAt(segment.base);
  }

  if (wanted.count > head.count && wanted.capture === head.capture) throw new Refusal("checkpoint_ahead");
  if (isBefore(wanted, segments[0]!.start)) {
    throw new Refusal("checkpoint_expired", "The log does not reach back to that checkpoint. Take a new snapshot.");
  }
  throw new Refusal(
    "checkpoint_unknown",
    "The checkpoint is not in this log: it comes from another source, history or capture. Take a new snapshot.",
  );
}

/** Looks in the cache first. A page usually starts where the last one ended, and that span is still there. */
function recentMark(log: Log, segment: Segment, wanted: Position): Mark | undefined {
  for (const span of log.cache.latest(RECENT_SPANS)) {
    if (span.entries.length === 0 || span.address < segment.first || span.address >= segment.end) continue;
    const position = span.positionAt(0);
    if (isBefore(wanted, position) || isBefore(span.positionAt(-1), wanted)) continue;
    return { address: span.address, position };
  }
  return undefined;
}

async function seekWithin(
  log: Log,
  segment: Segment,
  wanted: Position,
  isWanted: (position: Position) => boolean,
): Promise<Place | undefined> {
  const recent = recentMark(log, segment, wanted);
  let { address } = recent ?? segment.marks.findLast((mark) => isBefore(mark.position, wanted))!;
  while (address < segment.end) {
    const span = await log.read(address);
    // Marks are added in order only, so one set after a jump would leave the stretch before it unmarked for good.
    if (recent === undefined) segment.mark(span);
    let [low, high] = [0, span.entries.length];
    while (low < high) {
      // The last message is tried first, since most spans lie wholly before the checkpoint.
      const middle = high === span.entries.length ? high - 1 : (low + high) >>> 1;
      if (isBefore(span.positionAt(middle), wanted)) low = middle + 1;
      else high = middle;
    }
    // A place within a part is never guessed by counting changes: another gateway may have derived other ones.
    if (low < span.entries.length) return isWanted(span.positionAt(low)) ? { address, messages: low + 1 } : undefined;
    address = span.end;
  }
  return undefined;
}

/** The transactions that lie wholly before a checkpoint. */
export async function gtidSetAt(log: Log, checkpoint: string): Promise<GtidSet> {
  if (checkpoint === log.tip?.checkpoint) return log.tip.gtidSet.clone();
  const place = await seek(log, checkpoint);
  const found = log.segmentAt(place.address);
  // A checkpoint from before a gap belongs to the segment before. One from before a change of capture holds in both.
  const segment = place.address === found.base && found.opening.gap ? log.segmentAt(found.base - 1) : found;
  const set = GtidSet.parse(segment.opening.gtidSet);
  const wanted = decodeCheckpoint(checkpoint);
  for (let address = segment.first; address < segment.end;) {
    const span = await log.read(address);
    const isPast = (index: number): boolean => isBefore(wanted, span.positionAt(index));
    const past =
      span.entries.length > 0 && isPast(-1) ? span.entries.findIndex((_, index) => isPast(index)) : undefined;
    addGtids(set, span.entries.slice(0, past));
    if (past !== undefined) break;
    address = span.end;
  }
  return set;
}
