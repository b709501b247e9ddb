import { z } from "zod";
import { SNAPSHOT_PREFIX, mangled, seal, unseal } from "../sealed-checkpoint.ts";

/* Until a snapshot converges, its checkpoints are sealed. Their body is the filter's digest and the stage, as JSON. */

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

export const encodeSnapshotCheckpoint = ({ plain, filter, stage }: SnapshotPosition): string =>
  seal(SNAPSHOT_PREFIX, plain, Buffer.from(JSON.stringify([filter, stage])).toString("base64url"));

export function decodeSnapshotCheckpoint(checkpoint: string): SnapshotPosition {
  const { plain, body } = unseal(checkpoint);
  try {
    const [filter, stage] = bodySchema.parse(JSON.parse(body.toString()));
    return { plain, filter, stage };
  } catch {
    throw mangled();
  }
}
