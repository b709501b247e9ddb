import { once } from "node:events";
import supertest from "supertest";
import { expect, test } from "vitest";
import { WebSocket } from "ws";
import { parseConfig } from "../../../src/server/config/config.ts";
import { useStage } from "./stage.ts";

const APP = "https://app.example.com";
const stage = useStage({ "allow-origin": `${APP}/, http://localhost:5173` });
const http = ({ url } = stage.gateway) => supertest(url);

/** The type of the first message, or why the upgrade failed. */
async function upgrade(headers, path = "/v1/ws") {
  const socket = new WebSocket(stage.gateway.url + path, { headers });
  const outcome = await once(socket, "message").then(
    ([data]) => JSON.parse(data).type,
    ({ message }) => message,
  );
  socket.terminate();
  return outcome;
}

test("with no credential the gateway will not listen beyond loopback, unless told to", () => {
  expect(parseConfig({}).host).toBe("127.0.0.1");
  expect(() => parseConfig({ host: "0.0.0.0" })).toThrow(/--allow-anonymous/);
  for (const setting of [{ token: "t" }, { jwtSecret: "s" }, { allowAnonymous: true }]) {
    expect(parseConfig({ host: "0.0.0.0", ...setting }).host).toBe("0.0.0.0");
  }
  expect(() => parseConfig({ jwksUrl: "http://127.0.0.1/keys" })).toThrow(/--jwt-issuer and --jwt-audience/);
});

test.each([
  { host: "example.com" },
  { host: "localhost.example.com" },
  { host: "127.0.0.1.example.com:8787", origin: "http://127.0.0.1.example.com:8787" },
  { origin: "https://example.com" },
  { origin: `${APP}.example.net` },
  { origin: "http://app.example.com" },
  { origin: "http://127.0.0.1:1" },
  { origin: "null" },
])("%j is refused on every route", async (headers) => {
  for (const path of ["/v1/changes", "/v1/sse", "/v1/status", "/health", "/"]) {
    const response = await http().get(path).set(headers).expect(403);
    expect(response.body.code).toBe("forbidden");
    expect(response.headers).not.toHaveProperty("access-control-allow-origin");
  }
  await http().post("/halt/resume").set(headers).expect(403);
  expect(await upgrade(headers)).toContain("403");
});

test("a loopback Host and the gateway's own origin are let in", async () => {
  for (const host of ["localhost:8787", "LOCALHOST", "[::1]:8787", "127.0.0.1"]) {
    await http()
      .get("/v1/changes")
      .set({ host, origin: `http://${host}` })
      .expect(200);
  }
  expect(await upgrade({ origin: stage.gateway.url })).toBe("checkpoint");
});

test("an allowed origin may read pages, streams and refusals", async () => {
  for (const path of ["/v1/changes", "/v1/sse", "/v1/sse?from=nonsense", "/nowhere"]) {
    const { headers, body } = await fetch(stage.gateway.url + path, { headers: { origin: APP } });
    await body.cancel();
    expect([path, headers.get("access-control-allow-origin"), headers.get("vary")]).toEqual([path, APP, "Origin"]);
  }
  expect(await upgrade({ origin: "http://localhost:5173" })).toBe("checkpoint");
});

test("with a credential any Host will do, a preflight needs no token, and a token excuses no origin", async () => {
  const guarded = await stage.another({ token: "reader", "allow-origin": APP });
  await http(guarded).get("/v1/changes?token=reader").set("host", "feed.example.com").expect(200);
  await http(guarded).get("/v1/changes?token=reader").set("origin", "https://example.com").expect(403);
  await http(guarded).get("/v1/sse").set("origin", APP).expect(401).expect("access-control-allow-origin", APP);
  await http(guarded)
    .options("/v1/sse")
    .set({
      origin: APP,
      "access-control-request-method": "GET",
      "access-control-request-headers": "authorization,last-event-id",
    })
    .expect(204)
    .expect("access-control-allow-headers", "authorization,last-event-id");
  await http(guarded).post("/halt/resume").auth("reader", { type: "bearer" }).expect(403);
});

test("a client of the wrong kind is told so", async () => {
  await http()
    .get("/v1/ws")
    .expect(400, /needs a WebSocket client/);
  expect(await upgrade({}, "/v1/sse")).toContain("400");
});
