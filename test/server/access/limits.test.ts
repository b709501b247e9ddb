import { once } from "node:events";
import supertest from "supertest";
import { expect, test } from "vitest";
import { WebSocket } from "ws";
import { TRANSPORTS } from "../../support/subscriber.ts";
import { SECRET, follow, mint, useStage } from "./stage.ts";

const stage = useStage({
  "admin-token": "admin",
  "jwt-secret": SECRET,
  "max-subscribers": 4,
  "max-subscribers-per-token": 2,
});
const http = () => supertest(stage.gateway.url);
const seated = (count) => stage.gateway.reaches(({ subscribers }) => subscribers.total === count);

async function expectNoRoom(token, words) {
  for (const [i, transport] of TRANSPORTS.entries()) {
    const refused = follow(transport, stage.gateway, { token });
    expect(await refused.ends()).toBe([4429, 200, 429][i]);
    expect(refused.messages).toMatchObject([
      { code: "too_many_subscribers", message: expect.stringContaining(words), retryable: true },
    ]);
  }
  await http().get("/v1/changes").query({ token }).expect("retry-after", "1");
}

test("subscribers are limited for each JWT and in all, and a seat is free again once one leaves", async () => {
  const [token, other] = [await mint({ sub: "a" }), await mint({ sub: "b" })];
  const held = [follow("ws", stage.gateway, { token }), follow("sse", stage.gateway, { token })];
  await seated(2);
  await expectNoRoom(token, "One token serves at most 2");
  held.push(
    follow("poll", stage.gateway, { token: other, waitMs: 60_000 }),
    follow("ws", stage.gateway, { token: "admin" }),
  );
  await seated(4);
  await expectNoRoom("admin", "at most 4 subscribers");
  await http().get("/health").expect(200);

  for (const subscriber of held) subscriber.close();
  await seated(0);
  await http().get("/v1/changes").query({ token }).expect(200);
});

test("a refused request keeps no seat", async () => {
  const token = await mint({});
  for (let i = 0; i < 5; i++) await http().get("/v1/changes").query({ token, from: "nonsense" }).expect(400);
  await http().get("/v1/changes").query({ token }).expect(200);
});

test("a body and a URL past their limits are refused", async () => {
  const post = (bytes) => http().post("/halt/resume").auth("admin", { type: "bearer" }).send("{}".padEnd(bytes));
  await post(256 << 10).expect(200);
  await post((256 << 10) + 1).expect(413, /request_too_large/);
  await http()
    .get(`/v1/changes?columns=${"x".repeat(64 << 10)}`)
    .expect(431);
});

test("a small inbound frame is ignored, and a large one closes the socket", async () => {
  const socket = new WebSocket(`${stage.gateway.url}/v1/ws`, { headers: { authorization: "Bearer admin" } });
  await once(socket, "message");
  socket.send("x".repeat(1024));
  socket.ping();
  await once(socket, "pong");
  socket.send("x".repeat(1025));
  expect((await once(socket, "close"))[0]).toBe(1009);
  await seated(0);
});
