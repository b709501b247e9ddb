import { decodeCheckpoint, isBefore } from "../model/checkpoint.ts";
import { Halt } from "../model/halts.ts";
import { Interruption } from "../model/interruption.ts";
import { offsetAfter } from "./format.ts";
import type { Parcel } from "./format.ts";
import type { Stream } from "./stream.ts";

/** The message to read on from. With an `obstacle`, reading from there would leave a gap. */
export interface Location {
  readonly sequence: number;
  readonly obstacle?: Halt | Interruption;
}

/** Finds what follows a checkpoint in the stream, by bisecting each epoch, the newest first. */
export async function locate(stream: Stream, checkpoint: string): Promise<Location> {
  const wanted = decodeCheckpoint(checkpoint);
  const isPast = (other: string | undefined): boolean => !!other && isBefore(wanted, decodeCheckpoint(other));
  const isOlder = (other: string): boolean => (decodeCheckpoint(other).committedAt || Infinity) < wanted.committedAt;
  const follows = ({ from }: Parcel): boolean => from === checkpoint;
  const { first_seq: first, last_seq: last } = (await stream.info()).state;
  const newest = await stream.last(first, last);
  let afterHole: Parcel | undefined;

  for (let end = newest; end; end = await stream.last(first, Math.min(end.epoch, end.sequence) - 1)) {
    const found = isPast(end.to) ? await bisect(stream, Math.max(end.epoch, first), end, ({ to }) => isPast(to)) : end;
    // Table records, and the first pieces of a line, may lie in earlier messages that did not move the checkpoint.
    if (follows(found)) return { sequence: (await bisect(stream, first, found, follows)).sequence };
    if (offsetAfter(found, checkpoint) >= 0) return { sequence: found.sequence };
    if (isPast(found.from ?? found.to) && !isOlder(found.to!)) afterHole = found;
  }
  // The stream may begin with the very gap that ends our epoch.
  const oldest = await stream.next(first);
  if (oldest && follows(oldest)) return { sequence: oldest.sequence };

  const name = `Stream ${stream.name}`;
  if (afterHole) {
    const { sequence } = afterHole;
    const message = `${name} lacks what follows this edge's log, and goes on at message ${sequence}.`;
    return { sequence, obstacle: new Halt("data_gap", message, { sequence }) };
  }
  // A stream with fewer transactions than the log is merely behind, unless its last is newer than ours.
  const reached = newest?.to === undefined ? undefined : decodeCheckpoint(newest.to);
  const isBehind = !reached || (isBefore(reached, wanted) && reached.committedAt <= wanted.committedAt);
  const obstacle = isBehind
    ? new Interruption(`${name} has yet to reach the end of this edge's log.`)
    : new Halt("source_identity_mismatch", `${name} holds another history than this edge's log.`);
  return { sequence: newest?.epoch ?? 1, obstacle };
}

/** The first parcel from `low` up to `found` that `accept` takes. It must take `found`. Any message may have been deleted. */
async function bisect(
  stream: Stream,
  low: number,
  found: Parcel,
  accept: (parcel: Parcel) => boolean,
): Promise<Parcel> {
  for (let high = found.sequence - 1; low <= high;) {
    const middle = Math.floor((low + high) / 2);
    const parcel = await stream.next(middle);
    if (parcel === undefined || parcel.sequence > high) high = middle - 1;
    else if (accept(parcel)) [found, high] = [parcel, middle - 1];
    else low = parcel.sequence + 1;
  }
  return found;
}
