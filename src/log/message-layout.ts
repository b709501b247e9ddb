import type { Commit } from "../binlog/gtid-event.ts";
import { NUMBER_ROOM, putDigits, putUnsigned } from "../binlog/values/digits.ts";
import type { ByteWriter } from "../bytes/byte-writer.ts";
import { literal } from "../bytes/literal.ts";
import { CHECKPOINT_LENGTH, putCheckpoint } from "./checkpoint.ts";
import type { Position } from "./checkpoint.ts";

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

const BEFORE_CHECKPOINT = literal(OPENING);
const BEFORE_CHANGES = literal('Z","changes":[');
const LARGEST_SAFE = BigInt(Number.MAX_SAFE_INTEGER);
const MICROS = { DIGITS: 6, IN_SECOND: 1e6 } as const;

/** The text around the numbers is the same from one transaction to the next, as a rule, so it is kept. */
let beforeNumber = { origin: "", text: literal("") };
let beforeMicros = { second: Number.NaN, text: literal("") };

/** Writes a transaction's message up to its first change. */
export function writeOpening(out: ByteWriter, position: Position, commit: Commit): void {
  const { origin, number } = commit.gtid;
  const time = commit.originalTime || commit.immediateTime;
  const second = Math.floor(time / MICROS.IN_SECOND);
  if (origin !== beforeNumber.origin) beforeNumber = { origin, text: literal(`${BEFORE_GTID}${origin}:`) };
  if (second !== beforeMicros.second) {
    beforeMicros = { second, text: literal(`","committedAt":"${new Date(second * 1000).toISOString().slice(0, -4)}`) };
  }

  out.literal(BEFORE_CHECKPOINT);
  out.reserve(CHECKPOINT_LENGTH);
  putCheckpoint(out.bytes, out.length, position);
  out.length += CHECKPOINT_LENGTH;
  out.literal(beforeNumber.text);
  out.reserve(NUMBER_ROOM);
  if (number <= LARGEST_SAFE) out.length = putUnsigned(out.view, out.length, Number(number));
  else out.ascii(String(number));
  out.literal(beforeMicros.text);
  out.reserve(NUMBER_ROOM);
  out.length = putDigits(out.view, out.length, time - second * MICROS.IN_SECOND, MICROS.DIGITS);
  out.literal(BEFORE_CHANGES);
}
