import { renameSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { start } from "../support/command.ts";
import { CLI, until } from "../support/gateway.ts";
import {
  SABOTAGED,
  WATCHFUL,
  cyclesOf,
  expectFeed,
  expectHalt,
  launch,
  sabotage,
  sharedShop,
  write,
} from "../support/rig.ts";

const mysql = sharedShop();

describe.each([
  { fault: "slow-sync", part: "sync" },
  { fault: "thread-hangs", part: "thread" },
])("while the $part makes no progress", ({ fault, part }) => {
  async function stalled(flags) {
    const gateway = await launch(mysql.url, flags, SABOTAGED);
    await gateway.reaches(({ upToDate }) => upToDate);
    const { end } = sabotage(gateway, fault);
    const ids = await write(mysql, 2);
    await gateway.reaches(({ state, problem }) => state === "stalled" && problem.includes(part));
    return { gateway, ids, end };
  }

  test("the gateway says that it is stalled, and heals by itself", async () => {
    const { gateway, ids, end } = await stalled(WATCHFUL);
    expect(await gateway.request("GET", "/health")).toMatchObject({
      status: 503,
      body: { state: "stalled", terminal: false, problem: expect.stringContaining(part) },
    });
    expect((await gateway.request("GET", "/metrics")).text).toContain('tailrace_state{state="stalled"} 1');
    expect((await gateway.get("/v1/status")).upToDate).toBe(false);
    expect(await start(process.execPath, [CLI, "status", "--url", gateway.url]).ended).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("no progress"),
    });
    expect(gateway.output).toContain("Stalled");
    end();
    await expectFeed(gateway, mysql, ids);
    expect(await gateway.get("/health")).toEqual({ state: "streaming", terminal: false });
    expect(await cyclesOf(gateway)).toBe(0);
  });

  test("it halts after 15 timeouts, and can be resumed", async () => {
    const { gateway, ids, end } = await stalled({ "heartbeat-period-ms": 50, "stream-timeout-ms": 250 });
    expect((await expectHalt(gateway, "receiver_down")).message).toContain(part);
    end();
    await gateway.resume();
    await expectFeed(gateway, mysql, [...ids, ...(await write(mysql))]);
  });
});

test("/health names the problem but not the host, and /readyz says whether there is a log to read", async () => {
  const port = await freePort();
  const gateway = await launch(`mysql://somebody@127.0.0.1:${port}`);
  const readiness = async () => (await gateway.request("GET", "/readyz")).status;
  await until(async () => (await gateway.get("/v1/status")).budgets.commandRetries.used > 0);
  expect(await gateway.get("/health")).toEqual({
    state: "starting",
    terminal: false,
    problem: "MySQL refuses connections.",
  });
  expect(await readiness()).toBe(503);

  await gateway.stop();
  await gateway.start({ "mysql-url": mysql.url });
  await gateway.streaming();
  expect(await readiness()).toBe(200);
  renameSync(join(gateway.dataDir, "log"), join(gateway.dataDir, "gone"));
  expect(await readiness()).toBe(503);
});
