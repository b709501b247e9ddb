import { copyFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { compared, dump, nextSecond, replacedTables, unlogged } from "../../supervisor/dumps.ts";
import { linked, ownShop, sharedShop, write } from "../../support/rig.ts";

const mysql = sharedShop(() => ["--secure-file-priv="]);

test.each([false, true])("a restore while the gateway is stopped halts it; MySQL restarted: %s", async (restarts) => {
  await write(mysql);
  const backup = dump(mysql, "--add-drop-database", "--skip-add-locks", "--databases", "shop");
  const { gateway } = await linked(mysql);
  await gateway.stop("SIGKILL");
  await nextSecond(mysql);
  mysql.script(backup, "shop");
  await write(mysql);
  if (restarts) await mysql.restart();
  await gateway.start();
  expect(await replacedTables(gateway)).toEqual(["shop.orders"]);
});

test("a table that was dropped in the log and comes back from a dump halts, and so does an unlogged DROP", async () => {
  const home = await mysql.newDatabase();
  await mysql.sql("CREATE TABLE t (id INT); INSERT INTO t VALUES (1); CREATE TABLE u LIKE t");
  const backup = dump(mysql, home, "t");
  const { gateway } = await linked(mysql);
  await mysql.sql("DROP TABLE t");
  mysql.script(backup, home);
  expect(await replacedTables(gateway)).toEqual([`${home}.t`]);
  await gateway.resume({ acceptGap: true });
  await gateway.streaming();
  await unlogged(mysql, "DROP TABLE u");
  expect(await replacedTables(gateway)).toEqual([`${home}.u`]);
});

test("IMPORT TABLE halts", async () => {
  const home = await mysql.newDatabase();
  await mysql.sql("CREATE TABLE t (id INT) ENGINE = MyISAM; INSERT INTO t VALUES (1); FLUSH TABLES");
  const [outside, inside] = [mysql.server.directory, join(mysql.server.directory, "data", home)];
  const files = readdirSync(inside);
  for (const file of files) copyFileSync(join(inside, file), join(outside, file));
  await mysql.sql("DROP TABLE t");
  const { gateway } = await linked(mysql);
  for (const file of files) if (!file.endsWith(".sdi")) copyFileSync(join(outside, file), join(inside, file));
  await mysql.sql("IMPORT TABLE FROM ?", [join(outside, "t_*.sdi")]);
  expect(await replacedTables(gateway)).toEqual([`${home}.t`]);
});

test("logged DDL never halts, across kills, lag, a restart in another time zone and a wider capture", async () => {
  const source = await ownShop();
  await source.sql("CREATE DATABASE other; CREATE TABLE other.t SELECT 1 AS id");
  const { gateway } = await linked(source, { capture: "shop.*" });
  const remake = () =>
    source.sql(`DROP TABLE shop.orders; CREATE TABLE shop.orders (id INT PRIMARY KEY, note TEXT);
      INSERT INTO shop.orders VALUES (0, ''); ALTER TABLE shop.orders ADD INDEX (note(1)); OPTIMIZE TABLE shop.orders;
      CREATE TEMPORARY TABLE shop.scratch (id INT); DROP TABLE shop.scratch; LOCK TABLES shop.orders READ; UNLOCK TABLES`);
  await nextSecond(source);
  await remake();
  await gateway.caughtUp(source);
  await gateway.stop("SIGKILL");
  await source.restart("SIGKILL", ["--default-time-zone=+09:00"]);
  await gateway.start({ capture: "*" });
  await compared(gateway, source);
  await gateway.stop();
  await remake();
  await source.restart();
  await gateway.start();
  for (const deadline = Date.now() + 4000; Date.now() < deadline;) await remake();
  await compared(gateway, source);
});

test("the Performance Schema tells an application's temporary tables from a restore", async () => {
  const source = await ownShop(["--performance-schema=ON"]);
  const backup = dump(source, "shop");
  const { gateway } = await linked(source);
  await nextSecond(source);
  await unlogged(source, "OPTIMIZE TABLE shop.orders");
  await source.sql("CREATE TEMPORARY TABLE shop.scratch (id INT); DROP TABLE shop.scratch");
  await write(source);
  await compared(gateway, source);
  source.script(backup, "shop");
  expect(await replacedTables(gateway)).toEqual(["shop.orders"]);
});

test("a migration after a restore does not take its table out of the halt", async () => {
  const home = await mysql.newDatabase();
  await mysql.sql("CREATE TABLE t (id INT); INSERT INTO t VALUES (1); CREATE TABLE u SELECT * FROM t");
  const backup = dump(mysql, home);
  const { gateway } = await linked(mysql);
  await gateway.stop();
  await nextSecond(mysql);
  mysql.script(backup, home);
  await mysql.sql("CREATE INDEX i ON t (id)");
  await gateway.start();
  expect(await replacedTables(gateway)).toEqual([`${home}.t`, `${home}.u`]);
});

test("the Performance Schema tells a restore that was then migrated from a migration alone", async () => {
  const source = await ownShop(["--performance-schema=ON"]);
  const backup = dump(source, "shop");
  const { gateway } = await linked(source);
  await source.sql(`USE shop; DROP TABLE orders; CREATE TABLE orders (id INT PRIMARY KEY, note TEXT)`);
  await compared(gateway, source);
  await gateway.stop();
  await nextSecond(source);
  await source.sql(`CREATE TEMPORARY TABLE scratch (id INT); CREATE TABLE IF NOT EXISTS orders (id INT);
    CREATE TABLE old_orders LIKE orders; CREATE DATABASE other; USE other; CREATE TABLE orders (id INT);
    CREATE INDEX i ON shop.orders (id); CREATE INDEX i ON orders (id)`);
  await gateway.start();
  await compared(gateway, source);

  await gateway.stop();
  source.script(backup, "shop");
  await source.sql("CREATE INDEX i ON shop.orders (id)");
  await gateway.start();
  expect(await replacedTables(gateway)).toEqual(["shop.orders"]);
  await gateway.resume({ acceptGap: true });
  await source.sql("CREATE TEMPORARY TABLE more (id INT); OPTIMIZE TABLE shop.orders");
  await compared(gateway, source);
});
