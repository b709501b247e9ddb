import { crc32 } from "node:zlib";
import { z } from "zod";
import { SYNC_PREFIX } from "../../client/barrier.ts";
import { CHECKPOINT_LENGTH, decodeCheckpoint } from "../../model/checkpoint.ts";
import { Refusal } from "../../model/errors.ts";

/*
 * A checkpoint of a snapshot that has yet to converge:
 *
 *   "s" | version, one digit | a plain checkpoint | the filter's digest and the stage, as JSON in base64url | CRC in hex
 *
 * Anyone can read one, or make one up. So it holds nothing that its subscriber may not see, and nothing that is
 * trusted: a forged one can only skip or repeat rows that the subscriber may see anyway.
 */
const PREFIX = "s1";
const KNOWN_PREFIXES: readonly string[] = [PREFIX, ...Object.values(SYNC_PREFIX)];
const CRC_LENGTH = 8;

/** In a table, just past the row with this key; without one, past the whole table. */
const placeSchema = z.object({
  schema: z.string(),
  table: z.string(),
  after: z
    .object({
      /** The digest of the walk. */
      shape: z.int(),
      /** The index whose order the walk follows, if not the key's. */
      index: z.string().optional(),
      /** The values that order the rows, as the server gave them, in base64. */
      key: z.array(z.base64().nullable()),
    })
    .optional(),
});

export const rowsStageSchema = z.object({
  /** Absent before the first row. */
  place: placeSchema.optional(),
  /** Stands for a later place, reached over rows that the filter left out, which only this process can look up. */
  bookmark: z.string().optional(),
  rows: z.int().nonnegative(),
  estimate: z.int().nonnegative(),
});

export const targetSchema = z.string().regex(/^\d{1,20}$/);

/** Every row is sent. They agree with the log once that has `target` transactions. */
const replayStageSchema = z.object({ target: targetSchema });

const bodySchema = z.tuple([z.int(), z.union([replayStageSchema, rowsStageSchema])]);

export type ScanPlace = z.infer<typeof placeSchema>;
export type RowsStage = z.infer<typeof rowsStageSchema>;
type Stage = RowsStage | z.infer<typeof replayStageSchema>;

export const NO_ROWS_YET: RowsStage = { rows: 0, estimate: 0 };

export interface SnapshotPosition {
  /** Where the log is to be replayed from. */
  readonly plain: string;
  readonly filter: number;
  readonly stage: Stage;
}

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
  if (!KNOWN_PREFIXES.includes(text.slice(0, PREFIX.length))) {
    throw new Refusal("checkpoint_invalid", "The checkpoint comes from a later release of Tailrace than this one.");
  }
  const bodyAt = PREFIX.length + CHECKPOINT_LENGTH;
  const plain = text.slice(PREFIX.length, bodyAt);
  decodeCheckpoint(plain);
  return { plain, body: Buffer.from(text.slice(bodyAt), "base64url") };
}

export const encodeSnapshotCheckpoint = ({ plain, filter, stage }: SnapshotPosition): string =>
  seal(PREFIX, plain, Buffer.from(JSON.stringify([filter, stage])).toString("base64url"));

export function decodeSnapshotCheckpoint(checkpoint: string): SnapshotPosition {
  const { plain, body } = unseal(checkpoint);
  try {
    const [filter, stage] = bodySchema.parse(JSON.parse(body.toString()));
    return { plain, filter, stage };
  } catch {
    throw mangled();
  }
}

export const mangled = (): Refusal =>
  new Refusal("checkpoint_invalid", "That checkpoint has been cut short or altered.");
