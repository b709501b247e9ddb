import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import type { Gateway } from "../../support/gateway.ts";
import { startMysql } from "../../support/mysql.ts";
import type { Mysql } from "../../support/mysql.ts";
import { outline } from "../recording.ts";
import { Copy } from "./copy.ts";
import { FILLED_CARTS, UNLOGGED_CASCADES, changesAfter, settled } from "./rig.ts";

let mysql: Mysql;
let gateway: Gateway;
let home: string;
beforeAll(async () => {
  mysql = await startMysql(UNLOGGED_CASCADES);
  gateway = await startGateway(mysql, { exclude: "*.unseen*", "exclude-columns": "*.*.secret*" });
});
afterAll(() => Promise.all([gateway.destroy(), mysql.destroy()]));
beforeEach(async () => {
  home = await mysql.newDatabase();
  return () => mysql.sql(`DROP DATABASE ${home}`);
});

const states = () => settled(gateway, mysql, home);
const lines = async (write: string) => outline(await changesAfter(gateway, mysql, write), home);
const ON = (parent: string, rules = "ON DELETE CASCADE", column = "up") =>
  `FOREIGN KEY (${column}) REFERENCES ${parent} ${rules}`;

test.each([
  ["UPDATE cart SET id = 9 WHERE id = 1", ["update line 1", "update line 2", "delete cart 1", "insert cart 9"]],
  ["REPLACE INTO cart VALUES (9, 'ann', 1)", ["delete line 1", "delete line 2", "delete cart 1", "insert cart 9"]],
  [
    "BEGIN; DELETE FROM cart WHERE id = 2; INSERT INTO cart VALUES (2, '', 2); INSERT INTO line VALUES (7, 2, 2, ''); COMMIT",
    ["delete line 3", "delete cart 2", "insert cart 2", "insert line 7"],
  ],
  ["SET foreign_key_checks = 0; DELETE FROM cart WHERE id = 1; SET foreign_key_checks = 1", ["delete cart 1"]],
  ["TRUNCATE line; DELETE FROM cart WHERE id = 1", ["truncate line", "delete cart 1"]],
  ["CREATE INDEX t ON line (tenant); DELETE FROM cart WHERE id = 2", ["alter line", "delete line 3", "delete cart 2"]],
  ["ALTER TABLE cart ADD x INT; DELETE FROM cart WHERE id = 2", ["alter cart", "delete line 3", "delete cart 2"]],
])("%s", async (write, expected) => {
  await mysql.sql(FILLED_CARTS);
  await states();
  expect(await lines(write)).toEqual(expected);
});

test("a tenant gets no message at all for another tenant's delete", async () => {
  await mysql.sql(FILLED_CARTS);
  const { checkpoint: from } = await gateway.caughtUp(mysql);
  await lines("DELETE FROM cart WHERE id = 1");
  expect((await gateway.drain({ from, where: { tenant: 2 } })).messages).toEqual([]);
  expect((await gateway.drain({ from, where: { tenant: 1 } })).messages[0].changes).toHaveLength(3);
});

test("a cascade passes through an uncaptured parent and an uncaptured table between", async () => {
  await mysql.sql(`CREATE TABLE unseen_top (id INT PRIMARY KEY); CREATE TABLE unseen_middle (id INT PRIMARY KEY, up INT, word TEXT);
    CREATE TABLE leaf (id INT PRIMARY KEY, up INT, ${ON("unseen_middle (id)", "ON DELETE SET NULL")});
    INSERT INTO unseen_top VALUES (1); INSERT INTO unseen_middle VALUES (5, 1, 'x'); INSERT INTO leaf VALUES (8, 5);
    ALTER TABLE unseen_middle ADD ${ON("unseen_top (id)")}`);
  expect(await states()).toEqual({ leaf: "rows" });
  expect(await changesAfter(gateway, mysql, "DELETE FROM unseen_top")).toEqual([
    { op: "update", schema: home, table: "leaf", key: { id: 8 }, before: { id: 8, up: 5 }, after: { id: 8, up: null } },
  ]);
});

