import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";

export const docsRoutes: FastifyPluginAsyncZod = async () => {};
