import { CHECKPOINT_LENGTH } from "./checkpoint.ts";

/*
 * The body of a block is its messages, one to a line and exactly as they are served, then an index of u32 words, then
 * the offset of that index. Per message the index has: its end, `changes * 2 + more`, and the start of each change.
 * Offsets count from the start of the body. A transaction with no changes has a message too, which is never served,
 * so that every position can be sought.
 */
const OPENING = '{"type":"transaction","checkpoint":"';
const BEFORE_GTID = '","gtid":"';

export const CHECKPOINT_OFFSET = OPENING.length;
export const GTID_OFFSET = CHECKPOINT_OFFSET + CHECKPOINT_LENGTH + BEFORE_GTID.length;

export const LAST_CLOSING = Buffer.from("]}");
export const MORE_CLOSING = Buffer.from('],"more":true}');

/** A message up to its first change. */
export const messageOpening = (checkpoint: string, gtid: string, committedAt: string): string =>
  `${OPENING}${checkpoint}${BEFORE_GTID}${gtid}","committedAt":"${committedAt}","changes":[`;
