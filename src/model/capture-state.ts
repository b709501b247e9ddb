import { z } from "zod";

/** What capture must remember in order to go on from a position. The log holds it, so the two cannot disagree. */
export const captureStateSchema = z.object({
  /** For each XA transaction that is still prepared, the count of GTIDs at its prepare. It says which files in `xa/` apply. */
  prepared: z.array(z.string()),
  /** The temporary tables of sessions in statement format, and when each was made, in seconds. */
  temporaryTables: z.array(z.tuple([z.string(), z.number()])),
});

export type CaptureState = z.infer<typeof captureStateSchema>;

/** Within skipped transactions, anything may have been settled or dropped. */
export const STATE_AFTER_SKIP: CaptureState = { prepared: [], temporaryTables: [] };
