import { describe, expect, test } from "vitest";
import { until } from "../../support/gateway.ts";
import {
  acceptGap,
  cyclesOf,
  expectFeed,
  expectHalt,
  linked,
  purgeLogs,
  resetLogs,
  sharedShop,
  write,
  writeAsStatement,
} from "../../support/rig.ts";

const mysql = sharedShop();

test("a stream that runs ahead of the source's commits is no mismatch", async () => {
  const { gateway, link } = await linked(mysql);
  // With sync_binlog = 0, a transaction is sent a second before it joins gtid_executed.
  await mysql.sql("SET GLOBAL binlog_group_commit_sync_delay = 1000000");
  const ids = await write(mysql, 2);
  await mysql.sql("SET GLOBAL binlog_group_commit_sync_delay = 0");
  await expectFeed(gateway, mysql, ids);
  expect(link.dumps).toBe(1);
});

describe("a reset that reuses our GTIDs halts, and none of the new history is delivered", () => {
  test.each([
    { gatewayIs: "connected", writes: 0, rotates: false },
    { gatewayIs: "connected", writes: 3, rotates: false },
    { gatewayIs: "suspended", writes: 7, rotates: false },
    { gatewayIs: "suspended", writes: 4, rotates: true },
    { gatewayIs: "down", writes: 3, rotates: false },
    { gatewayIs: "down", writes: 4, rotates: true },
  ])("while $gatewayIs, with $writes writes for our 3, rotating: $rotates", async ({ gatewayIs, writes, rotates }) => {
    await resetLogs(mysql);
    const { gateway } = await linked(mysql);
    const ids = await write(mysql, 3, "long enough that the new log stays shorter".repeat(rotates ? 50 : 1));
    await expectFeed(gateway, mysql, ids);

    if (gatewayIs === "down") await gateway.stop("SIGKILL");
    if (gatewayIs === "suspended") process.kill(gateway.pid, "SIGSTOP");
    await resetLogs(mysql);
    await write(mysql, writes);
    if (rotates) await mysql.sql("FLUSH BINARY LOGS").then(() => write(mysql, 3));
    if (gatewayIs === "suspended") process.kill(gateway.pid, "SIGCONT");
    if (gatewayIs === "down") await gateway.start();

    await expectHalt(gateway, "source_identity_mismatch", ids);
    const past = await acceptGap(gateway, ids);
    await expectFeed(gateway, mysql, await write(mysql, 2), past);
  });

  test("also when nothing was written since the feed began, or since the last gap", async () => {
    const resetUnseen = async (writes) => {
      await gateway.stop();
      await resetLogs(mysql);
      await write(mysql, writes);
      await gateway.start();
      await expectHalt(gateway, "source_identity_mismatch");
    };
    await resetLogs(mysql);
    await write(mysql);
    const { gateway } = await linked(mysql);
    await resetUnseen(2);
    let from = await acceptGap(gateway, []);
    await resetUnseen(3);
    from = await acceptGap(gateway, [], { from });
    await writeAsStatement(mysql);
    await expectHalt(gateway, "statement_logged");
    await acceptGap(gateway, [], { from });
    await resetUnseen(5);
  });
});

describe("where the source has purged our last transaction", () => {
  test.each([
    { rotationsBefore: 0, purges: 1 },
    { rotationsBefore: 0, purges: 3 },
    { rotationsBefore: 3, purges: 1 },
  ])("a reset halts, after $rotationsBefore rotations and before $purges", async ({ rotationsBefore, purges }) => {
    await resetLogs(mysql);
    const { gateway } = await linked(mysql);
    for (let i = 0; i < rotationsBefore; i++) await mysql.sql("FLUSH BINARY LOGS");
    const ids = await write(mysql, 3);
    await expectFeed(gateway, mysql, ids);
    await gateway.stop();
    await resetLogs(mysql);
    await write(mysql, 3);
    for (let i = 0; i < purges; i++) await purgeLogs(mysql);
    await write(mysql);
    await gateway.start();
    await expectHalt(gateway, "source_identity_mismatch", ids);
    const past = await acceptGap(gateway, ids);
    await expectFeed(gateway, mysql, await write(mysql), past);
  });

  test("expiry is harmless, and so is any number of RESETs that leave the binary log alone", async () => {
    await resetLogs(mysql);
    const { gateway, link } = await linked(mysql, { "max-reconnect-cycles": 1 });
    const ids = await write(mysql, 3);
    await expectFeed(gateway, mysql, ids);
    await gateway.stop();
    await mysql.sql("RESET REPLICA ALL");
    await purgeLogs(mysql);
    await gateway.start();
    for (const statement of ["RESET REPLICA ALL", "RESET PERSIST", "RESET REPLICA"]) {
      await gateway.streaming();
      const { dumps } = link;
      await mysql.sql(`${statement}; FLUSH BINARY LOGS`);
      if (statement !== "RESET PERSIST") await until(() => link.dumps > dumps);
    }
    ids.push(...(await write(mysql)));
    await expectFeed(gateway, mysql, ids);
    expect(await cyclesOf(gateway)).toBe(0);
  });
});

test.each([false, true])(
  "purged writes without GTIDs halt, and purged empty files do not; restart: %s",
  async (restarts) => {
    const { gateway } = await linked(mysql);
    const ids = await write(mysql);
    await expectFeed(gateway, mysql, ids);
    await gateway.stop();
    await mysql.sql("BEGIN; INSERT INTO shop.orders VALUES (-1, ''); ROLLBACK");
    for (let i = 0; i < 5; i++) await purgeLogs(mysql);
    await gateway.start();
    await expectFeed(gateway, mysql, ids);

    await gateway.stop();
    await mysql.sql("SET GLOBAL gtid_mode = ON_PERMISSIVE; SET GLOBAL gtid_mode = OFF_PERMISSIVE");
    await write(mysql);
    await mysql.sql("SET GLOBAL gtid_mode = ON_PERMISSIVE; SET GLOBAL gtid_mode = ON");
    await purgeLogs(mysql);
    // A restart resets the counts, and the Performance Schema then has the error log.
    if (restarts) await mysql.restart("SIGTERM", ["--performance-schema=ON"]);
    await gateway.start();
    await expectHalt(gateway, "gtid_mode_not_on", ids);
    const past = await acceptGap(gateway, ids);
    await expectFeed(gateway, mysql, await write(mysql), past);
  },
);