test("a row that was loaded has the very image that the stream gave it, and moves with a key that is part of its own", async () => {
  await mysql.sql(`CREATE TABLE top (id BIGINT UNSIGNED PRIMARY KEY); INSERT INTO top VALUES (18446744073709551615);
    CREATE TABLE wide (up BIGINT UNSIGNED, \`naïve "x"\` VARCHAR(9), f FLOAT, d DECIMAL(9,2), at TIMESTAMP(3), j JSON, b BLOB, s SET('a','b'),
      g POINT, twice DOUBLE AS (f * 2), hidden INT INVISIBLE, secret TEXT, PRIMARY KEY (\`naïve "x"\`, up))`);
  const [{ after }] = await changesAfter(
    gateway,
    mysql,
    `INSERT INTO wide VALUES (18446744073709551615, 'é\\n\\t😀', 0.1, 2.5, NOW(3), '{"a":[1,"}"]}', X'00ff', 'a,b', POINT(1, 2), DEFAULT, 's')`,
  );
  await mysql.sql(`ALTER TABLE wide ADD ${ON("top (id)", "ON UPDATE CASCADE")}`);
  expect(await states()).toEqual({ wide: "rows" });
  const [gone, come] = await changesAfter(gateway, mysql, "UPDATE top SET id = 5");
  expect(JSON.stringify(gone.before)).toBe(JSON.stringify(after));
  expect(come).toMatchObject({ op: "insert", key: { up: "5" }, after: { ...after, up: "5" } });
});

test.each([
  ["utf8mb4_0900_ai_ci", "Straße", ["STRASSE", "straße", "Straße "]],
  ["utf8mb4_0900_as_ci", "é", ["É", "e", "e\u0301"]],
  ["utf8mb4_0900_as_cs", "é", ["É", "é", "e\u0301"]],
  ["utf8mb4_unicode_ci", "a😀", ["A😀  ", "a😁", "a"]],
  ["utf8mb4_general_ci", "订单", ["订单 ", "订"]],
  ["utf8mb4_bin", "a", ["a  ", "A"]],
  ["utf8mb4_0900_bin", "a", ["a ", "a"]],
  ["latin1_swedish_ci", "Ü", ["y ", "u", "ü"]],
])("text keys match as they do in %s", async (collation, parent, children) => {
  await mysql.sql(`CREATE TABLE top (id VARCHAR(20) PRIMARY KEY) COLLATE ${collation};
    CREATE TABLE leaf (id INT AUTO_INCREMENT PRIMARY KEY, up VARCHAR(30), ${ON("top (id)")}) COLLATE ${collation}`);
  const changes = await changesAfter(gateway, mysql, () =>
    mysql.sql(
      `SET foreign_key_checks = 0; INSERT INTO leaf (up) VALUES ?; SET foreign_key_checks = 1; INSERT INTO top VALUES (?); DELETE FROM top`,
      [children.map((child) => [child]), parent],
    ),
  );
  expect(outline(changes, home).filter((line) => line.startsWith("delete leaf"))).not.toEqual([]);
  await new Copy().apply(changes).expectAsIn(mysql, home, ["leaf"]);
});

test.each([
  ["collation", "VARCHAR(9) COLLATE utf8mb4_cs_0900_ai_ci", "up VARCHAR(9) COLLATE utf8mb4_cs_0900_ai_ci"],
  ["key_type", "DOUBLE", "up DOUBLE"],
  ["generated_column", "INT", "up INT, twice INT AS (up * 2)"],
  ["excluded_column", "INT", "secret_up INT"],
])("a table with a %s that cannot be followed gets notices, and status says why", async (reason, parent, child) => {
  const [column] = child.split(" ");
  await mysql.sql(`CREATE TABLE top (id ${parent} PRIMARY KEY);
    CREATE TABLE leaf (id INT PRIMARY KEY, ${child}, ${ON("top (id)", "ON DELETE SET NULL", column)});
    INSERT INTO top VALUES (1); INSERT INTO leaf (id, ${column}) VALUES (1, 1)`);
  expect(await states()).toEqual({ leaf: reason });
  expect(await lines("DELETE FROM top")).toEqual(["delete top 1", "cascade leaf"]);
  const { text } = await gateway.request("GET", "/metrics");
  expect(text).toContain(`tailrace_cascade_notice_tables{reason="${reason}"} 1`);
});

