import { randomBytes } from "node:crypto";
import { z } from "zod";
import { DEFAULT_LEASE_MS, settingsSchema } from "../consumers/settings.ts";
import { ConfigError } from "../model/errors.ts";
import { duration, integer, size, toggle } from "../model/units.ts";
import { flagOf } from "../server/config/schema.ts";
import { remoteSchema, tailOptions } from "./options.ts";
import { whereOf } from "./where-flags.ts";

const { tables, ops, columns, where, changed, sync } = tailOptions.shape;

/** The flags that `create` and `update` turn into a consumer's settings. The gateway judges their values. */
const settingFlags = z.object({
  tables,
  ops,
  columns,
  where,
  changed,
  sync,
  lease: duration.optional().describe("How long a pull has to acknowledge its page. 30s by default."),
  maxAttempts: integer(1).optional().describe("Sets a transaction aside once it has failed this often."),
  webhook: z.string().optional().describe("A URL to post the pages to."),
  webhookSecret: z.string().optional().describe("Signs the posts. If left out, `create` makes one and prints it."),
  webhookHeader: z.array(z.string()).default([]).describe("Sent with each post, as 'Name: value'. May be repeated."),
  webhookMaxBytes: size.optional().describe("The largest page to post. 1MB by default."),
  webhookTimeout: duration.optional().describe("How long the endpoint has to answer. 15s by default."),
});

export const consumerOptions = remoteSchema.extend({
  from: z.string().optional().describe("For create and seek: now, earliest, snapshot, a checkpoint or a time."),
  ...settingFlags.shape,
  replace: toggle.default(false).describe("Lets update drop the settings that are not given again."),
  json: toggle.default(false).describe("Print what the gateway answers."),
});

export type ConsumerOptions = z.output<typeof consumerOptions>;

export const SETTING_KEYS = settingFlags.keyof().options;

export const newSecret = (): string => `whsec_${randomBytes(32).toString("base64")}`;

/** The body of a PUT. */
export function settingsOf(options: ConsumerOptions): object {
  const { from, lease, maxAttempts, webhook: url, webhookSecret: secret, webhookHeader } = options;
  const { webhookMaxBytes: maxBytes, webhookTimeout: timeoutMs } = options;
  if (url === undefined && (secret ?? maxBytes ?? timeoutMs ?? webhookHeader[0]) !== undefined) {
    throw new ConfigError("invalid_config", "The --webhook-* flags need --webhook, which names the URL.");
  }
  const lists = (["tables", "ops", "columns", "changed"] as const).filter((key) => options[key].length > 0);
  const headers = webhookHeader.length > 0 ? Object.fromEntries(webhookHeader.map(parseHeader)) : undefined;
  return {
    from,
    ...Object.fromEntries(lists.map((key) => [key, options[key]])),
    where: whereOf(options.where, "where"),
    sync: options.sync || undefined,
    leaseMs: lease,
    maxAttempts,
    webhook: url === undefined ? undefined : { url, secret, headers, maxBytes, timeoutMs },
  };
}

/** The flags for the settings that a consumer has, and that a PUT with these options would take away. */
export function droppedFlags(present: Record<string, unknown>, options: ConsumerOptions): string[] {
  const given: Record<string, unknown> = { ...settingsOf(options) };
  const isSet = (key: string): boolean =>
    key === "leaseMs" ? present[key] !== DEFAULT_LEASE_MS : Boolean(present[key]);
  return Object.keys(present)
    .filter((key) => key in settingsSchema.shape && isSet(key) && given[key] === undefined)
    .map((key) => flagOf(key === "leaseMs" ? "lease" : key));
}

function parseHeader(text: string): [string, string] {
  const colon = text.indexOf(":");
  if (colon < 1) throw new ConfigError("invalid_config", "--webhook-header: must be written as 'Name: value'.");
  return [text.slice(0, colon).trim(), text.slice(colon + 1)];
}
