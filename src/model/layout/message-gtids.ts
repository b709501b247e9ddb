import { QUOTE, ZERO } from "../bytes/ascii.ts";
import { sameBytes, viewOf } from "../bytes/byte-view.ts";
import { parseGtid } from "../gtid/gtid-set.ts";
import type { GtidSet } from "../gtid/gtid-set.ts";
import { GTID_OFFSET } from "./message-layout.ts";
import type { Outgoing } from "./outgoing.ts";

const NINE = ZERO + 9;
const UUID_LENGTH = 36;

/** Of a transaction's message, as the log holds it. */
export const gtidOf = ({ bytes, start }: Outgoing): string =>
  bytes.toString("latin1", start + GTID_OFFSET, bytes.indexOf(QUOTE, start + GTID_OFFSET));

/**
 * Adds the transactions that end among messages of one buffer. Only the first of each run of consecutive GTIDs is
 * parsed: parsing them all takes about three times as long, on the thread that serves subscribers.
 */
export function addGtids(set: GtidSet, messages: readonly (Outgoing & { readonly more: boolean })[]): void {
  const ends = messages.filter(({ more }) => !more);
  for (let first = 0, next = 1; first < ends.length; first = next++) {
    while (next < ends.length && isNextGtid(ends[next - 1]!, ends[next]!)) next++;
    const { series, number } = parseGtid(gtidOf(ends[first]!));
    set.addInterval(series, number, number + BigInt(next - first - 1));
  }
}

/** The text of consecutive GTIDs differs in one digit, by one, and after it in nines that have become zeros. */
function isNextGtid({ bytes, start, end }: Outgoing, later: Outgoing): boolean {
  const view = viewOf(bytes);
  const apart = later.start - start;
  if (!sameBytes(view, start + GTID_OFFSET, view, later.start + GTID_OFFSET, UUID_LENGTH)) return false;
  let at = start + GTID_OFFSET + UUID_LENGTH;
  while (bytes[at] === bytes[at + apart] && bytes[at] !== QUOTE && at < end) at++;
  if (bytes[at]! < ZERO || bytes[at]! >= NINE || bytes[at + apart] !== bytes[at]! + 1) return false;
  for (at++; bytes[at] === NINE && bytes[at + apart] === ZERO;) at++;
  return bytes[at] === QUOTE && bytes[at + apart] === QUOTE;
}
