import { randomUUID } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { until } from "../support/gateway.ts";
import { startMysql } from "../support/mysql.ts";
import { expectFeed, linked, write } from "../support/rig.ts";
import { compared } from "./dumps.ts";

// Later versions give a change of membership no GTID.
process.env.MYSQL_VERSION = "8.0.33";

async function startMember(id: number, group: string, ports: number[]) {
  const member = await startMysql([
    `--server-id=${id}`,
    "--performance-schema=ON",
    "--report-host=127.0.0.1",
    "--plugin-load-add=group_replication.so",
    "--group-replication-start-on-boot=OFF",
    "--group-replication-recovery-get-public-key=ON",
    "--group-replication-ip-allowlist=127.0.0.1",
    `--group-replication-group-name=${group}`,
    `--group-replication-local-address=127.0.0.1:${ports[id - 1]}`,
    `--group-replication-group-seeds=127.0.0.1:${ports[0]}`,
  ]);
  onTestFinished(() => member.destroy());
  const join = async () => {
    await member.sql("START GROUP_REPLICATION USER = 'root'");
    const state =
      "(SELECT MEMBER_STATE FROM performance_schema.replication_group_members WHERE MEMBER_ID = @@server_uuid)";
    await until(async () => (await member.value(state)) === "ONLINE");
  };
  return { ...member, join };
}

test("a failover right after a member has joined does not halt, and checkpoints hold on each member", async () => {
  const [group, ports] = [randomUUID(), [await freePort(), await freePort(), await freePort()]];
  const [first, second, third] = await Promise.all([1, 2, 3].map((id) => startMember(id, group, ports)));
  await first.sql("SET GLOBAL group_replication_bootstrap_group = ON");
  await first.join();
  await first.sql(`SET GLOBAL group_replication_bootstrap_group = OFF;
    CREATE DATABASE shop; CREATE TABLE shop.orders (id INT PRIMARY KEY, note TEXT)`);
  await second.join();
  const { gateway, link } = await linked(first);
  const { gateway: other } = await linked(second);
  const ids = await write(first, 2);
  const afterWrite = (await gateway.caughtUp(first)).checkpoint;
  await third.join();
  const afterJoin = (await gateway.caughtUp(third)).checkpoint;
  expect((await other.caughtUp(third)).checkpoint).toBe(afterJoin);

  await first.sql("SELECT group_replication_set_as_primary(?)", [await second.value("@@server_uuid")]);
  link.target = second;
  link.cut();
  await until(() => link.dumps === 2);
  await expectFeed(gateway, second, ids);
  const later = await write(second, 2);
  for (const either of [gateway, other]) {
    for (const from of [afterWrite, afterJoin]) await expectFeed(either, second, later, from);
  }
  await compared(gateway, second);
}, 120_000);
