import { expect, onTestFinished, test, vi } from "vitest";
import { hasPassed } from "../../src/client/barrier.ts";
import { subscribe } from "../../src/client/index.ts";
import { Progress } from "../../src/client/progress.ts";
import { until } from "../support/gateway.ts";
import { launch, ownShop, resetLogs, write } from "../support/rig.ts";

test("a barrier is neither passed early nor waited for in vain across a reset of the source", async () => {
  const mysql = await ownShop();
  const gateway = await launch(mysql.url);
  await gateway.streaming();
  await write(mysql, 20);
  const askForBarrier = async () => (await gateway.request("POST", "/v1/barrier")).body.checkpoint;
  const old = await askForBarrier();

  // This subscriber has its barrier, and is still waiting when the source is reset.
  let isAnswered = false;
  const fetchAndTell: typeof fetch = (...request) => fetch(...request).finally(() => (isAnswered = true));
  const waiting = new Progress({ url: gateway.url, fetch: fetchAndTell }, () => ({ sync: true }));
  const waited = waiting.barrier();
  await until(() => isAnswered);

  await gateway.stop();
  await resetLogs(mysql);
  await gateway.start();
  await gateway.halted();
  await gateway.resume({ acceptGap: true });
  await gateway.streaming();
  await write(mysql);
  const fresh = await askForBarrier();
  expect([hasPassed(old, fresh), hasPassed(fresh, fresh)]).toEqual([false, true]);

  const stale = new Progress({ url: gateway.url }, () => ({ sync: true }));
  stale.reach(old);
  await expect(stale.barrier({ signal: AbortSignal.timeout(500) })).rejects.toThrow("timeout");
  waiting.reach(fresh);
  await waited;
});

test("a barrier is not answered from the old history while the gateway has yet to notice a reset", async () => {
  const mysql = await ownShop();
  const gateway = await launch(mysql.url, { "heartbeat-period-ms": 2000, "reconnect-backoff-ms": 1000 });
  await gateway.streaming();
  await write(mysql, 5);
  await gateway.caughtUp(mysql);
  await resetLogs(mysql);
  await write(mysql);
  expect((await gateway.request("POST", "/v1/barrier")).status).toBe(503);
});

test("asking for WebSockets where there are none says what to do", async () => {
  vi.stubGlobal("WebSocket", undefined);
  onTestFinished(() => void vi.unstubAllGlobals());
  const feed = subscribe({ url: "http://127.0.0.1:8787", transport: "websocket" });
  await expect(feed.next()).rejects.toThrow('transport: "sse"');
});
