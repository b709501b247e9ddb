import { crc32 } from "node:zlib";
import { SYNC_PREFIX } from "../client/barrier.ts";
import { CHECKPOINT_LENGTH, decodeCheckpoint } from "../model/checkpoint.ts";
import { Refusal } from "../model/errors.ts";

/*
 * A checkpoint of a snapshot or of sync is sealed around a plain one:
 *
 *   a letter | version, one digit | a plain checkpoint | a body, in base64url | CRC in hex
 *
 * Anyone can read one, or make one up. So it holds nothing that its subscriber may not see, and nothing that is
 * trusted: a forged one can only skip or repeat rows that the subscriber may see anyway.
 */
export const SNAPSHOT_PREFIX = "s1";
const KNOWN_PREFIXES: readonly string[] = [SNAPSHOT_PREFIX, ...Object.values(SYNC_PREFIX)];
const CRC_LENGTH = 8;

const checksum = (text: string): string => crc32(text).toString(16).padStart(CRC_LENGTH, "0");

/** By its look alone: it may yet be mangled. */
export const isSnapshotCheckpoint = (text: string): boolean => /^s\d/.test(text);

export const isSyncCheckpoint = (text: string): boolean =>
  /^.\d/.test(text) && Object.values(SYNC_PREFIX).some((prefix) => prefix[0] === text[0]);

/** Whether rows are still to be read, or to be caught up with. */
export const isAmidRows = (text: string): boolean =>
  isSnapshotCheckpoint(text) || text.startsWith(SYNC_PREFIX.REPAIRING);

/** The plain checkpoint within one of a snapshot or of sync. Any other text comes back as it is. */
export const plainCheckpoint = (text: string): string =>
  isSnapshotCheckpoint(text) || isSyncCheckpoint(text) ? unseal(text).plain : text;

/** @param body In base64url. */
export function seal(prefix: string, plain: string, body: string): string {
  const text = prefix + plain + body;
  return text + checksum(text);
}

/** @throws Refusal */
export function unseal(checkpoint: string): { plain: string; body: Buffer } {
  const text = checkpoint.slice(0, -CRC_LENGTH);
  if (text + checksum(text) !== checkpoint) throw mangled();
  if (!KNOWN_PREFIXES.includes(text.slice(0, SNAPSHOT_PREFIX.length))) {
    throw new Refusal("checkpoint_invalid", "The checkpoint comes from a later release of Tailrace than this one.");
  }
  const bodyAt = SNAPSHOT_PREFIX.length + CHECKPOINT_LENGTH;
  const plain = text.slice(SNAPSHOT_PREFIX.length, bodyAt);
  decodeCheckpoint(plain);
  return { plain, body: Buffer.from(text.slice(bodyAt), "base64url") };
}

export const mangled = (): Refusal =>
  new Refusal("checkpoint_invalid", "That checkpoint has been cut short or altered.");
