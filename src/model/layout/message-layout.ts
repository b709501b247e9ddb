import { CLOSE_BRACE, NEWLINE, OPEN_BRACE } from "../bytes/ascii.ts";
import type { ByteWriter } from "../bytes/byte-writer.ts";
import { putDigits, putUnsigned } from "../bytes/digits.ts";
import { putAscii, literal, putLiteral } from "../bytes/literal.ts";
import { CHECKPOINT_LENGTH, putCheckpoint } from "../checkpoint.ts";
import type { Position } from "../checkpoint.ts";
import type { Commit } from "../gtid/commit.ts";
import { changeEnd } from "./change-ends.ts";
import type { ChangeSink } from "./change-sink.ts";
import { holdsAt } from "./json-scan.ts";
import type { Outgoing } from "./outgoing.ts";

/*
 * A transaction's message is one line of JSON with no white space. Its checkpoint has one length, so that and the GTID
 * lie at fixed offsets:
 *
 *   {"type":"transaction","checkpoint":"…","gtid":"…","committedAt":"…","changes":[…]}
 *
 * Every part of a large transaction but the last ends with `"more":true`.
 */
const OPENING = '{"type":"transaction","checkpoint":"';
const BEFORE_GTID = '","gtid":"';

const CHECKPOINT_OFFSET = OPENING.length;
export const GTID_OFFSET = CHECKPOINT_OFFSET + CHECKPOINT_LENGTH + BEFORE_GTID.length;

const LAST_CLOSING = Buffer.from("]}");
const MORE_CLOSING = Buffer.from('],"more":true}');

/** No transaction's message is as short as this. */
export const SHORTEST_MESSAGE = GTID_OFFSET + LAST_CLOSING.length;

/** What follows the last change of a transaction's message. */
export const closingOf = (more: boolean): Buffer => (more ? MORE_CLOSING : LAST_CLOSING);

/** Of a transaction's message, as the log holds it. */
export const checkpointIn = ({ bytes, start }: Outgoing): string =>
  bytes.toString("latin1", start + CHECKPOINT_OFFSET, start + CHECKPOINT_OFFSET + CHECKPOINT_LENGTH);

export function overwriteCheckpoint(bytes: Buffer, start: number, checkpoint: string): void {
  bytes.write(checkpoint, start + CHECKPOINT_OFFSET, "latin1");
}

const BEFORE_CHECKPOINT = literal(OPENING);
const BEFORE_CHANGES = literal('Z","changes":[');
/** More than a message has before its first change. */
const OPENING_ROOM = 320;
const LARGEST_SAFE = BigInt(Number.MAX_SAFE_INTEGER);
const MICROS = { DIGITS: 6, IN_SECOND: 1e6 } as const;

/** The text around the numbers is the same from one transaction to the next, as a rule, so it is kept. */
let beforeNumber = { series: "", text: literal("") };
let beforeMicros = { second: Number.NaN, text: literal("") };

/** Writes a transaction's message up to its first change. */
export function writeOpening(out: ByteWriter, position: Position, commit: Commit): void {
  const { series, number } = commit.gtid;
  const time = commit.originalTime || commit.immediateTime;
  const second = Math.floor(time / MICROS.IN_SECOND);
  if (series !== beforeNumber.series) beforeNumber = { series, text: literal(`${BEFORE_GTID}${series}:`) };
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

/** A part that turns out to be the last that is sent loses its `more`, and gets its transaction's checkpoint. */
export function asLastPart({ bytes, start, end }: Outgoing, checkpoint: string): Outgoing {
  const last = Buffer.concat([bytes.subarray(start, end - MORE_CLOSING.length), LAST_CLOSING]);
  overwriteCheckpoint(last, 0, checkpoint);
  return { bytes: last, start: 0, end: last.length };
}

/** Where the line starts that holds the transaction with this checkpoint, or -1. */
export function findTransactionLine(lines: Buffer, checkpoint: string): number {
  const opening = `${OPENING}${checkpoint}"`;
  let at = lines.indexOf(opening);
  while (at > 0 && lines[at - 1] !== NEWLINE) at = lines.indexOf(opening, at + 1);
  return at;
}

const WHOLE_OPENING =
  /^\{"type":"transaction","checkpoint":"([\w-]{48})","gtid":"[\da-f-]{36}(?::\w+)?:\d+","committedAt":"[^"]+","changes":\[/;

/** Checks the opening of a message from elsewhere, and gives nothing unless it is a transaction's. */
export function readOpening({
  bytes,
  start,
  end,
}: Outgoing): { text: string; checkpoint: string; more: boolean } | undefined {
  const found = WHOLE_OPENING.exec(bytes.toString("latin1", start, Math.min(start + OPENING_ROOM, end)));
  return found ? { text: found[0], checkpoint: found[1]!, more: bytes[end - 2] !== LAST_CLOSING[0] } : undefined;
}

/**
 * Copies the changes of a message from elsewhere, of which the first is at `at`.
 * @throws SyntaxError unless its closing follows them.
 */
export function copyChanges({ bytes, end }: Outgoing, at: number, more: boolean, sink: ChangeSink): void {
  const closing = end - closingOf(more).length;
  if (closing < at || !holdsAt(bytes, closing, closingOf(more))) throw new SyntaxError("A message is malformed.");
  const changes = bytes.subarray(at, closing);
  for (let start = 0, stop; start < changes.length; start = stop + 1) {
    stop = changeEnd(changes, start);
    if (changes[start] !== OPEN_BRACE || changes[stop - 1] !== CLOSE_BRACE)
      throw new SyntaxError("A change is malformed.");
    sink.beginChange();
    sink.out.copy(changes, start, stop);
  }
}