test("where the outcome depends on the order of two rules, no row is guessed", async () => {
  await mysql.sql(`CREATE TABLE top (id INT PRIMARY KEY, code INT UNIQUE);
    CREATE TABLE leaf (id INT PRIMARY KEY, up INT, CONSTRAINT a ${ON("top (code)")}, CONSTRAINT b ${ON("top (id)", "ON DELETE SET NULL")});
    INSERT INTO top VALUES (1, 1), (2, 3), (3, 2); INSERT INTO leaf VALUES (1, 1), (2, 2)`);
  expect(await lines("DELETE FROM top WHERE id = 3")).toEqual(["delete leaf 2", "delete top 3"]);
  expect(await lines("DELETE FROM top WHERE id = 1")).toEqual(["delete top 1", "cascade leaf", "cascade leaf"]);
  expect(await states()).toEqual({ leaf: "rows" });
});

test.each([
  ["an unlogged write", "SET sql_log_bin = 0; UPDATE leaf SET n = 9; SET sql_log_bin = 1; UPDATE leaf SET n = 1"],
  ["a write as text", "SET binlog_format = STATEMENT; UPDATE unseen SET up = 1; SET binlog_format = ROW"],
  ["a write in part", "SET binlog_row_image = MINIMAL; UPDATE unseen SET up = 1; SET binlog_row_image = FULL"],
  ["a new column", "ALTER TABLE leaf ADD more INT DEFAULT 4"],
  ["a parent's rename", "RENAME TABLE unseen TO unseen_now"],
  [
    "a changed rule",
    `ALTER TABLE leaf DROP FOREIGN KEY own; ALTER TABLE leaf ADD ${ON("unseen (id)", "ON DELETE SET NULL")}`,
  ],
])("after %s the copy is loaded again, and is right", async (_, write) => {
  await mysql.sql(`CREATE TABLE top (id INT PRIMARY KEY); CREATE TABLE unseen (id INT PRIMARY KEY, up INT, ${ON("top (id)")});
    CREATE TABLE leaf (id INT PRIMARY KEY, up INT, n INT, CONSTRAINT own ${ON("unseen (id)")});
    INSERT INTO top VALUES (1), (2); INSERT INTO unseen VALUES (1, 1), (2, 2); INSERT INTO leaf VALUES (1, 1, 0), (2, 2, 0)`);
  await states();
  await mysql.sql(write);
  expect(await states()).toEqual({ leaf: "rows" });
  const copy = await new Copy().read(mysql, home, ["leaf"]);
  const changes = await changesAfter(gateway, mysql, "DELETE FROM top WHERE id = 1");
  await copy.apply(changes.filter(({ table }) => table === "leaf")).expectAsIn(mysql, home, ["leaf"]);
});

test("a gateway that lags does not take a later rule for the one that a table was created with", async () => {
  await gateway.stop();
  await mysql.sql(`${FILLED_CARTS}; DELETE FROM cart WHERE id = 1; ALTER TABLE line DROP FOREIGN KEY own;
    ALTER TABLE line ADD ${ON("cart (id)", "ON DELETE SET NULL", "cart")}`);
  await gateway.start();
  await states();
  const { messages } = await gateway.drain({ tables: `${home}.*` });
  const deleting = messages.find(({ changes }) => changes.some(({ op }) => op === "delete"));
  expect(outline(deleting.changes, home)).toEqual(["delete cart 1", "cascade line"]);
});
