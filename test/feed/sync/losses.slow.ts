import { expect, test } from "vitest";
import { dump, nextSecond } from "../../supervisor/dumps.ts";
import { until } from "../../support/gateway.ts";
import { launch, sharedShop } from "../../support/rig.ts";
import { Copy, assertEqualsSelect, barrier, pageFor, pageInto, reloadOf } from "./copy.ts";

const mysql = sharedShop();

/** A gateway on a schema with the tables `a` and `b`, and an up-to-date copy of it. */
async function newShop(flags = (_schema: string) => ({})) {
  const schema = await mysql.newDatabase();
  await mysql.sql(`CREATE TABLE a (id INT PRIMARY KEY, note LONGTEXT); INSERT INTO a VALUES (1, 'x'), (2, 'y');
    CREATE TABLE b (id INT PRIMARY KEY, n INT); INSERT INTO b VALUES (1, 1)`);
  const gateway = await launch(mysql.url, { capture: `${schema}.*`, ...flags(schema) });
  await gateway.streaming();
  const copy = new Copy();
  const sync = async (selection = {}) => {
    await assertEqualsSelect(await pageInto(copy, gateway, {}), mysql, schema, selection);
    return copy.news();
  };
  const restart = async (changed) => {
    await gateway.stop("SIGKILL");
    await gateway.start(changed);
    await gateway.streaming();
  };
  await sync();
  return { schema, gateway, copy, sync, restart };
}

test("a gap reloads just its tables where those are known, and a barrier fails while the feed is halted", async () => {
  const { schema, gateway, sync } = await newShop();
  const backup = dump(mysql, schema, "b");
  await mysql.sql("UPDATE b SET n = 2");
  await sync();
  await nextSecond(mysql);
  mysql.script(backup, schema);
  await gateway.halted();
  expect((await gateway.request("POST", "/v1/barrier")).status).toBe(503);
  await gateway.resume({ acceptGap: true });
  expect(await sync()).toEqual(reloadOf("b"));

  await mysql.sql("SET binlog_format = STATEMENT; UPDATE a SET note = 'z'; SET binlog_format = ROW; DROP TABLE b");
  await gateway.halted();
  await gateway.resume({ acceptGap: true, toNow: true });
  expect(await sync()).toEqual(["reload *", ...reloadOf("a"), "drop b", "reloaded *"]);
});

test("a change of capture or of excluded columns concerns just its tables", async () => {
  const { schema, sync, restart } = await newShop();
  await restart({ exclude: `${schema}.b` });
  expect(await sync({ tables: (table) => table === "a" })).toEqual(["drop b"]);
  await restart({ exclude: undefined });
  expect(await sync()).toEqual(reloadOf("b"));
  await restart({ "exclude-columns": "*.*.not*" });
  expect(await sync({ columns: ["id", "n"] })).toEqual(reloadOf("a"));
  await restart({ "exclude-columns": undefined });
  expect(await sync()).toContain("reload a");
});

test("an expired checkpoint reloads all, and a table that was dropped meanwhile is dropped", async () => {
  const { gateway, sync, copy } = await newShop(() => ({ "retention-size": "200KB" }));
  const { checkpoint } = await gateway.get("/v1/status");
  await mysql.sql("DROP TABLE b; DELETE FROM a WHERE id = 2");
  await until(async () => {
    await mysql.sql("UPDATE a SET note = REPEAT(UUID(), 1000)");
    return (await gateway.page({ from: checkpoint, limit: 1 })).body.code === "checkpoint_expired";
  });
  const expired = copy.checkpoint;
  expect(await sync()).toEqual(["reload *", ...reloadOf("a"), "drop b", "reloaded *"]);
  expect(copy.checkpoint).not.toBe(expired);
});

test("checkpoints stay short with hundreds of stale tables, whether or not one statement made them so", async () => {
  const { gateway, copy, sync } = await newShop();
  const names = Array.from({ length: 300 }, (_, i) => `t${crypto.randomUUID().slice(0, 8)}_${i}`);
  await mysql.sql(names.map((name) => `CREATE TABLE ${name} (id INT PRIMARY KEY)`).join(";"));
  await barrier(gateway);
  await pageInto(copy, gateway, {});
  expect(copy.news().toSorted()).toEqual(reloadOf(...names).toSorted());
  await mysql.sql(`DROP TABLE ${names.join()}`);
  await barrier(gateway);
  copy.applyPage((await pageFor(copy, gateway, { limit: 1 })).body);
  await sync();
  expect(copy.longestCheckpoint).toBeLessThan(2000);
});
