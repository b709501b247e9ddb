import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { z } from "zod";
import type { Core } from "../src/server/core.ts";
import { REFUSALS } from "./refusals.ts";

export const barrierRoute: FastifyPluginAsyncZod<{ core: Core }> = async (app, { core }) => {
  app.post(
    "/v1/barrier",
    {
      config: { clearance: "feed" },
      schema: {
        tags: ["Feed"],
        summary: "Wait for the log to have every write so far",
        description: "Answers once the log has all that the source had committed when it was asked. 503 while halted.",
        response: { 200: z.object({ checkpoint: z.string() }), ...REFUSALS },
      },
    },
    async ({ grant }) => ({ checkpoint: await core.feed.barrier(grant) }),
  );
};
