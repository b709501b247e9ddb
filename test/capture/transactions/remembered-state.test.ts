import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { changesOf } from "../../support/gateway.ts";
import { expectFeed, expectHalt, linked, sharedShop, write } from "../../support/rig.ts";

const mysql = sharedShop();

const prepare = (id: number) => `XA START 'a'; INSERT INTO shop.orders VALUES (${id}, ''); XA END 'a'; XA PREPARE 'a'`;

test("XA files from an earlier moment than the log never pass for those of a later transaction", async () => {
  const { gateway } = await linked(mysql);
  const [live, copy] = [join(gateway.dataDir, "xa"), mkdtempSync(join(mysql.server.directory, "copy-"))];
  await mysql.sql(prepare(-1));
  await gateway.caughtUp(mysql);
  cpSync(live, copy, { recursive: true });
  await mysql.sql(`XA ROLLBACK 'a'; ${prepare(-2)}`);
  await gateway.caughtUp(mysql);
  await gateway.stop();
  rmSync(live, { recursive: true });
  cpSync(copy, live, { recursive: true });
  await mysql.sql("XA COMMIT 'a'");
  await gateway.start();
  await expectHalt(gateway, "data_gap", []);
});

test("a temporary table is known after a reconnect and a restart, and forgotten when MySQL crashes", async () => {
  const openSession = async () => {
    const session = await mysql.connect({ database: "shop" });
    // Thread ids are given out again after a restart. This one makes sure of it.
    await session.query("SET binlog_format = STATEMENT, pseudo_thread_id = 7777");
    return session;
  };
  const { gateway, link } = await linked(mysql, { "retention-size": "1MB" });
  const session = await openSession();
  await session.query("CREATE TEMPORARY TABLE orders (id INT)");
  await gateway.caughtUp(mysql);
  link.cut();
  await session.query("INSERT INTO orders VALUES (1); TRUNCATE orders");
  const ids = [...(await write(mysql, 1, "enough for a new segment".repeat(9000))), ...(await write(mysql))];
  await gateway.caughtUp(mysql);
  ids.push(...(await write(mysql)));
  await gateway.caughtUp(mysql);
  await gateway.stop("SIGKILL");
  await session.query("ALTER TABLE orders ADD n INT; INSERT INTO orders VALUES (1, 1); DO SLEEP(1)");
  await gateway.start();
  await expectFeed(gateway, mysql, ids);
  expect(changesOf((await gateway.drain({})).messages)).toHaveLength(ids.length);

  await mysql.restart();
  await (await openSession()).query("INSERT INTO orders VALUES (-CONNECTION_ID(), '')");
  await expectHalt(gateway, "statement_logged", ids);
});
