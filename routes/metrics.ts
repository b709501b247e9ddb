import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import type { Core } from "../src/core.ts";

export const metricsRoute: FastifyPluginAsyncZod<{ core: Core }> = async () => {};
