import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { z } from "zod";
import { tableSchema } from "../src/model/table-shape.ts";
import type { Core } from "../src/server/core.ts";
import { REFUSALS } from "./refusals.ts";
import { sendFromShare, waitForShare } from "./unread-answers.ts";

const answerSchema = z.object({ tables: z.array(tableSchema) });

export const tablesRoute: FastifyPluginAsyncZod<{ core: Core }> = async (app, { core }) => {
  app.get(
    "/v1/tables",
    {
      config: { clearance: "feed" },
      schema: {
        tags: ["Feed"],
        summary: "The captured tables, with their keys and columns",
        description: "As they are at the end of the log, and within the token's scope.",
        response: { 200: answerSchema, ...REFUSALS },
      },
    },
    async ({ grant }, reply) => {
      await waitForShare(core.feed.shares, reply);
      const answer = answerSchema.parse({ tables: await core.feed.tables(grant) });
      sendFromShare(core.feed.shares, reply, [Buffer.from(JSON.stringify(answer))]);
    },
  );
};
