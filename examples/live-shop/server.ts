// A page for each tenant of the demo's shop. Start it with `npm run example`.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fastify } from "fastify";
import type { FastifyRequest } from "fastify";
import { createPool } from "mysql2/promise";
import { build } from "rolldown";
import tailrace from "tailrace/fastify";
import { withThrowawayShop } from "./throwaway-shop.ts";

/** Stands in for your own sessions. Here anyone may sign in as any tenant. */
const tenantOf = ({ headers }: FastifyRequest) => Number(/\btenant=(\d+)/.exec(headers.cookie ?? "")?.[1] ?? 1);

await withThrowawayShop(async ({ mysqlUrl, dataDir }) => {
  const app = fastify();
  const pool = createPool(mysqlUrl);
  app.addHook("onClose", () => pool.end());

  // The feed, cut down to the tenant who asks.
  await app.register(tailrace, {
    prefix: "/feed",
    mysqlUrl,
    dataDir,
    // With this set, /feed/ is the console, and `tailrace resume --url 127.0.0.1:3000/feed` can end a halt.
    adminToken: process.env.TAILRACE_ADMIN_TOKEN,
    scope: (request) => ({
      tables: ["shop.orders", "shop.customers"],
      where: { tenant: tenantOf(request) },
      snapshot: true,
    }),
  });

  // Writes go to MySQL as they always did, and know nothing of the feed.
  app.patch<{ Params: { id: string }; Body: { gift: number } }>("/orders/:id", async (request, reply) => {
    const sql = "UPDATE shop.orders SET gift = ? WHERE id = ? AND tenant = ? AND status <> 'shipped'";
    const [result] = await pool.execute(sql, [request.body.gift ? 1 : 0, request.params.id, tenantOf(request)]);
    if ("affectedRows" in result && result.affectedRows > 0) return reply.code(204).send();
    return reply.code(409).send("That order has been shipped.");
  });

  app.get<{ Params: { tenant: string } }>("/sign-in/:tenant", ({ params }, reply) =>
    reply.header("set-cookie", `tenant=${Number(params.tenant)}; Path=/; HttpOnly; SameSite=Lax`).redirect("/"),
  );
  const page = readFileSync(join(import.meta.dirname, "index.html"));
  const script = await build({ input: join(import.meta.dirname, "page.ts"), write: false });
  app.get("/", (_request, reply) => reply.type("text/html").send(page));
  app.get("/page.js", (_request, reply) => reply.type("text/javascript").send(script.output[0].code));

  await app.tailrace.ready();
  console.log(`Open ${await app.listen({ host: "127.0.0.1", port: Number(process.env.PORT ?? 3000) })}`);
  console.log(`MySQL is at ${mysqlUrl}. Ctrl-C stops it all and removes the data.`);
  return app;
});
