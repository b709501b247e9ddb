import { COMMA } from "../bytes/ascii.ts";
import type { Message, Notice, SnapshotMessage, TransactionMessage } from "../messages.ts";
import { changeEnd } from "./change-ends.ts";
import { holdsAt, skipString } from "./json-scan.ts";
import { closingOf } from "./message-layout.ts";

/** A message on its way out: JSON that lies in `bytes` from `start` to `end`, with `type` first and `checkpoint` second. */
export interface Outgoing {
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
}

const TYPE_AT = '{"type":'.length;
const TRANSACTION_TYPE = Buffer.from('"transaction"');
const CHANGES_MEMBER = Buffer.from(',"changes":[');
const SEPARATOR = Buffer.of(COMMA);
const CHECKPOINT_MEMBER = Buffer.from(',"checkpoint":"');

/** Finds `type`, and `checkpoint` if there is one, in a message's text, so that its rows need not be parsed. */
export const TYPE_AND_CHECKPOINT = /^\{"type":"(\w+)"(?:,"checkpoint":"([^"]+)")?/;

const whole = (bytes: Buffer): Outgoing => ({ bytes, start: 0, end: bytes.length });

export const outgoing = (message: Message): Outgoing => whole(Buffer.from(JSON.stringify(message)));

const withCommas = (pieces: readonly Buffer[]): Buffer[] => pieces.flatMap((piece) => [SEPARATOR, piece]).slice(1);

/** @param changes Each is the JSON of one or more, with commas between them. */
export function snapshotMessage(
  checkpoint: string,
  changes: readonly Buffer[],
  progress: SnapshotMessage["progress"],
): Outgoing {
  const opening = Buffer.from(`{"type":"snapshot","checkpoint":"${checkpoint}","changes":[`);
  return whole(
    Buffer.concat([opening, ...withCommas(changes), Buffer.from(`],"progress":${JSON.stringify(progress)}}`)]),
  );
}

/** Where a message's checkpoint starts, or -1 if it has none. */
export function checkpointAt({ bytes, start }: Outgoing): number {
  const at = skipString(bytes, start + TYPE_AT);
  return holdsAt(bytes, at, CHECKPOINT_MEMBER) ? at + CHECKPOINT_MEMBER.length : -1;
}

/** Where a checkpoint that starts at `at` ends. */
export const checkpointEnd = ({ bytes }: Outgoing, at: number): number => skipString(bytes, at - 1) - 1;

/** Of a message that has one. */
export function checkpointOf(message: Outgoing): string {
  const at = checkpointAt(message);
  return message.bytes.toString("latin1", at, checkpointEnd(message, at));
}

export const isTransaction = ({ bytes, start }: Outgoing): boolean => holdsAt(bytes, start + TYPE_AT, TRANSACTION_TYPE);

/** Whether it is a part of a transaction, with more to follow. */
export const hasMore = ({ bytes, end }: Outgoing): boolean =>
  holdsAt(bytes, end - closingOf(true).length, closingOf(true));

/** A copy with one more member. It comes after the checkpoint, so that both ends of the message stay as they are. */
export function withMember(message: Outgoing, name: string, value: string): Outgoing {
  const at = checkpointEnd(message, checkpointAt(message)) + 1;
  return spliced(message, at, at, `,${JSON.stringify(name)}:${JSON.stringify(value)}`);
}

/** A copy with another checkpoint, of any length. */
export function withCheckpoint(message: Outgoing, checkpoint: string): Outgoing {
  const at = checkpointAt(message);
  return spliced(message, at, checkpointEnd(message, at), checkpoint);
}

const firstChangeAt = ({ bytes, start }: Outgoing): number =>
  bytes.indexOf(CHANGES_MEMBER, start) + CHANGES_MEMBER.length;

/** Which transaction a message is of. None of its changes is parsed. */
export const commitIn = (message: Outgoing): Pick<TransactionMessage, "gtid" | "committedAt"> =>
  JSON.parse(`${message.bytes.toString("utf8", message.start, firstChangeAt(message))}]}`);

/** The JSON of each change of a transaction's message. */
export function changesIn(message: Outgoing): Buffer[] {
  const all = message.bytes.subarray(firstChangeAt(message), message.end - closingOf(hasMore(message)).length);
  const changes: Buffer[] = [];
  for (let at = 0; at < all.length; at++) changes.push(all.subarray(at, (at = changeEnd(all, at))));
  return changes;
}

/** A copy of a transaction's message, with other changes. */
export function withChanges(message: Outgoing, changes: readonly Buffer[]): Outgoing {
  const opening = message.bytes.subarray(message.start, firstChangeAt(message));
  return whole(Buffer.concat([opening, ...withCommas(changes), closingOf(hasMore(message))]));
}

/** The notices with one of these `op`s. Few messages hold one, so a message is parsed only if its text may. */
export function noticesIn({ bytes, start, end }: Outgoing, ops: readonly Notice["op"][]): Notice[] {
  const json = bytes.subarray(start, end);
  if (!ops.some((op) => json.includes(`"${op}","schema":`))) return [];
  const { changes }: TransactionMessage = JSON.parse(json.toString());
  return changes.filter((change): change is Notice => ops.some((op) => op === change.op));
}

export const NOTICE_OPS = ["create", "alter", "truncate", "drop", "rename", "cascade"] as const;
const NOTICE_OR_KEYLESS_ROW = new RegExp(`"(?:${NOTICE_OPS.join("|")})","schema":|,"key":null,`);

/** True of every message with a notice or a row without a key, and of few others. */
export const mayHoldNoticeOrKeylessRow = ({ bytes, start, end }: Outgoing): boolean =>
  NOTICE_OR_KEYLESS_ROW.test(bytes.toString("latin1", start, end));

export const keepsRows = (notice: Notice): boolean => notice.op === "alter" && notice.rowsChanged === false;

const spliced = ({ bytes, start, end }: Outgoing, from: number, to: number, text: string): Outgoing =>
  whole(Buffer.concat([bytes.subarray(start, from), Buffer.from(text), bytes.subarray(to, end)]));
