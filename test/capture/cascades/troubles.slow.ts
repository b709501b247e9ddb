import { existsSync, readFileSync, readdirSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import type { Gateway } from "../../support/gateway.ts";
import { startMysql } from "../../support/mysql.ts";
import type { Mysql } from "../../support/mysql.ts";
import { launch } from "../../support/rig.ts";
import { outline } from "../recording.ts";
import { FILLED_CARTS, UNLOGGED_CASCADES, changesAfter, numbers, settled } from "./rig.ts";

const NO_SQLITE = fileURLToPath(new URL("no-sqlite.cjs", import.meta.url));

let mysql: Mysql;
let home: string;
beforeAll(async () => {
  mysql = await startMysql(UNLOGGED_CASCADES);
});
afterAll(() => mysql.destroy());
beforeEach(async () => {
  home = await mysql.newDatabase();
  await mysql.sql(FILLED_CARTS);
});

const storeOf = ({ dataDir }: Gateway) => join(dataDir, "cascades");
const filesOf = (gateway: Gateway) =>
  readdirSync(storeOf(gateway))
    .map((name) => join(storeOf(gateway), name))
    .filter((path) => statSync(path).isFile());
const loads = async () => Number((await mysql.sql("SHOW GLOBAL STATUS LIKE 'Com_savepoint'"))[0].Value);
const lines = async (gateway: Gateway, write: string) => outline(await changesAfter(gateway, mysql, write), home);

async function start(flags = {}, url = mysql.url) {
  const gateway = await launch(url, { capture: `${home}.*`, ...flags });
  await settled(gateway, mysql);
  return gateway;
}

async function expectRows(gateway: Gateway) {
  expect(await settled(gateway, mysql)).toMatchObject({ line: "rows" });
  expect(await lines(gateway, "DELETE FROM cart WHERE id = 2")).toEqual(["delete line 3", "delete cart 2"]);
}

test("neither a restart nor a new table needs a load, and what happened meanwhile arrives as rows", async () => {
  const gateway = await start();
  const before = await loads();
  const changes = await changesAfter(gateway, mysql, async () => {
    await gateway.stop("SIGKILL");
    await mysql.sql(`DELETE FROM cart WHERE id = 3;
      CREATE TABLE tag (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES line (id) ON DELETE CASCADE);
      INSERT INTO tag VALUES (3); DELETE FROM cart WHERE id = 2`);
    await gateway.start();
  });
  expect(outline(changes, home)).toEqual([
    "delete line 4",
    "delete cart 3",
    "create tag",
    "insert tag 3",
    "delete tag 3",
    "delete line 3",
    "delete cart 2",
  ]);
  await gateway.stop("SIGKILL");
  await gateway.start();
  expect(await settled(gateway, mysql)).toEqual({ line: "rows", tag: "rows" });
  expect(await loads()).toBe(before);
});

test("a key that was added with nothing logged, while the gateway was stopped, is not passed over", async () => {
  await mysql.sql("CREATE TABLE tag (id INT PRIMARY KEY); INSERT INTO tag VALUES (3)");
  const gateway = await start();
  const changes = await changesAfter(gateway, mysql, async () => {
    await gateway.stop();
    await mysql.sql(`SET sql_log_bin = 0, foreign_key_checks = 0; ALTER TABLE tag ADD FOREIGN KEY (id) REFERENCES cart (id) ON DELETE CASCADE;
      SET sql_log_bin = 1, foreign_key_checks = 1; DELETE FROM cart WHERE id = 3`);
    await gateway.start();
  });
  expect(outline(changes, home)).toContain("cascade null");
  expect(await settled(gateway, mysql)).toEqual({ line: "rows", tag: "rows" });
});

const rewrite = (path: string, change: (text: string) => string) =>
  writeFileSync(path, change(readFileSync(path, "latin1")), "latin1");

test("a store that is lost or damaged is loaded again, and is no halt", async () => {
  await mysql.sql("UPDATE line SET note = 'genuine'");
  const gateway = await start();
  for (const damage of [
    (path: string) => rmSync(path),
    (path: string) => truncateSync(path, statSync(path).size >> 1),
    (path: string) => rewrite(path, (text) => "\xff".repeat(text.length)),
    (path: string) => rewrite(path, (text) => text.replaceAll("genuine", "altered")),
  ]) {
    await gateway.stop();
    filesOf(gateway).forEach(damage);
    await gateway.start();
    expect(await settled(gateway, mysql)).toEqual({ line: "rows" });
    const [{ before }] = await changesAfter(gateway, mysql, "DELETE FROM cart WHERE id = 2");
    expect(before).toEqual({ id: 3, cart: 2, tenant: 2, note: "genuine" });
    await mysql.sql("INSERT INTO cart VALUES (2, '', 2); INSERT INTO line VALUES (3, 2, 2, 'genuine')");
  }
});

test("a store that cannot be made gives notices, says so, and is made once it can be", async () => {
  const gateway = await start({ "cascade-store-size": 0 });
  expect(await settled(gateway, mysql)).toEqual({ line: "turned_off" });
  expect(existsSync(storeOf(gateway))).toBe(false);
  await gateway.stop();
  await gateway.start({ "cascade-store-size": "1MB" }, { env: { NODE_OPTIONS: `--require=${NO_SQLITE}` } });
  expect(await settled(gateway, mysql)).toEqual({ line: "store_failed" });
  expect(await lines(gateway, "DELETE FROM cart WHERE id = 1")).toEqual(["delete cart 1", "cascade line"]);
  await gateway.stop();
  await gateway.start();
  await expectRows(gateway);
});

test("an accepted gap has the copies loaded again", async () => {
  const gateway = await start();
  await mysql.sql("SET binlog_format = STATEMENT; UPDATE line SET cart = 3 WHERE id = 1; SET binlog_format = ROW");
  await gateway.halted();
  await gateway.resume({ acceptGap: true });
  await settled(gateway, mysql);
  expect(await lines(gateway, "DELETE FROM cart WHERE id = 3")).toEqual([
    "delete line 1",
    "delete line 4",
    "delete cart 3",
  ]);
});

test("the store keeps to its size, spares the tables that fit, and takes one back once it has shrunk", async () => {
  await mysql.sql(
    `CREATE TABLE big (id INT PRIMARY KEY, cart INT, note TEXT, FOREIGN KEY (cart) REFERENCES cart (id) ON DELETE CASCADE)`,
  );
  const gateway = await start({ "cascade-store-size": "1MB" });
  await mysql.sql(`INSERT INTO big SELECT n, 1, REPEAT('x', 500) FROM ${numbers(5000)}`);
  expect(await settled(gateway, mysql)).toEqual({ big: "over_size", line: "rows" });
  expect(filesOf(gateway).reduce((sum, path) => sum + statSync(path).size, 0)).toBeLessThanOrEqual(1e6);
  expect(await lines(gateway, "DELETE FROM cart WHERE id = 2")).toEqual([
    "delete line 3",
    "delete cart 2",
    "cascade big",
  ]);
  await mysql.sql("DELETE FROM big WHERE id > 10; ANALYZE TABLE big");
  await gateway.reaches(({ cascades }) => cascades.tables.every(({ state }) => state === "rows"));
});

test("a column that is newly excluded leaves the store, and a grant brings a table into it", async () => {
  await mysql.sql(`UPDATE line SET note = 'canary'; CREATE USER ${home};
    GRANT REPLICATION SLAVE, REPLICATION CLIENT, REFERENCES ON *.* TO ${home}`);
  const gateway = await start({}, `mysql://${home}@127.0.0.1:${mysql.port}`);
  expect(await settled(gateway, mysql)).toEqual({ line: "hidden" });
  await mysql.sql(`GRANT SELECT ON *.* TO ${home}`);
  await gateway.reaches(({ cascades }) => cascades.tables[0]?.state === "rows");
  const holdsCanary = () => filesOf(gateway).some((path) => readFileSync(path).includes("canary"));
  expect(holdsCanary()).toBe(true);
  await gateway.stop();
  await gateway.start({ "exclude-columns": `${home}.line.note` });
  await expectRows(gateway);
  expect(holdsCanary()).toBe(false);
});
