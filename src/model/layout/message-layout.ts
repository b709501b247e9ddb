import type { ByteWriter } from "../bytes/byte-writer.ts";
import { putDigits, putUnsigned } from "../bytes/digits.ts";
import { putAscii, literal, putLiteral } from "../bytes/literal.ts";
import { CHECKPOINT_LENGTH, putCheckpoint } from "../checkpoint.ts";
import type { Position } from "../checkpoint.ts";
import type { Commit } from "../gtid/commit.ts";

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
/** More than a message has before its first change. */
const OPENING_ROOM = 320;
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

  out.reserve(OPENING_ROOM);
  const target = out.view;
  let at = putCheckpoint(target, putLiteral(target, out.length, BEFORE_CHECKPOINT), position);
  at = putLiteral(target, at, beforeNumber.text);
  at = number <= LARGEST_SAFE ? putUnsigned(target, at, Number(number)) : putAscii(target, at, String(number));
  at = putLiteral(target, at, beforeMicros.text);
  at = putDigits(target, at, (time - second * MICROS.IN_SECOND) | 0, MICROS.DIGITS);
  out.length = putLiteral(target, at, BEFORE_CHANGES);
}
