import { describe, expect, onTestFinished, test } from "vitest";
import { startMysql } from "../support/mysql.ts";
import { TRANSPORTS } from "../support/subscriber.ts";
import {
  acceptGap,
  expectFeed,
  expectHalt,
  follow,
  idsOf,
  launch,
  linked,
  ownShop,
  purgeLogs,
  resetLogs,
  sharedShop,
  write,
  writeAsStatement,
} from "./rig.ts";

const mysql = sharedShop();

async function replicaOf(source, flags = []) {
  const replica = await startMysql(["--server-id=2", ...flags]);
  onTestFinished(() => replica.destroy());
  await replica.sql(`CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = ${source.port},
    SOURCE_USER = 'root', SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1; START REPLICA`);
  const catchUp = async () => replica.sql("SELECT WAIT_FOR_EXECUTED_GTID_SET(?)", [await source.executed()]);
  await catchUp();
  return { ...replica, catchUp };
}

test("default settings ride out rotations, a crash, a restart and a failover", async () => {
  const source = await ownShop();
  const defaults = {
    "heartbeat-period-ms": undefined,
    "stream-timeout-ms": undefined,
    "reconnect-backoff-ms": undefined,
  };
  const { gateway, link } = await linked(source, defaults);
  const ids = [];
  for (const event of [
    () => source.sql("FLUSH BINARY LOGS; FLUSH BINARY LOGS"),
    () => source.sql("SET GLOBAL binlog_checksum = NONE"),
    () => source.restart("SIGKILL"),
    () => source.restart("SIGTERM"),
  ]) {
    ids.push(...(await write(source, 2)));
    await event();
    ids.push(...(await write(source, 2)));
    await expectFeed(gateway, source, ids);
  }

  const replica = await replicaOf(source);
  const { checkpoint } = await gateway.get("/v1/status");
  link.silence();
  const later = await write(source, 2);
  await replica.catchUp();
  await replica.sql("STOP REPLICA; RESET REPLICA ALL");
  later.push(...(await write(replica, 2)));
  link.target = replica;
  link.cut();
  link.heal();
  await expectFeed(gateway, replica, [...ids, ...later]);
  await expectFeed(gateway, replica, later, checkpoint);
});

test("a promoted replica that lacks what was delivered is refused until it has it, and so is a stranger", async () => {
  const source = await ownShop();
  const replica = await replicaOf(source);
  const { gateway, link } = await linked(source);
  await replica.sql("STOP REPLICA");
  const ids = await write(source, 2);
  await expectFeed(gateway, source, ids);

  link.target = replica;
  link.cut();
  const { details } = await expectHalt(gateway, "source_identity_mismatch", ids);
  expect(details.unknownToSource).toBe(`${await source.value("@@server_uuid")}:3-4`);
  await replica.sql("START REPLICA");
  ids.push(...(await write(source)));
  await replica.catchUp();
  await gateway.resume();
  await expectFeed(gateway, replica, ids);

  await write(mysql, 9);
  link.target = mysql;
  link.cut();
  await expectHalt(gateway, "source_identity_mismatch", ids);

  await replica.restart("SIGKILL", ["--server-id=2", "--log-replica-updates=OFF"]);
  link.target = replica;
  await gateway.resume();
  await expectHalt(gateway, "replica_updates_not_logged", ids);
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

describe("a gap", () => {
  test("of purged logs halts, and once accepted is met by every subscriber", async () => {
    const { gateway } = await linked(mysql);
    const before = await write(mysql, 2);
    await expectFeed(gateway, mysql, before);
    await gateway.stop();
    await purgeLogs(mysql);
    await gateway.start();
    await expectFeed(gateway, mysql, before);

    await gateway.stop();
    await write(mysql, 2);
    await purgeLogs(mysql);
    const after = await write(mysql, 2);
    await gateway.start();
    const { details, gtidSet } = await expectHalt(gateway, "data_gap", before);
    expect(details.missing).toBe(await mysql.value(`GTID_SUBTRACT(@@gtid_purged, '${gtidSet}')`));
    await gateway.resume();
    await expectHalt(gateway, "data_gap", before);

    const resumeFrom = await acceptGap(gateway, before);
    await gateway.stop("SIGKILL");
    await gateway.start();
    for (const transport of TRANSPORTS) {
      const subscriber = follow(transport, gateway, { from: "earliest" });
      await subscriber.ends();
      expect(idsOf(subscriber.messages)).toEqual(before);
      expect(subscriber.messages.at(-1)).toMatchObject({ type: "error", code: "data_gap", resumeFrom });
    }
    await expectFeed(gateway, mysql, after, resumeFrom);
  });

  test("is accepted one transaction at a time, or up to now, and never in advance", async () => {
    const { gateway, link } = await linked(mysql);
    const runs = [];
    for (let run = 0; run < 4; run++) {
      runs.push(await write(mysql, 2));
      await writeAsStatement(mysql);
    }
    await expectHalt(gateway, "statement_logged", runs[0]);
    let from = await acceptGap(gateway, runs[0]);
    await expectHalt(gateway, "statement_logged", runs[1], from);
    from = await acceptGap(gateway, runs[1], { from, toNow: true });
    const ids = await write(mysql);
    await expectFeed(gateway, mysql, ids, from);

    link.flipAt("fragile");
    ids.push(...(await write(mysql, 1, "fragile")));
    await expectHalt(gateway, "checksum_mismatch");
    await writeAsStatement(mysql);
    await gateway.resume({ acceptGap: true });
    await expectHalt(gateway, "statement_logged", ids, from);
  });

  test("of transactions without GTIDs halts, and can be accepted", async () => {
    const { gateway } = await linked(mysql);
    const ids = await write(mysql);
    await expectFeed(gateway, mysql, ids);
    await mysql.sql("SET GLOBAL gtid_mode = ON_PERMISSIVE; SET GLOBAL gtid_mode = OFF_PERMISSIVE");
    await write(mysql);
    await mysql.sql("SET GLOBAL gtid_mode = ON_PERMISSIVE; SET GLOBAL gtid_mode = ON");
    await expectHalt(gateway, "gtid_mode_not_on", ids);
    const past = await acceptGap(gateway, ids);
    await expectFeed(gateway, mysql, await write(mysql), past);
  });

  test("before --start halts", async () => {
    const start = await mysql.executed();
    await write(mysql);
    await purgeLogs(mysql);
    await expectHalt(await launch(mysql.url, { start }), "data_gap");
  });
});
