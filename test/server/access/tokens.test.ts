import { once } from "node:events";
import { UnsecuredJWT } from "jose";
import supertest from "supertest";
import { describe, expect, test } from "vitest";
import { WebSocket } from "ws";
import { TRANSPORTS } from "../../support/subscriber.ts";
import { SECRET, endingOf, follow, inSeconds, mint, useStage } from "./stage.ts";

const [READER, NEXT_READER, ADMIN] = ["reader-token", "+next/reader+token=", "admin-token"];
const NEXT_SECRET = "the-next-signing-secret-of-32-chars";
const stage = useStage({
  token: `${READER}, ${NEXT_READER}`,
  "admin-token": ADMIN,
  "jwt-secret": `${SECRET},${NEXT_SECRET}`,
  "log-level": "debug",
});
const http = () => supertest(stage.gateway.url);
const bearer = (token) => (token ? { authorization: `Bearer ${token}` } : {});

test.each([
  // No token, a wrong one, a JWT, the read token, the admin token.
  ["get", "/health", [200, 200, 200, 200, 200]],
  ["get", "/livez", [200, 200, 200, 200, 200]],
  ["get", "/readyz", [200, 200, 200, 200, 200]],
  ["get", "/v1/changes", [401, 401, 200, 200, 200]],
  ["get", "/v1/status", [401, 401, 403, 200, 200]],
  ["get", "/halt", [401, 401, 403, 200, 200]],
  ["get", "/v1/checkpoints/x", [401, 401, 403, 400, 400]],
  ["post", "/halt/resume", [401, 401, 403, 403, 200]],
])("%s %s answers each kind of token with %j", async (method, path, expected) => {
  const tokens = [undefined, `${READER}x`, await mint({}), READER, ADMIN];
  const responses = await Promise.all(tokens.map((token) => http()[method](path).set(bearer(token))));
  expect(responses.map(({ status }) => status)).toEqual(expected);
});

test("the admin token operates only from a header", async () => {
  await http().post(`/halt/resume?token=${ADMIN}`).expect(403);
  await http().get(`/v1/changes?token=${ADMIN}`).expect(200);
});

test("every token and secret of a list works, however it is pasted", async () => {
  await http().get("/v1/changes").set("authorization", `bearer  ${NEXT_READER}`).expect(200);
  await http().get(`/v1/changes?token=${NEXT_READER}`).expect(200);
  await http()
    .get("/v1/changes")
    .query({ token: `${READER}\n` })
    .auth("proxy", "password")
    .expect(200);
  await http()
    .get("/v1/changes")
    .set(bearer(await mint({}, Buffer.from(NEXT_SECRET), { alg: "HS512" })))
    .expect(200);
});

test.each([
  ["another secret", () => mint({}, Buffer.from("some-other-secret-of-32-characters")), "not valid"],
  ["no signature", () => new UnsecuredJWT({ exp: inSeconds(60), tables: ["*"] }).encode(), "not valid"],
  ["no exp", () => mint({ exp: undefined }), "`exp`"],
  ["a future nbf", () => mint({ nbf: inSeconds(60) }), "`nbf`"],
  ["no tables", () => mint({ tables: undefined }), "`tables`"],
  ["tables as text", () => mint({ tables: "shop.*" }), "`tables`"],
  ["a bad pattern", () => mint({ tables: ["orders"] }), "`tables`"],
  ["columns as text", () => mint({ columns: "id" }), "`columns`"],
  ["where as text", () => mint({ where: "" }), "`where`"],
  ["where as a list", () => mint({ where: ["{}"] }), "`where`"],
  ["a null where", () => mint({ where: null }), "`where`"],
  ["an operator in where", () => mint({ where: { tenant: { gt: 1 } } }), "`where`"],
  ["a misspelt where", () => mint({ were: { tenant: 1 } }), "mean `where`"],
  ["a misspelt filter", () => mint({ Filters: { tenant: 1 } }), "mean `filter`"],
  ["a misspelt columns", () => mint({ column: ["id"] }), "mean `columns`"],
])("a JWT with %s is refused", async (_what, make, words) => {
  const { body } = await http()
    .get("/v1/changes")
    .set(bearer(await make()))
    .expect(401)
    .expect("www-authenticate", "Bearer");
  expect(body).toMatchObject({ code: "unauthorized", message: expect.stringContaining(words) });
});

test("a JWT may carry claims that are meant for other services", async () => {
  const token = await mint({ sub: "7", role: "clerk", columns: ["id"], column: 3 });
  await http().get("/v1/changes").set(bearer(token)).expect(200);
});

describe.each(TRANSPORTS)("over %s", (transport) => {
  test("a missing and an expired token are refused", async () => {
    for (const [token, code] of [
      [undefined, "unauthorized"],
      [await mint({ exp: inSeconds(-5) }), "token_expired"],
    ]) {
      const refused = follow(transport, stage.gateway, { token });
      expect(await refused.ends()).toBe(endingOf(transport, 401));
      expect(refused.messages).toMatchObject([{ type: "error", code, retryable: false }]);
    }
  });
});

test("a stream or a long poll ends at exp, and resumes with a new token", async () => {
  const [from, exp] = [await stage.now(), inSeconds(2)];
  const token = await mint({ exp });
  const lasting = follow("ws", stage.gateway, { token: await mint({ exp: inSeconds(10 * 365 * 86_400) }) });
  const expiring = TRANSPORTS.map((transport) =>
    follow(transport, stage.gateway, { from, token, waitMs: transport === "poll" ? 60_000 : undefined }),
  );
  expect(await Promise.all(expiring.map((subscriber) => subscriber.ends()))).toEqual([4401, 200, 401]);
  expect(Date.now()).toBeGreaterThanOrEqual(exp * 1000);
  for (const { messages } of expiring) expect(messages.at(-1).code).toBe("token_expired");

  await stage.run("CREATE TABLE later (id INT)");
  const { changes } = await stage.page({ from: expiring[0].checkpoint, token: await mint({}) });
  expect(changes).toMatchObject([{ op: "create" }]);
  await lasting.receives(({ type }) => type === "transaction");
});

test("no token, secret or filter value reaches the log", async () => {
  const jwt = await mint({});
  for (const token of [READER, ADMIN, jwt, "wrong-token"]) {
    for (const path of ["/v1/ws", "/v1/changes", "/v1/status", "/health", "/nowhere", "/%zz"]) {
      const target = `${path}?token=${token}&where={"name":"private-value"}`;
      await http().get(target);
      const socket = new WebSocket(stage.gateway.url + target);
      await once(socket, "open").then(
        () => socket.terminate(),
        () => {},
      );
    }
  }
  await stage.gateway.stop();
  expect(stage.gateway.output).toContain("Streaming.");
  for (const text of [READER, ADMIN, jwt.slice(-20), "wrong-token", SECRET, "private-value"]) {
    expect(stage.gateway.output).not.toContain(text);
  }
});
