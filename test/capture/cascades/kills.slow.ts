import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { changesOf } from "../../support/gateway.ts";
import { startMysql } from "../../support/mysql.ts";
import type { Mysql } from "../../support/mysql.ts";
import { Random } from "../../support/random.ts";
import { launch, linked } from "../../support/rig.ts";
import { Copy } from "./copy.ts";
import { CARTS, UNLOGGED_CASCADES, changesAfter, numbers, settled } from "./rig.ts";
import { writeRandomly } from "./world.ts";

let mysql: Mysql;
beforeAll(async () => {
  mysql = await startMysql(UNLOGGED_CASCADES);
});
afterAll(() => mysql.destroy());

const loads = async () => Number((await mysql.sql("SHOW GLOBAL STATUS LIKE 'Com_savepoint'"))[0].Value);

/** Runs the work, and the trouble over and over at random moments until the work is done. */
async function amid<T>(trouble: () => Promise<unknown>, random: Random, work: Promise<T>) {
  const state = { isDone: false };
  const done = work.finally(() => (state.isDone = true));
  done.catch(() => {});
  for (await sleep(random.int(50, 400)); !state.isDone; await sleep(random.int(50, 400))) await trouble();
  return done;
}

// The smaller store commits all the time, so that transactions have to be taken back, and the larger one hardly ever.
test.each([
  [101, "2GB"],
  [102, "500KB"],
])("kill -9 at any moment leaves the store right, with seed %i and %s", async (seed, size) => {
  const gateway = await launch(mysql.url, { "cascade-store-size": size, capture: `seed${seed}.*` });
  await settled(gateway, mysql);
  const { checkpoint } = await gateway.caughtUp(mysql);
  const kill = () =>
    gateway
      .stop("SIGKILL")
      .then(() => gateway.start())
      .then(() => gateway.streaming());
  const check = await amid(kill, new Random(seed), writeRandomly(mysql, gateway, seed, 1500, checkpoint));
  await check();
});

test("so does a connection that is cut, which ends its thread in the midst of anything", async () => {
  const { link, gateway } = await linked(mysql, {
    "cascade-store-size": "500KB",
    capture: "seed103.*",
    "max-reconnect-cycles": 150,
  });
  const { checkpoint } = await gateway.caughtUp(mysql);
  const check = await amid(
    async () => link.cut(),
    new Random(103),
    writeRandomly(mysql, gateway, 103, 1500, checkpoint),
  );
  await check();
});

test("a kill within a large cascade takes it back, and needs no new load", async () => {
  const home = await mysql.newDatabase();
  const gateway = await launch(mysql.url, { "cascade-store-size": "64MB", capture: `${home}.*` });
  await settled(gateway, mysql);
  await mysql.sql(
    `${CARTS}; INSERT INTO cart VALUES (1, '', 1); INSERT INTO line SELECT n, 1, 1, MD5(n) FROM ${numbers(100_000)}`,
  );
  await settled(gateway, mysql);
  const [{ checkpoint: from, log }, before] = [await gateway.caughtUp(mysql), await loads()];
  await mysql.sql("DELETE FROM cart");
  await gateway.reaches((status) => status.log.bytes > log.bytes + 4e6);
  await gateway.stop("SIGKILL");
  await gateway.start();
  await settled(gateway, mysql);
  const changes = changesOf((await gateway.drain({ from })).messages);
  expect(new Set(changes.map(({ op, table, key }) => `${op} ${table} ${key?.id}`)).size).toBe(100_001);
  expect(changes).toHaveLength(100_001);
  expect(await loads()).toBe(before);
});

test("a load beneath writers that cascade ends with a copy that is right", async () => {
  const home = await mysql.newDatabase();
  await mysql.sql(`${CARTS}; CREATE TABLE tag (line INT, FOREIGN KEY (line) REFERENCES line (id) ON DELETE SET NULL, id INT PRIMARY KEY);
    INSERT INTO cart SELECT n, n, 1 FROM ${numbers(5000)}; INSERT INTO line SELECT n, 1 + n % 5000, 1, '' FROM ${numbers(30_000)};
    INSERT INTO tag SELECT id, id FROM line`);
  const state = { isDone: false };
  const writers = [1, 2, 3].map(async (seed) => {
    const [random, session] = [new Random(seed), await mysql.connect({ database: home })];
    while (!state.isDone) {
      const [cart, line] = [random.int(1, 5000), random.int(1, 30_000)];
      const statement = random.pick([
        `REPLACE INTO cart VALUES (${cart}, ${cart}, 2)`,
        `UPDATE line SET cart = ${cart}, note = RAND() WHERE id = ${line}`,
        `INSERT IGNORE INTO line VALUES (${line}, ${cart}, 3, '')`,
        `UPDATE IGNORE tag SET line = ${line} WHERE id = ${cart}`,
      ]);
      await session.query(statement).catch((error) => error.code === "ER_LOCK_DEADLOCK" || Promise.reject(error));
    }
    await session.end();
  });
  const gateway = await launch(mysql.url, { capture: `${home}.*` });
  await gateway.reaches(({ cascades }) => cascades.ready).finally(() => (state.isDone = true));
  await Promise.all(writers);
  expect(await settled(gateway, mysql)).toEqual({ line: "rows", tag: "rows" });
  const copy = await new Copy().read(mysql, home, ["cart", "line", "tag"]);
  await copy.apply(await changesAfter(gateway, mysql, "DELETE FROM cart")).expectAsIn(mysql, home, ["line", "tag"]);
});
