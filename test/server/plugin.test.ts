import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import cors from "@fastify/cors";
import swagger from "@fastify/swagger";
import websocket from "@fastify/websocket";
import { fastify } from "fastify";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import tailrace from "../../dist/src/fastify.js";
import { openPage } from "../client/browser.ts";
import { sharedShop, write } from "../support/rig.ts";
import { TRANSPORTS, subscribe } from "../support/subscriber.ts";

const mysql = sharedShop();
const adminToken = "a-token-that-is-long-enough-to-be-taken";

/** An app with the plugin under /api/feed, and with whatever `before` and `after` add to it. */
async function hostApp(options = {}, before?, after?) {
  const dataDir = mkdtempSync(join(tmpdir(), "tailrace-data-"));
  const log: string[] = [];
  const serializers = { req: ({ url, query, headers }) => ({ url, query, headers }) };
  const app: any = fastify({
    logger: { level: "trace", serializers, stream: { write: (line) => void log.push(line) } },
  });
  onTestFinished(async () => {
    await app.close();
    rmSync(dataDir, { recursive: true, force: true });
  });
  await before?.(app);
  await app.register(tailrace, { prefix: "/api/feed", mysqlUrl: mysql.url, dataDir, ...options });
  await after?.(app);
  const origin = await app.listen({ host: "127.0.0.1", port: 0 });
  await app.tailrace.ready();
  return { app, origin, url: `${origin}/api/feed`, log };
}

async function addEcho(app) {
  await app.register(websocket);
  app.get("/echo", { websocket: true }, (socket) => socket.on("message", (data) => socket.send(String(data))));
}

function addPlainEcho(app) {
  new WebSocketServer({ server: app.server, path: "/echo" }).on("connection", (peer) =>
    peer.on("message", (data: Buffer) => peer.send(String(data))),
  );
}

test.for([
  ["no WebSockets of its own", undefined, undefined],
  ["@fastify/websocket before the plugin", addEcho, undefined],
  ["@fastify/websocket after the plugin", undefined, addEcho],
  ["a WebSocket server that takes every upgrade", addPlainEcho, undefined],
] as const)("in an app with %s, every transport streams and no token is logged", async ([, before, after]) => {
  const { app, origin, url, log } = await hostApp({ adminToken }, before, after);
  const from = app.tailrace.status().checkpoint;
  const subscribers = TRANSPORTS.map((transport) => subscribe(transport, { url }, { from, token: adminToken }));
  const ids = await write(mysql, 2);
  for (const one of subscribers) await expect.poll(() => one.changes.map(({ key }) => key.id)).toEqual(ids);
  expect((await fetch(`${url}/nothing?token=${adminToken}`, { headers: { authorization: adminToken } })).status).toBe(
    404,
  );
  expect(await subscribe("ws", { url }, { token: "wrong" }).ends()).toBe(4401);

  if (before ?? after) {
    const echo = new WebSocket(`${origin}/echo`).on("open", () => echo.send("hello"));
    expect(String((await once(echo, "message"))[0])).toBe("hello");
    echo.terminate();
  } else expect(app.server.listenerCount("upgrade")).toBe(0);
  subscribers[2].close();
  await app.close();
  expect(await subscribers[0].ends()).toBe(1012);
  expect(log.join("")).toContain('"url":"/api/feed/v1/sse"');
  expect(log.join("")).not.toContain(adminToken);
});

