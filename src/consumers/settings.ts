import { z } from "zod";
import { filterSpecSchema } from "../feed/filters/filter-spec.ts";
import { integer } from "../model/units.ts";
import { webhookSchema } from "./webhook-settings.ts";

const DAY_MS = 86_400_000;
export const DEFAULT_LEASE_MS = 30_000;

export const consumerName = z.string().regex(/^[a-z\d][\w.-]{0,99}$/i, {
  error: "must be at most 100 letters, digits, dots, dashes and underscores, and start with a letter or a digit",
});

/** All that makes a consumer, but its position. */
export const settingsSchema = z.strictObject({
  ...filterSpecSchema.shape,
  leaseMs: integer(1, DAY_MS).prefault(DEFAULT_LEASE_MS).describe("How long a pull has to acknowledge its page."),
  maxAttempts: integer(1, 1000)
    .nullish()
    .transform((given) => given ?? undefined)
    .optional()
    .describe("Sets a transaction aside once it has failed this often. By default nothing is ever skipped."),
  webhook: webhookSchema.nullish().describe("Posts the pages to an endpoint, in place of pulls."),
});

export type Settings = z.output<typeof settingsSchema>;
