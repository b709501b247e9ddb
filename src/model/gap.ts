import { z } from "zod";

/** What stepping over a halt loses. */
export const lossSchema = z.object({
  gtids: z.string().nullable().describe("The GTIDs that were skipped: empty if none, null if that is not known."),
  tables: z
    .array(z.object({ schema: z.string(), table: z.string() }))
    .readonly()
    .nullable()
    .describe("The captured tables that are known to have lost changes, or null if that is not known."),
  tablesComplete: z.boolean().describe("Whether it is certain that no other table has lost any."),
});

export const gapSchema = z.object({
  at: z.string().describe("When it was accepted."),
  reason: z.string().describe("The reason of the halt that was stepped over."),
  ...lossSchema.shape,
});

export type Loss = z.infer<typeof lossSchema>;
export type AcceptedGap = z.infer<typeof gapSchema>;

/** A gap as the log and the NATS stream hold it. Format 1 kept only the reason. */
export const storedGapSchema = z.union([
  gapSchema.partial({ at: true }),
  z.string().transform((reason): Loss & { reason: string; at?: string } => ({ reason, ...lossOfUnknownTables(null) })),
]);

export const lossOfUnknownTables = (gtids: string | null): Loss => ({ gtids, tables: null, tablesComplete: false });

/** Whether the loss skips no transaction, and so concerns only the subscribers of its tables. */
export const isConfined = ({ gtids, tablesComplete }: Loss): boolean => gtids === "" && tablesComplete;
