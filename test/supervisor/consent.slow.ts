import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  acceptGap,
  expectFeed,
  expectHalt,
  linked,
  purgeLogs,
  resetLogs,
  sharedShop,
  write,
  writeAsStatement,
} from "../support/rig.ts";

const mysql = sharedShop();

const gapsOf = async (gateway) => (await gateway.get("/v1/status")).gaps;

async function haltedOnStatement() {
  const { gateway } = await linked(mysql);
  const ids = await write(mysql);
  await writeAsStatement(mysql);
  return { gateway, ids, halt: await expectHalt(gateway, "statement_logged", ids) };
}

describe("an accepted gap covers the halt that stood, and nothing else", () => {
  test("not what was purged after it, nor what was purged after that", async () => {
    const { gateway, ids } = await haltedOnStatement();
    for (let round = 0; round < 2; round++) {
      await write(mysql, 3);
      await purgeLogs(mysql);
      await gateway.resume({ acceptGap: true });
      await expectHalt(gateway, "data_gap", ids);
      expect(await gapsOf(gateway)).toEqual([]);
    }
    const { details } = await gateway.get("/halt");
    const kept = await write(mysql, 2);
    await expectFeed(gateway, mysql, kept, await acceptGap(gateway, ids));
    expect(await gapsOf(gateway)).toMatchObject([{ reason: "data_gap", gtids: details.missing, tables: null }]);
  });

  test("not a reset, nor a second reset, nor what was written after the reset had halted it", async () => {
    const { gateway, ids } = await haltedOnStatement();
    for (let round = 0; round < 2; round++) {
      await resetLogs(mysql);
      await write(mysql);
      await gateway.resume({ acceptGap: true });
      await expectHalt(gateway, "source_identity_mismatch", ids);
      expect(await gapsOf(gateway)).toEqual([]);
    }
    const later = await write(mysql, 2);
    await expectFeed(gateway, mysql, later, await acceptGap(gateway, ids));
  });

  test("not the next halt, when two operators confirm the same one", async () => {
    const { gateway, halt } = await haltedOnStatement();
    expect(halt.loss).toContain("each of those is a new halt");
    await writeAsStatement(mysql);
    const confirm = () => gateway.resume({ acceptGap: true, haltId: halt.id });
    const answers = await Promise.all([confirm(), confirm()]);
    expect(answers.map(({ status }) => status).toSorted((a, b) => a - b)).toEqual([200, 409]);
    const next = await expectHalt(gateway, "statement_logged");
    expect(await confirm()).toMatchObject({ status: 409, body: { code: "halt_changed" } });
    expect(await gateway.get("/halt")).toEqual(next);
    expect(await gapsOf(gateway)).toMatchObject([
      { gtids: halt.details.gtid, tables: [{ schema: "shop", table: "orders" }], tablesComplete: false },
    ]);
  });

  test("a halt stored in format 1 covers its transaction", async () => {
    const { gateway, ids } = await haltedOnStatement();
    await gateway.stop();
    const path = join(gateway.dataDir, "halt.json");
    const { reason, message, at, details } = JSON.parse(readFileSync(path, "utf8"));
    writeFileSync(path, JSON.stringify({ reason, message, at, details }));
    const later = await write(mysql, 2);
    await gateway.start();
    await expectFeed(gateway, mysql, later, await acceptGap(gateway, ids));
  });
});

test("a gap names every table of its transaction, even after a restart and a purge", async () => {
  await mysql.sql("CREATE TABLE shop.a (id INT PRIMARY KEY, n INT); CREATE TABLE shop.b LIKE shop.a");
  await mysql.sql("INSERT INTO shop.a VALUES (1, 1)");
  const { gateway } = await linked(mysql);
  await mysql.sql("SET binlog_row_image = MINIMAL; BEGIN");
  await write(mysql);
  await mysql.sql("UPDATE shop.a SET n = 2; INSERT INTO shop.b VALUES (1, 1); COMMIT; SET binlog_row_image = FULL");
  const halt = await expectHalt(gateway, "binlog_row_image_not_full", []);
  expect(halt.loss).toContain("cannot be delivered");
  await gateway.stop("SIGKILL");
  await purgeLogs(mysql);
  const later = await write(mysql);
  await gateway.start();
  expect((await gateway.get("/halt")).id).toBe(halt.id);

  await expectFeed(gateway, mysql, later, await acceptGap(gateway, []));
  expect(await gapsOf(gateway)).toEqual([
    {
      at: expect.toSatisfy((at) => at > halt.at),
      reason: "binlog_row_image_not_full",
      gtids: halt.details.gtid,
      tables: ["a", "b", "orders"].map((table) => ({ schema: "shop", table })),
      tablesComplete: true,
    },
  ]);
});
