import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startAwkwardSource } from "../../support/awkward-source.ts";
import { startMysql } from "../../support/mysql.ts";
import type { Mysql } from "../../support/mysql.ts";
import { launch } from "../../support/rig.ts";
import { CARTS, UNLOGGED_CASCADES, numbers, settled } from "./rig.ts";
import { writeRandomly } from "./world.ts";

let mysql: Mysql;
beforeAll(async () => {
  mysql = await startMysql(UNLOGGED_CASCADES);
});
afterAll(() => mysql.destroy());

async function newCarts(lines: number) {
  const home = await mysql.newDatabase();
  await mysql.sql(`${CARTS}; INSERT INTO cart VALUES (1, '', 1), (2, 'b', 2);
    INSERT INTO line SELECT n, 1, 1, REPEAT('x', 400) FROM ${numbers(lines)}`);
  return home;
}

test("a replica's rows cascade as its primary's do", async () => {
  const replica = await startAwkwardSource(UNLOGGED_CASCADES);
  onTestFinished(() => replica.destroy());
  const gateway = await launch(replica.url);
  const check = await writeRandomly(replica, gateway, 7, 150, (await gateway.caughtUp(replica)).checkpoint);
  await check();
});

test("a load shows its progress, gives way to a migration, and ends all the same", async () => {
  const home = await newCarts(200_000);
  const gateway = await launch(mysql.url, { capture: `${home}.*` });
  await gateway.reaches(({ cascades }) => /Read [1-9].* of about/.test(cascades.tables[0]?.why));
  await mysql.sql("SET lock_wait_timeout = 3; LOCK TABLES line WRITE; UNLOCK TABLES; SET lock_wait_timeout = DEFAULT");
  await gateway.reaches(({ cascades }) => cascades.tables[0].reason === "gave_way");
  expect(await settled(gateway, mysql)).toEqual({ line: "rows" });
});

test("a checkpoint within a transaction resumes only on a gateway that resolved it alike", async () => {
  const home = await newCarts(5000);
  const gateways = await Promise.all(
    ["2GB", "1GB", "0"].map((size) => launch(mysql.url, { capture: `${home}.*`, "cascade-store-size": size })),
  );
  for (const gateway of gateways) await settled(gateway, mysql);
  const { checkpoint: from } = await gateways[0].caughtUp(mysql);
  await mysql.sql(
    `BEGIN; DELETE FROM cart WHERE id = 1; INSERT INTO line SELECT n, 2, 2, REPEAT('y', 400) FROM ${numbers(5000)}; COMMIT`,
  );
  for (const gateway of gateways) await gateway.caughtUp(mysql);
  const [rows, sameRows, notices] = gateways;
  const [parts, otherParts] = [(await rows.drain({ from })).messages, (await notices.drain({ from })).messages];

  expect((await sameRows.drain({ from: parts[0].checkpoint })).messages).toEqual(parts.slice(1));
  const refusal = [expect.objectContaining({ code: "checkpoint_unknown" })];
  for (const { checkpoint } of parts.slice(0, -1))
    expect((await notices.drain({ from: checkpoint })).messages).toEqual(refusal);
  for (const { checkpoint } of otherParts.slice(0, -1))
    expect((await rows.drain({ from: checkpoint })).messages).toEqual(refusal);
  expect(otherParts.at(-1).checkpoint).toBe(parts.at(-1).checkpoint);
});
