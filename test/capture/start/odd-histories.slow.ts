import { expect, onTestFinished, test } from "vitest";
import { changesOf, startGateway } from "../../support/gateway.ts";
import { startServer } from "../../support/server.ts";

const [RESTORED, OTHER] = ["aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa", "bbbbbbbb-bbbb-bbbb-bbbb-bbbbbbbbbbbb"];

async function serverWith(flags: string[]) {
  const mysql = await startServer(flags);
  onTestFinished(() => mysql.destroy());
  return mysql;
}

async function gatewayOn(mysql, flags = {}) {
  const gateway = await startGateway(mysql, flags);
  onTestFinished(() => gateway.destroy());
  await gateway.caughtUp(mysql);
  return gateway;
}

test("every checkpoint is found on a restored source that once had no GTIDs, and has several GTID series", async () => {
  const mysql = await serverWith(["--gtid-mode=OFF", "--binlog-transaction-compression=ON"]);
  await mysql.newDatabase("shop");
  await mysql.sql(`CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (0);
    SET GLOBAL gtid_mode = OFF_PERMISSIVE; SET GLOBAL gtid_mode = ON_PERMISSIVE; SET GLOBAL gtid_mode = ON;
    SET GLOBAL gtid_purged = '${RESTORED}:1-100'`);
  const lost = await gatewayOn(mysql);
  const checkpoints = [(await lost.caughtUp(mysql)).checkpoint];
  const tagged = mysql.version < 8.4 ? "AUTOMATIC" : "AUTOMATIC:tag";
  for (const [i, gtid] of [`${OTHER}:7`, "AUTOMATIC", tagged, `${OTHER}:3`].entries()) {
    await mysql.sql(`SET gtid_next = ?; INSERT INTO t VALUES (?); SET gtid_next = AUTOMATIC`, [gtid, i + 1]);
    if (i % 2 === 1) await mysql.sql("FLUSH BINARY LOGS");
    checkpoints.push((await lost.caughtUp(mysql)).checkpoint);
  }
  await mysql.sql("INSERT INTO t VALUES (9)");
  await lost.caughtUp(mysql);

  for (const from of checkpoints) {
    const gateway = await gatewayOn(mysql, { start: from });
    expect(await gateway.drain({ from })).toEqual(await lost.drain({ from }));
    await gateway.destroy();
  }
});

test("a time before a source's first transaction begins with that", async () => {
  const mysql = await serverWith([]);
  await mysql.sql("CREATE DATABASE shop; CREATE TABLE shop.t (id INT PRIMARY KEY); INSERT INTO shop.t VALUES (1)");
  const gateway = await gatewayOn(mysql, { start: "2020-01-01" });
  expect(changesOf((await gateway.drain({ from: "2020-01-01" })).messages).at(-1)).toMatchObject({ key: { id: 1 } });
});
