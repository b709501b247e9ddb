import { readFile } from "node:fs/promises";
import { extname, join } from "node:path";
import type { FastifyReply } from "fastify";
import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { z } from "zod";
import { Refusal } from "../src/model/errors.ts";
import { PACKAGE_ROOT } from "../src/model/package.ts";

/** Nothing comes from elsewhere, and no text can become markup or script. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join("; ");

const ASSET =
  /^(?:console\/[a-z-]+\.(?:js|css|svg)|model\/(?:halts|quantities|table-name|table-patterns|name-case)\.js)$/;
const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};

async function sendFile(reply: FastifyReply, path: string): Promise<FastifyReply> {
  const extension = extname(path);
  const body = await readFile(join(PACKAGE_ROOT, extension === ".js" ? "dist/src" : "src", path)).catch(() => {
    throw new Refusal("not_found");
  });
  return reply.header("content-security-policy", POLICY).type(`${TYPES[extension]}; charset=utf-8`).send(body);
}

export const consoleRoutes: FastifyPluginAsyncZod = async (app) => {
  const config = { clearance: "public" } as const;
  app.get("/", { config, schema: { hide: true } }, (_request, reply) => sendFile(reply, "console/index.html"));
  app.get(
    "/assets/*",
    { config, schema: { hide: true, params: z.object({ "*": z.string() }) } },
    ({ params }, reply) => {
      if (!ASSET.test(params["*"])) throw new Refusal("not_found");
      return sendFile(reply, params["*"]);
    },
  );
};
