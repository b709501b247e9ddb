import { z } from "zod";
import { lossSchema } from "./gap.ts";

/** How a halt can be ended. */
export const resumeChoicesSchema = z.object({
  choices: z
    .array(z.enum(["retry", "acceptGap", "toNow"]))
    .describe(
      "The ways of resuming that can work, the one that loses least first. `retry` is a plain resume, once the cause is mended. It is absent where the gateway would meet the same transaction with the same settings.",
    ),
  skips: lossSchema.optional().describe("What `acceptGap` would step over, where that is known."),
});

export type ResumeChoices = z.infer<typeof resumeChoicesSchema>;
export type ResumeChoice = ResumeChoices["choices"][number];
