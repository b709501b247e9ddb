import { z } from "zod";
import { integer } from "../model/units.ts";
import { pageBytes } from "./page.ts";

const [SHORTEST_SECRET, LONGEST_SECRET] = [16, 128];
const MAX_HEADER_BYTES = 16 << 10;
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_VALUE = /^[\t -~]*$/;
/** These carry the signature, or say how the body is sent. */
const OWN_HEADERS =
  /^(?:webhook-(?:id|timestamp|signature)|content-(?:length|encoding)|transfer-encoding|connection|upgrade|expect|trailer)$/i;

/** The key that a Standard Webhooks secret stands for. */
export const keyOf = (secret: string): Buffer => Buffer.from(secret.replace(/^whsec_/, ""), "base64");

function isSecret(secret: string): boolean {
  const key = keyOf(secret);
  const isBase64 = secret.replace(/^whsec_/, "") === key.toString("base64");
  return isBase64 && key.length >= SHORTEST_SECRET && key.length <= LONGEST_SECRET;
}

/** A header may hold a secret, even in a mistyped name, so no message quotes more than a well-formed name. */
function findHeaderProblem(headers: Record<string, string>): string | undefined {
  const names = Object.keys(headers);
  if (!names.every((name) => HEADER_NAME.test(name))) return "a name may have no space, colon or other separator";
  const own = names.find((name) => OWN_HEADERS.test(name));
  if (own !== undefined) return `${own} is the gateway's to set`;
  const unprintable = names.find((name) => !HEADER_VALUE.test(headers[name]!));
  if (unprintable !== undefined) return `the value of ${unprintable} must be printable ASCII, on one line`;
  if (new Set(names.map((name) => name.toLowerCase())).size < names.length) return "names a header twice";
  return JSON.stringify(headers).length > MAX_HEADER_BYTES ? `may have at most ${MAX_HEADER_BYTES} bytes` : undefined;
}

const headersSchema = z
  .record(z.string(), z.string({ error: "must be text" }).trim(), {
    error: 'must be an object, such as {"Authorization":"Bearer abc"}',
  })
  .superRefine((headers, context) => {
    const problem = findHeaderProblem(headers);
    if (problem !== undefined) context.addIssue(problem);
  });

export const webhookSchema = z.strictObject({
  url: z.url({ protocol: /^https?$/, error: "must be an http:// or https:// URL" }).max(4096),
  secret: z
    .string({ error: "is needed, to sign each request" })
    .trim()
    .refine(isSecret, {
      error: `must be whsec_ and then ${SHORTEST_SECRET} to ${LONGEST_SECRET} bytes in base64. Make one with: echo whsec_$(openssl rand -base64 32)`,
    })
    .describe("`whsec_` and then a key in base64. It is never shown again."),
  headers: headersSchema.optional().describe("Sent with each post, and never shown again."),
  maxBytes: pageBytes.prefault(1_000_000).describe("The largest page, though it always has room for one message."),
  timeoutMs: integer(1, 900_000).prefault(15_000).describe("How long the endpoint has to answer."),
});

export type WebhookSettings = z.output<typeof webhookSchema>;
