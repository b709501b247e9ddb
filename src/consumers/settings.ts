import { z } from "zod";
import { filterSpecSchema } from "../feed/filters/filter-spec.ts";
import { integer, size } from "../model/units.ts";

const MAX_PAGE_BYTES = 64 << 20;
const [SHORTEST_SECRET, LONGEST_SECRET] = [16, 128];
const DAY_MS = 86_400_000;

export const consumerName = z.string().regex(/^[a-z\d][\w.-]{0,99}$/i, {
  error: "must be at most 100 letters, digits, dots, dashes and underscores, and start with a letter or a digit",
});

export const pageBytes = size.refine((bytes) => bytes <= MAX_PAGE_BYTES, { error: `may be at most ${MAX_PAGE_BYTES}` });

/** The key that a Standard Webhooks secret stands for. */
export const keyOf = (secret: string): Buffer => Buffer.from(secret.replace(/^whsec_/, ""), "base64");

function isSecret(secret: string): boolean {
  const key = keyOf(secret);
  const isBase64 = secret.replace(/^whsec_/, "") === key.toString("base64");
  return isBase64 && key.length >= SHORTEST_SECRET && key.length <= LONGEST_SECRET;
}

const webhookSchema = z.strictObject({
  url: z.url({ protocol: /^https?$/, error: "must be an http:// or https:// URL" }).max(4096),
  secret: z
    .string({ error: "is needed, to sign each request" })
    .trim()
    .refine(isSecret, {
      error: `must be whsec_ and then ${SHORTEST_SECRET} to ${LONGEST_SECRET} bytes in base64. Make one with: echo whsec_$(openssl rand -base64 32)`,
    })
    .describe("`whsec_` and then a key in base64. It is never shown again."),
  maxBytes: pageBytes.prefault(1_000_000).describe("The largest page, though it always has room for one message."),
  timeoutMs: integer(1, 900_000).prefault(15_000).describe("How long the endpoint has to answer."),
});

/** All that makes a consumer, but its position. */
export const settingsSchema = z.strictObject({
  ...filterSpecSchema.shape,
  leaseMs: integer(1, DAY_MS).prefault(30_000).describe("How long a pull has to acknowledge its page."),
  webhook: webhookSchema.nullish().describe("Posts the pages to an endpoint, in place of pulls."),
});

export type Settings = z.output<typeof settingsSchema>;
export type WebhookSettings = z.output<typeof webhookSchema>;
