import type { Message } from "../messages.ts";
import { holdsAt, skipString } from "./json-scan.ts";
import { MORE_CLOSING } from "./message-layout.ts";

/** A message on its way out: JSON that lies in `bytes` from `start` to `end`, with `type` first and `checkpoint` second. */
export interface Outgoing {
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
}

const TYPE_AT = '{"type":'.length;
const TRANSACTION_TYPE = Buffer.from('"transaction"');
const CHECKPOINT_MEMBER = Buffer.from(',"checkpoint":"');

export function outgoing(message: Message): Outgoing {
  const bytes = Buffer.from(JSON.stringify(message));
  return { bytes, start: 0, end: bytes.length };
}

/** Where a message's checkpoint starts, or -1 if it has none. */
export function checkpointAt({ bytes, start }: Outgoing): number {
  const at = skipString(bytes, start + TYPE_AT);
  return holdsAt(bytes, at, CHECKPOINT_MEMBER) ? at + CHECKPOINT_MEMBER.length : -1;
}

/** Of a message that has one. */
export function checkpointOf(message: Outgoing): string {
  const at = checkpointAt(message);
  return message.bytes.toString("latin1", at, skipString(message.bytes, at - 1) - 1);
}

export const isTransaction = ({ bytes, start }: Outgoing): boolean => holdsAt(bytes, start + TYPE_AT, TRANSACTION_TYPE);

/** Whether it is a part of a transaction, with more to follow. */
export const hasMore = ({ bytes, end }: Outgoing): boolean => holdsAt(bytes, end - MORE_CLOSING.length, MORE_CLOSING);

/** A copy with one more member. It comes after the checkpoint, so that both ends of the message stay as they are. */
export function withMember(message: Outgoing, name: string, value: string): Outgoing {
  const at = skipString(message.bytes, checkpointAt(message) - 1);
  const member = Buffer.from(`,${JSON.stringify(name)}:${JSON.stringify(value)}`);
  const bytes = Buffer.concat([
    message.bytes.subarray(message.start, at),
    member,
    message.bytes.subarray(at, message.end),
  ]);
  return { bytes, start: 0, end: bytes.length };
}
