import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { z } from "zod";
import type { Core } from "../src/server/core.ts";
import { REFUSALS } from "./refusals.ts";

export const metricsRoute: FastifyPluginAsyncZod<{ core: Core }> = async (app, { core }) => {
  const halts = new Map<string, number>();
  core.supervisor.on("halt", ({ reason }) => halts.set(reason, (halts.get(reason) ?? 0) + 1));

  app.get(
    "/metrics",
    {
      schema: {
        tags: ["State"],
        summary: "Metrics for Prometheus",
        response: {
          200: { description: "The text exposition format.", content: { "text/plain": { schema: z.string() } } },
          ...REFUSALS,
        },
      },
    },
    async (_request, reply) => {
      // Loaded by the first scrape, so that starting does not wait for it.
      const { expose } = await import("../src/server/metrics/exposition.ts");
      reply.type("text/plain; version=0.0.4; charset=utf-8");
      return expose({ ...core.status(), halts });
    },
  );
};
