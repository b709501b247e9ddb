import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { until } from "../support/gateway.ts";
import {
  SABOTAGED,
  STALL_MS,
  WATCHFUL,
  cyclesOf,
  expectFeed,
  expectHalt,
  follow,
  launch,
  linked,
  logLines,
  sabotage,
  sharedShop,
  write,
} from "../support/rig.ts";

const mysql = sharedShop();

const stalls = (gateway) => logLines(gateway).filter(({ stalled }) => stalled).length;

describe("a lost stream is resumed, and nothing is lost or repeated", () => {
  test("after silence, a reset in mid-packet, and KILL", async () => {
    const { gateway, link } = await linked(mysql, WATCHFUL);
    const ids = await write(mysql, 3);
    link.silence();
    ids.push(...(await write(mysql, 3)));
    await gateway.reaches(({ state }) => state === "reconnecting");
    expect(await gateway.request("GET", "/health")).toMatchObject({ status: 503, body: { terminal: false } });
    link.heal();
    await expectFeed(gateway, mysql, ids);
    expect(stalls(gateway)).toBe(1);

    // The first parts of this transaction are on disk by the time of the reset.
    link.resetAt("sever");
    await mysql.sql("BEGIN");
    ids.push(...(await write(mysql, 5, "x".repeat(700_000))), ...(await write(mysql, 1, "sever".repeat(9))));
    await mysql.sql("COMMIT");
    await expectFeed(gateway, mysql, ids);
    expect(await cyclesOf(gateway)).toBe(2);

    for (const kill of ["KILL", "KILL QUERY"]) {
      const [{ id }] = await mysql.sql(
        "SELECT MAX(id) AS id FROM information_schema.PROCESSLIST WHERE command LIKE 'Binlog%'",
      );
      const before = await cyclesOf(gateway);
      await mysql.sql(`${kill} ${id}`);
      await until(async () => (await cyclesOf(gateway)) > before);
      ids.push(...(await write(mysql)));
      await expectFeed(gateway, mysql, ids);
    }
  });
});

describe("it is no stall", () => {
  test("when the source idles, the gateway is suspended, or one event takes long to arrive", async () => {
    const { gateway, link } = await linked(mysql, WATCHFUL);
    await sleep(1.5 * STALL_MS);

    process.kill(gateway.pid, "SIGSTOP");
    await sleep(1.5 * STALL_MS);
    const ids = await write(mysql, 3);
    process.kill(gateway.pid, "SIGCONT");
    await expectFeed(gateway, mysql, ids);

    link.drip(1000, STALL_MS / 20);
    ids.push(...(await write(mysql, 1, "x".repeat(35_000))));
    await expectFeed(gateway, mysql, ids);
    expect(link.dumps).toBe(1);
  });

  test("when the disk holds the stream up for longer than net_write_timeout", async () => {
    await mysql.sql("SET GLOBAL net_write_timeout = 1");
    const gateway = await launch(mysql.url, WATCHFUL, SABOTAGED);
    await gateway.streaming();
    await mysql.sql("SET GLOBAL net_write_timeout = DEFAULT");
    const subscriber = follow("ws", gateway);
    await subscriber.opened();
    const fault = sabotage(gateway, "slow-sync");
    const ids = await write(mysql, 32, "x".repeat(1 << 20));
    await sleep(2.5 * STALL_MS);
    expect(subscriber.transactions, "nothing is sent before it is durable").toEqual([]);
    subscriber.close();
    fault.end();
    await expectFeed(gateway, mysql, ids);
    expect(await cyclesOf(gateway)).toBe(0);
  });

  test("when a brief partition ends in a burst of old heartbeats", async () => {
    const { gateway, link } = await linked(mysql);
    link.silence("dumps");
    await sleep(500);
    const ids = await write(mysql);
    // Long enough for the second connection to learn of the write.
    await sleep(1500);
    link.heal();
    await expectFeed(gateway, mysql, ids);
    expect(link.dumps).toBe(1);
  });
});

