import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { z } from "zod";
import { plainCheckpoint } from "../src/feed/sealed-checkpoint.ts";
import { probeReadability } from "../src/log/readability.ts";
import { gtidSetAt } from "../src/log/seek.ts";
import { stateSchema } from "../src/model/messages.ts";
import { resumeChoicesSchema } from "../src/model/resume-choices.ts";
import { haltRecordSchema, statusSchema } from "../src/model/status.ts";
import type { Core } from "../src/server/core.ts";
import { REFUSALS } from "./refusals.ts";

const tags = ["State"];
const open = { clearance: "public" } as const;

const healthSchema = z.object({
  state: stateSchema,
  terminal: z.boolean(),
  reason: z.string().optional(),
  problem: statusSchema.shape.problem,
});
const okSchema = z.object({ ok: z.boolean() });
const haltSchema = z.union([
  haltRecordSchema.extend({ halted: z.literal(true), ...resumeChoicesSchema.shape }),
  z.object({ halted: z.literal(false) }),
]);
const resumeSchema = z
  .strictObject({
    acceptGap: z
      .boolean()
      .default(false)
      .describe("Step over what this halt stands for, and write the gap into the log."),
    toNow: z
      .boolean()
      .default(false)
      .describe("With `acceptGap`: step over everything up to the source's present position."),
    haltId: z
      .string()
      .optional()
      .describe("The `id` of the halt that you read. If that no longer stands: 409 `halt_changed`."),
  })
  .refine(({ acceptGap, toNow }) => acceptGap || !toNow, {
    path: ["toNow"],
    error: "skips changes, so it needs acceptGap too",
  });

export const stateRoutes: FastifyPluginAsyncZod<{ core: Core }> = async (app, { core }) => {
  app.get(
    "/health",
    {
      config: open,
      schema: {
        tags,
        summary: "200 while streaming, else 503",
        security: [],
        response: { 200: healthSchema, 503: healthSchema },
      },
    },
    (_request, reply) => {
      const { state, halted, problem } = core.supervisor;
      reply.code(state === "streaming" ? 200 : 503);
      return { state, terminal: state === "halted", reason: halted?.reason, problem };
    },
  );

  app.get(
    "/livez",
    {
      config: open,
      schema: { tags, summary: "200 while the process runs, halted or not", security: [], response: { 200: okSchema } },
    },
    () => ({ ok: true }),
  );

  const isReadable = probeReadability(core.feed.log);
  app.get(
    "/readyz",
    {
      config: open,
      schema: {
        tags,
        summary: "200 while the log can be read, halted or not",
        description: "503 before the log has begun, while it is damaged, and while its disk does not answer.",
        security: [],
        response: { 200: okSchema, 503: okSchema },
      },
    },
    async (_request, reply) => {
      const ok = core.supervisor.halted?.reason !== "log_corrupt" && (await isReadable());
      return reply.code(ok ? 200 : 503).send({ ok });
    },
  );

  app.get(
    "/halt",
    { schema: { tags, summary: "Why the feed halted, and what to do", response: { 200: haltSchema, ...REFUSALS } } },
    () => {
      const { halted } = core.supervisor;
      const choices = core.supervisor.choicesUnder(core.feed.capture);
      return halted ? { halted: true as const, ...halted, ...choices } : { halted: false as const };
    },
  );

  app.post(
    "/halt/resume",
    {
      config: { clearance: "admin" },
      schema: {
        tags,
        summary: "Clear a halt",
        description:
          "Starts a new pipeline, which checks everything again and may halt again. With no halt it does nothing, except that `acceptGap` lets a publisher go on whose log lacks the end of its stream.",
        body: resumeSchema,
        response: { 200: z.object({ resumed: z.boolean(), state: stateSchema }), ...REFUSALS },
      },
    },
    async ({ body }) => {
      const resumed = await core.resume(body);
      return { resumed, state: core.supervisor.state };
    },
  );

  app.get(
    "/v1/status",
    {
      schema: {
        tags,
        summary: "Position, lag, budgets, log and subscribers",
        response: { 200: statusSchema, ...REFUSALS },
      },
    },
    () => core.status(),
  );

  app.get(
    "/v1/checkpoints/:checkpoint",
    {
      schema: {
        tags,
        summary: "The GTID set that a checkpoint stands for",
        params: z.object({ checkpoint: z.string() }),
        response: { 200: z.object({ gtidSet: z.string() }), ...REFUSALS },
      },
    },
    async ({ params }) => ({
      gtidSet: (await gtidSetAt(core.feed.log, plainCheckpoint(params.checkpoint))).toString(),
    }),
  );
};
