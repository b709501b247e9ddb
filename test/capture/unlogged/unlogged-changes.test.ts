import { expect, test } from "vitest";
import { compared, dump, nextSecond, replacedTables, unlogged } from "../../supervisor/dumps.ts";
import { acceptGap, expectFeed, idsOf, linked, sharedShop, write } from "../../support/rig.ts";

const mysql = sharedShop();

test("restoring a dump halts, and accepting that is a gap for its tables only", async () => {
  await mysql.sql("CREATE TABLE shop.stock (id INT PRIMARY KEY, n INT); INSERT INTO shop.stock VALUES (1, 1)");
  const backup = dump(mysql, "shop", "stock");
  const { gateway } = await linked(mysql);
  await mysql.sql("UPDATE shop.stock SET n = 2");
  await nextSecond(mysql);
  mysql.script(backup, "shop");
  expect(await replacedTables(gateway)).toEqual(["shop.stock"]);

  await gateway.resume();
  expect(await replacedTables(gateway)).toEqual(["shop.stock"]);
  const ids = await write(mysql, 2);
  const past = await acceptGap(gateway, []);
  await expectFeed(gateway, mysql, ids, past);
  await compared(gateway, mysql);
  const { messages } = await gateway.drain({ tables: "shop.orders" });
  expect([idsOf(messages), messages.filter(({ type }) => type !== "transaction")]).toEqual([ids, []]);
});

test("an unlogged index or OPTIMIZE does not halt, nor does any logged DDL", async () => {
  await mysql.sql(`USE shop; CREATE TABLE a (id INT PRIMARY KEY, n INT); INSERT INTO a VALUES (1, 1);
    CREATE TABLE b SELECT * FROM a; CREATE TABLE c LIKE a; CREATE TABLE d LIKE a; CREATE TABLE e LIKE a`);
  const { gateway } = await linked(mysql);
  await nextSecond(mysql);
  await unlogged(mysql, "CREATE INDEX i ON a (n); OPTIMIZE TABLE b; CREATE TABLE empty_one (id INT)");
  await mysql.sql(`CREATE TEMPORARY TABLE scratch (id INT); DROP TABLE scratch;
    DROP TABLE c; CREATE TABLE c SELECT * FROM a; TRUNCATE d; OPTIMIZE TABLE d;
    CREATE TABLE _e_new LIKE e; INSERT INTO _e_new VALUES (1, 1); RENAME TABLE e TO _e_old, _e_new TO e; DROP TABLE _e_old;
    CREATE VIEW v AS SELECT 1; RENAME TABLE v TO w; CREATE DATABASE brief; CREATE TABLE brief.t (id INT); DROP DATABASE brief`);
  await compared(gateway, mysql);
});
