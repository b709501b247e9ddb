import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { z } from "zod";
import type { Consumer } from "../src/consumers/consumer.ts";
import { consumerName, settingsSchema } from "../src/consumers/settings.ts";
import { consumerStatusSchema } from "../src/model/status.ts";
import type { Core } from "../src/server/core.ts";
import { deadLetterRoutes } from "./dead-letters.ts";
import { defaultFrom, fromSchema } from "./feed-query.ts";
import { REFUSALS } from "./refusals.ts";

const tags = ["Consumers"];
const admin = { clearance: "admin" } as const;
const params = z.object({ name: consumerName });

const names = z.array(z.string()).optional();
const consumerSchema = consumerStatusSchema
  .extend({
    tables: names,
    ops: names,
    columns: names,
    changed: names,
    where: z.record(z.string(), z.unknown()).optional(),
    sync: z.boolean().optional(),
    leaseMs: z.number(),
    maxAttempts: z.number().optional(),
  })
  .meta({ id: "Consumer" });
const response = { 200: consumerSchema, ...REFUSALS };

const putSchema = settingsSchema
  .extend({ from: fromSchema.optional() })
  .refine(({ sync, maxAttempts }) => !(sync && maxAttempts), {
    path: ["maxAttempts"],
    error: "cannot go with sync, since a copy can skip nothing",
  });
const ackSchema = z.strictObject({
  checkpoint: z.string({ error: "is needed: the page's, or that of the last message handled" }),
  lease: z.string({ error: "is needed: it comes with each page that has changes, and others need no ack" }),
});
const nackSchema = z.strictObject({
  lease: z.string({ error: "is needed: it comes with each page that has changes" }),
  error: z
    .string({ error: "must be text" })
    .nullish()
    .describe("What went wrong. Its first 1,000 characters are kept."),
});
const seekSchema = z.strictObject({
  from: z
    .string({ error: "is needed: now, earliest, snapshot or a checkpoint" })
    .transform((from) => fromSchema.parse(from))
    .pipe(z.string({ error: "cannot be empty" })),
});

/** Names each setting that it shows, so that a webhook's URL and secret never are. */
function describe(consumer: Consumer): z.infer<typeof consumerSchema> {
  const { tables, ops, columns, changed, where, sync, leaseMs, maxAttempts } = consumer.stored.current.settings;
  return { ...consumer.status(), tables, ops, columns, changed, where, sync, leaseMs, maxAttempts };
}

export const consumerRoutes: FastifyPluginAsyncZod<{ core: Core }> = async (app, { core }) => {
  const { consumers } = core;
  await app.register(deadLetterRoutes, { core });

  app.get(
    "/v1/consumers",
    {
      schema: {
        tags,
        summary: "Every consumer's position, lag and last error",
        response: { 200: z.object({ consumers: z.array(consumerStatusSchema) }), ...REFUSALS },
      },
    },
    async () => ({ consumers: await consumers.list() }),
  );

  app.get(
    "/v1/consumers/:name",
    { schema: { tags, summary: "One consumer, with its filter", params, response } },
    async ({ params: { name } }) => describe(await consumers.get(name)),
  );

  app.put(
    "/v1/consumers/:name",
    {
      config: admin,
      schema: {
        tags,
        summary: "Create a consumer, or change its settings",
        description: "`from` counts only for a new consumer, so repeating the request keeps the position.",
        params,
        body: putSchema,
        response,
      },
    },
    async ({ params: { name }, body: { from, ...settings } }) =>
      describe(await consumers.put(name, from ?? defaultFrom(settings), settings)),
  );

  app.delete(
    "/v1/consumers/:name",
    {
      config: admin,
      schema: { tags, summary: "Delete a consumer", params, response: { 204: z.undefined(), ...REFUSALS } },
    },
    async (request, reply) => {
      await consumers.remove(request.params.name);
      return reply.code(204).send();
    },
  );

  app.post(
    "/v1/consumers/:name/ack",
    {
      config: { consumerIn: "path" },
      schema: {
        tags,
        summary: "Acknowledge a page",
        description: "Durable before it answers, forward only, and safe to repeat.",
        params,
        body: ackSchema,
        response,
      },
    },
    async ({ params: { name }, body: { lease, checkpoint } }) => {
      const consumer = await consumers.get(name);
      await consumer.ack(lease, checkpoint);
      return describe(consumer);
    },
  );

  app.post(
    "/v1/consumers/:name/nack",
    {
      config: { consumerIn: "path" },
      schema: {
        tags,
        summary: "Give a page back",
        description: "Frees the page at once, and counts as a failed attempt. Safe to repeat.",
        params,
        body: nackSchema,
        response,
      },
    },
    async ({ params: { name }, body: { lease, error } }) => {
      const consumer = await consumers.get(name);
      await consumer.nack(lease, error ?? undefined);
      return describe(consumer);
    },
  );

  app.post(
    "/v1/consumers/:name/seek",
    {
      config: admin,
      schema: {
        tags,
        summary: "Move a consumer",
        description: "The way past a gap, or a page that cannot be handled. It ends the lease.",
        params,
        body: seekSchema,
        response,
      },
    },
    async ({ params: { name }, body: { from } }) => {
      const consumer = await consumers.get(name);
      await consumer.seek(from);
      return describe(consumer);
    },
  );
};
