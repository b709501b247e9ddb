import { z } from "zod";
import { consumerName } from "../consumers/settings.ts";
import { filterSpecSchema, listOf } from "../feed/filters/filter-spec.ts";
import { duration, toggle } from "../model/units.ts";
import { configSchema } from "../server/config/schema.ts";
import { baseUrl, withScheme } from "./gateway-address.ts";

const settings = configSchema.shape;
const filter = filterSpecSchema.shape;

/** A flag that may be repeated, as it was typed. */
const texts = z.array(z.string()).default([]);

/** `localhost:8787` will do. */
const gatewayUrl = z
  .string()
  .trim()
  .transform((text) => text.replace(/^ws(?=s?:\/\/)/i, "http"))
  .refine((text) => /^https?:$/.test(URL.parse(withScheme(text, "http"))?.protocol ?? ""), {
    error: "must be a URL, such as http://127.0.0.1:8787",
  })
  .optional();

/** How a command finds a running gateway. Where the gateway's own environment is set, none of it has to be given. */
export const remoteSchema = z.strictObject({
  url: gatewayUrl.describe("The gateway. By default --port on this machine."),
  port: settings.port.describe("The gateway's port, in place of --url."),
  tlsCert: settings.tlsCert.describe("A PEM file to trust: the gateway's certificate, or its authority's."),
  token: settings.token.describe("A token that the gateway accepts."),
  adminToken: settings.adminToken.describe("The admin token."),
});

export const statusOptions = remoteSchema.extend({
  json: toggle.default(false).describe("Print what /v1/status answers, and the halt if there is one."),
});

export const resumeOptions = remoteSchema.extend({
  acceptGap: toggle.default(false).describe("Step over what cannot be had. Subscribers are told of the gap."),
  toNow: toggle.default(false).describe("With --accept-gap: skip everything up to the source's present position."),
  haltId: z.string().optional().describe("Resume only this halt. By default, the one that stands now."),
  wait: duration.prefault("30s").describe("How long to watch for the outcome."),
});

export const tailOptions = remoteSchema.extend({
  from: z.string().optional().describe("now (the default), earliest, snapshot, a time, or a checkpoint."),
  tables: texts.describe("Table patterns, such as shop.orders,shop.item_*. With ! in front, one leaves tables out."),
  ops: texts.describe("Row operations to keep: insert,update,delete"),
  columns: texts.describe("Columns to keep. Key columns always stay."),
  changed: texts.describe("Of updates, only those that changed one of these columns."),
  where: texts.describe('Rows to keep, as JSON: {"tenant":7,"total":{"$gte":100}}'),
  sync: toggle
    .default(false)
    .describe("What a copy needs: every row, then changes, and a table again when it is stale."),
  consumer: z
    .string()
    .optional()
    .describe("In place of the seven above: what a named consumer has yet to take. It is not moved."),
  checkpointFile: z.string().optional().describe("Keeps the position of the output. Once it exists, it beats --from."),
  format: z
    .enum(["text", "json"], { error: "must be text or json" })
    .optional()
    .describe("text or json. By default text on a terminal, and json in a pipe."),
  untilUpToDate: toggle.default(false).describe("Exit once everything so far has been printed."),
});

export const tokenOptions = z.strictObject({
  jwtSecret: settings.jwtSecret.describe("The gateway's secret. Of several, the first signs."),
  tables: filter.tables.unwrap().default([]).describe("The tables that it opens, as patterns."),
  consumer: listOf(consumerName, 1000).default([]).describe("The named consumers that it may pull, ack and nack."),
  columns: filter.columns.unwrap().default([]).describe("The columns that it shows. By default all."),
  where: texts.describe('The rows that it shows, as JSON: {"tenant":7}. By default all.'),
  filter: texts.describe('More conditions on those rows, which may have operators: {"state":{"$ne":"draft"}}'),
  snapshot: toggle.default(false).describe("Let it take snapshots."),
  expiresIn: duration.prefault("1h").describe("How long it is valid."),
  jwtIssuer: settings.jwtIssuer.describe("Its `iss`, if the gateway asks for one."),
  jwtAudience: settings.jwtAudience.describe("Its `aud`, if the gateway asks for one."),
  url: gatewayUrl
    .transform((url) => url && baseUrl(url, "http"))
    .optional()
    .describe("A gateway. Prints a curl line for it on standard error."),
});

export const demoOptions = configSchema.pick({
  host: true,
  port: true,
  token: true,
  adminToken: true,
  jwtSecret: true,
  allowOrigin: true,
  allowAnonymous: true,
});