test("the app keeps its CORS, reference, parsers and handlers, and the gateway keeps its own", async () => {
  const { app, origin, url } = await hostApp({ adminToken }, async (host) => {
    await host.register(cors, { origin: "https://app.example.com" });
    await host.register(swagger, { openapi: {} });
    host.addContentTypeParser("text/csv", { parseAs: "string" }, (_request, body, done) => done(null, body.split(",")));
    host.setErrorHandler((error, _request, reply) => reply.code(418).send({ own: error.message }));
    host.addHook("preHandler", async ({ headers }) => headers["x-banned"] && Promise.reject(new Error("banned")));
    host.post("/csv", { schema: { body: { type: "array" } } }, ({ body }) => body);
  });
  const headers = { authorization: `Bearer ${adminToken}`, origin: "https://app.example.com" };
  const put = (body, more = {}) =>
    fetch(`${url}/v1/consumers/a`, { method: "PUT", headers: { ...headers, ...more }, body });

  const created = await put('{"tables":"shop.orders"}');
  expect(await created.json()).toMatchObject({ name: "a", tables: ["shop.orders"] });
  expect(created.headers.get("access-control-allow-origin")).toBe(headers.origin);
  expect(await (await put("{")).json()).toMatchObject({ code: "invalid_request" });
  expect(await (await put(" ".repeat(300_000))).json()).toMatchObject({ code: "request_too_large" });
  expect((await put("{}", { origin: "https://other.example.com" })).status).toBe(403);
  expect(await (await put("{}", { "x-banned": "1" })).json()).toEqual({ own: "banned" });

  const csv = await fetch(`${origin}/csv`, { method: "POST", headers: { "content-type": "text/csv" }, body: "a,b" });
  expect([await csv.json(), csv.headers.get("cache-control")]).toEqual([["a", "b"], null]);
  expect(await (await fetch(`${origin}/nothing`)).json()).toMatchObject({ error: "Not Found" });
  expect(Object.keys(app.swagger().paths)).toEqual(["/csv"]);
  expect(await (await fetch(`${url}/docs/json`)).json()).toMatchObject({ servers: [{ url: "/api/feed" }] });
  expect((await app.inject({ url: "/api/feed/v1/changes", headers })).json()).toMatchObject({ messages: [] });
});

test("a subscriber sees the scope that the app gives it, and with none, nothing", async () => {
  const scopes = {
    ann: { tables: ["shop.orders"], where: { note: "ann" } },
    lost: { tables: ["shop.orders"], where: { note: undefined } },
    misspelt: { tables: ["shop.orders"], wehre: { note: "ann" } },
    operator: { tables: ["shop.orders"], where: { note: { $ne: "" } } },
  };
  const { app, url } = await hostApp({ scope: async ({ user }) => scopes[user] }, (host) =>
    host.decorateRequest("user").addHook("preHandler", async (request) => void (request.user = request.headers.cookie)),
  );
  const from = app.tailrace.status().checkpoint;
  await write(mysql, 1, "bob");
  const [id] = await write(mysql, 2, "ann");
  const ask = (path, cookie = "") => fetch(url + path, { headers: { cookie } });
  await expect.poll(async () => (await (await ask(`/v1/changes?from=${from}`, "ann")).json()).messages.length).toBe(2);

  const full = await ask(`/v1/changes?from=${from}&limit=1`, "ann");
  expect(await full.json()).toMatchObject({ messages: [{ changes: [{ key: { id } }] }] });
  expect(full.headers.get("cache-control")).toBe("no-store");
  for (const user of ["", "lost", "misspelt", "operator"]) expect((await ask("/v1/changes", user)).status).toBe(401);
  for (const path of ["/v1/status", "/v1/consumers", "/v1/changes?consumer=a"]) {
    expect((await ask(path, "ann")).status).toBe(401);
  }
  expect((await ask("/v1/changes?from=snapshot", "ann")).status).toBe(403);
});

test("with no token and no scope it answers this machine alone, and its pages work under the prefix", async () => {
  const { app, url } = await hostApp({}, (host) => host.register(cors));
  expect((await fetch(`${url}/v1/changes`, { headers: { origin: "https://other.example.com" } })).status).toBe(403);
  expect((await app.inject({ url: "/api/feed/v1/changes", remoteAddress: "192.0.2.1" })).statusCode).toBe(403);
  const page = await openPage(url);
  await page.getByText("Streaming").first().waitFor();
  await page.getByText("API reference").click();
  await page.getByText("One page of the feed").waitFor();
  expect(page.url()).toBe(`${url}/docs`);
});

test("it refuses a missing prefix, and a setting of the server", async () => {
  await expect(fastify().register(tailrace, { mysqlUrl: mysql.url }).ready()).rejects.toThrow("needs a prefix");
  await expect(fastify().register(tailrace, { prefix: "/a", port: 1 }).ready()).rejects.toThrow("setting of your app");
});
