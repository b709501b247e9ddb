import { BASE64URL, putBase64Group } from "./bytes/base64.ts";
import { crc32OfWords } from "./bytes/crc32.ts";
import { Refusal } from "./errors.ts";

/** What a checkpoint says. Nothing in it belongs to one disk, so it holds on any gateway with the same history. */
export interface Position {
  /** The fingerprint of the GTID set, the transaction in progress included. */
  readonly count: bigint;
  readonly digest: bigint;
  /** When the last transaction first committed, in microseconds; 0 if unknown. It tells reused GTIDs apart. */
  readonly committedAt: number;
  /** The digest of the capture. */
  readonly capture: number;
  /** How many changes of the last transaction have been passed. 0 means all of them. */
  readonly change: number;
}

const VERSION = 1;
/** Big-endian. The version is the first byte, and shares a u64 with the commit time. */
const AT = { TIME: 0, COUNT: 8, DIGEST: 16, CAPTURE: 24, CHANGE: 28, CRC: 32, END: 36 } as const;
const HIGH = 2 ** 32;

export const CHECKPOINT_LENGTH = 48;

const scratch = Buffer.alloc(AT.END);
const fields = new DataView(scratch.buffer, scratch.byteOffset, AT.END);
const checksum = (): number => crc32OfWords(fields, AT.CRC);
const encoded = Buffer.alloc(CHECKPOINT_LENGTH);
const encodedView = new DataView(encoded.buffer, encoded.byteOffset, CHECKPOINT_LENGTH);

export function encodeCheckpoint(position: Position): string {
  return encoded.toString("latin1", 0, putCheckpoint(encodedView, 0, position));
}

/** Every transaction gets one, so it is written in place and never becomes a string. */
export function putCheckpoint(target: DataView, at: number, position: Position): number {
  const { count, digest, committedAt, capture, change } = position;
  fields.setUint32(AT.TIME, (VERSION << 24) | Math.floor(committedAt / HIGH));
  fields.setUint32(AT.TIME + 4, committedAt >>> 0);
  fields.setBigUint64(AT.COUNT, count);
  fields.setBigUint64(AT.DIGEST, digest);
  fields.setUint32(AT.CAPTURE, capture);
  fields.setUint32(AT.CHANGE, change);
  fields.setUint32(AT.CRC, checksum());
  for (let from = 0; from < AT.END; from += 3) {
    at = putBase64Group(target, at, (scratch[from]! << 16) | fields.getUint16(from + 1), BASE64URL);
  }
  return at;
}

export function decodeCheckpoint(text: string): Position {
  const wellFormed = text.length === CHECKPOINT_LENGTH && /^[\w-]+$/.test(text) && scratch.write(text, "base64url");
  if (!wellFormed || fields.getUint32(AT.CRC) !== checksum()) {
    throw new Refusal(
      "checkpoint_invalid",
      "That is not a checkpoint, or it has been cut short or altered. `from` takes now, earliest, snapshot, a time such as 2027-01-04T12:00:00Z, or a checkpoint exactly as a message gave it.",
    );
  }
  if (scratch[0] !== VERSION) {
    throw new Refusal("checkpoint_invalid", "The checkpoint comes from a later release of Tailrace than this one.");
  }
  return {
    committedAt: (fields.getUint32(AT.TIME) & 0xffffff) * HIGH + fields.getUint32(AT.TIME + 4),
    count: fields.getBigUint64(AT.COUNT),
    digest: fields.getBigUint64(AT.DIGEST),
    capture: fields.getUint32(AT.CAPTURE),
    change: fields.getUint32(AT.CHANGE),
  };
}

/** Whether `a` comes before `b`, if both belong to one history. */
export function isBefore(a: Position, b: Position): boolean {
  return a.count === b.count ? (a.change || Infinity) < (b.change || Infinity) : a.count < b.count;
}
