import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";

export const consoleRoutes: FastifyPluginAsyncZod = async () => {};