describe("a budget halts on the failure after its maximum", () => {
  test("failures to connect spend the command budget, which a frame resets", async () => {
    const { gateway, link } = await linked(mysql, { "max-command-retries": 2, "reconnect-backoff-ms": 200 });
    link.refusing = true;
    link.cut();
    await gateway.reaches(({ budgets }) => budgets.commandRetries.used > 0);
    link.heal();
    expect((await gateway.streaming()).budgets.commandRetries).toEqual({ used: 0, max: 2 });

    link.refusing = true;
    link.cut();
    expect((await expectHalt(gateway, "command_retries_exhausted")).details).toEqual({ failures: 3 });
  });

  test("drops spend the cycle budget, however much arrives in between", async () => {
    const { gateway, link } = await linked(mysql, { "max-reconnect-cycles": 2 });
    const ids = [];
    for (let cycle = 0; cycle < 3; cycle++) {
      ids.push(...(await write(mysql, 2)));
      await expectFeed(gateway, mysql, ids);
      link.cut();
      await until(async () => (await cyclesOf(gateway)) > cycle);
    }
    await expectHalt(gateway, "server_id_conflict", ids);
    expect(link.dumps).toBe(3);
  });

  test("stalls, and logins that hang after one, are stream_stalled", async () => {
    const { gateway, link } = await linked(mysql, { ...WATCHFUL, "max-reconnect-cycles": 1, "max-command-retries": 1 });
    link.silence();
    expect(await expectHalt(gateway, "stream_stalled")).toMatchObject({
      message: expect.stringContaining("log in"),
      details: { failures: 2 },
    });

    link.heal();
    await gateway.resume();
    for (let cycle = 0; cycle < 2; cycle++) {
      await gateway.streaming();
      link.silence("dumps");
      await until(async () => (await cyclesOf(gateway)) > cycle);
      link.heal();
    }
    expect((await expectHalt(gateway, "stream_stalled")).details).toEqual({ cycles: 2, stalls: 2 });

    link.silence("dumps");
    await gateway.resume();
    expect((await expectHalt(gateway, "command_retries_exhausted")).message).toMatch(/sent nothing/);
  });
});

test("eviction by a replica with the same server id halts at once", async () => {
  const { gateway, link } = await linked(mysql, { "server-id": 77 });
  const rival = await launch(mysql.url, { "server-id": 77 });
  await expectHalt(gateway, "server_id_conflict");
  await expectFeed(rival, mysql, await write(mysql));
  expect(link.dumps).toBe(1);
});

test("a flipped bit halts before the damage is delivered, and a resume reads it again", async () => {
  const { gateway, link } = await linked(mysql);
  const ids = await write(mysql);
  const packetOf = (at, chunk) => {
    let start = 0;
    for (let next = 0; next <= at; next += 4 + chunk.readUIntLE(next, 3)) start = next;
    return start;
  };
  const places = {
    "a value": (at) => at,
    "a packet's length, which then outruns the stream": (at, chunk) => packetOf(at, chunk) + 2,
    "a packet's number": (at, chunk) => packetOf(at, chunk) + 3,
    "an event's type": (at, chunk) => packetOf(at, chunk) + 9,
  };
  for (const place of Object.values(places)) {
    await expectFeed(gateway, mysql, ids);
    link.flipAt("fragile", 4, place);
    const damaged = await write(mysql, 1, "fragile");
    await expectHalt(gateway, "checksum_mismatch", ids);
    ids.push(...damaged);
    await gateway.resume();
  }
  await expectFeed(gateway, mysql, ids);

  link.flipAt("fragile");
  const large = await write(mysql, 1, `${"x".repeat(17 << 20)}${"fragile".repeat(2)}`);
  await expectHalt(gateway, "checksum_mismatch", ids);
  await gateway.resume();
  ids.push(...large);
  await expectFeed(gateway, mysql, ids);

  // The event that says whether there are checksums becomes one that is safe to skip.
  link.flipAt(await mysql.value("@@version"), 0, places["an event's type"]);
  link.cut();
  await expectHalt(gateway, "checksum_mismatch", ids);
});

test("a timeout that an idle stream would trip is refused at the start", async () => {
  await expect(launch(mysql.url, { "heartbeat-period-ms": undefined, "stream-timeout-ms": 5000 })).rejects.toThrow(
    /exited with 78.*invalid_liveness_config/s,
  );
});
