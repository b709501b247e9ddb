import type { Message } from "../messages.ts";
import { holdsAt, skipString } from "./json-scan.ts";

/** A message on its way out: JSON that lies in `bytes` from `start` to `end`, with `type` first and `checkpoint` second. */
export interface Outgoing {
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
}

const TYPE_AT = '{"type":'.length;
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
