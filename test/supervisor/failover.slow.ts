import { expect, onTestFinished, test } from "vitest";
import { startMysql } from "../support/mysql.ts";
import { expectFeed, expectHalt, linked, ownShop, sharedShop, write } from "../support/rig.ts";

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
