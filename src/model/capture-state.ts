import { z } from "zod";
import { followedPatternSchema } from "./excluded-columns.ts";

const exclusionStateSchema = z.object({
  followed: z.array(followedPatternSchema).readonly(),
  /** Columns that are named exactly and, by the binary log's word, are not there. Their table may have `moved`. */
  absent: z.array(z.object({ column: z.string(), origin: z.string(), why: z.enum(["dropped", "renamed", "moved"]) })),
  /** The configured patterns that have been checked against the source, with no gap since. */
  confirmed: z.array(z.string()).readonly(),
});

export type ExclusionState = z.infer<typeof exclusionStateSchema>;

/** What had become of the excluded columns by a checkpoint. */
export const knownExclusionsSchema = exclusionStateSchema.extend({ checkpoint: z.string() });

export type KnownExclusions = z.infer<typeof knownExclusionsSchema>;

/** What capture must remember in order to go on from a position. The log holds it, so the two cannot disagree. */
export const captureStateSchema = z.object({
  /** For each XA transaction that is still prepared, the count of GTIDs at its prepare. It says which files in `xa/` apply. */
  prepared: z.array(z.string()),
  /** The temporary tables of sessions in statement format, and when each was made, in seconds. */
  temporaryTables: z.array(z.tuple([z.string(), z.number()])),
  /** The tables of writes that were logged as text and passed, by a catalogue read at `until` transactions. */
  passedWrites: z
    .object({ until: z.string(), targets: z.array(z.string()), viewsMayWrite: z.boolean().optional() })
    .optional(),
  /** What has become of the excluded columns. Absent if there are none. */
  exclusions: exclusionStateSchema.optional(),
});

export type CaptureState = z.infer<typeof captureStateSchema>;

/** Within skipped transactions, anything may have been settled, dropped or renamed. */
export const stateAfterSkip = ({ exclusions }: Partial<CaptureState> = {}): CaptureState => ({
  prepared: [],
  temporaryTables: [],
  exclusions: exclusions && { ...exclusions, confirmed: [] },
});
