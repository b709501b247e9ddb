import { z } from "zod";
import { filterSpecSchema } from "../src/feed/filter-spec.ts";

/** A parameter that is not a list may be repeated only with the same value. */
export const single = z
  .union([z.string(), z.array(z.string())])
  .transform((given) => [...new Set([given].flat().map((text) => text.trim()))].filter(Boolean))
  .refine((values) => values.length <= 1, { error: "is given more than once" })
  .transform(([value]) => value);

export const fromSchema = single
  .transform((from = "now") => (/^(?:now|earliest|snapshot)$/i.test(from) ? from.toLowerCase() : from))
  .prefault("now")
  .describe("`now`, `earliest`, `snapshot`, or a checkpoint: everything after it.");

/** What all three transports take. */
export const feedQuerySchema = z.strictObject({
  from: fromSchema,
  ...filterSpecSchema.shape,
  token: z.string().optional().describe("For clients that cannot set `Authorization: Bearer`."),
});
