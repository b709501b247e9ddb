import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { Capture } from "../../src/model/capture.ts";
import { startMysql } from "../support/mysql.ts";
import type { Mysql } from "../support/mysql.ts";
import { assemble, newAssembler, outline, record } from "./recording.ts";

let mysql: Mysql;
let home: string;
beforeAll(async () => {
  // From 9.6 on, this is what keeps cascades out of the binary log.
  mysql = await startMysql(["--loose-innodb-native-foreign-keys=ON"]);
});
afterAll(() => mysql.destroy());

const FAMILY = `
  CREATE TABLE owners (id INT PRIMARY KEY, Code INT UNIQUE, name TEXT);
  CREATE TABLE pets (id INT PRIMARY KEY, owner INT, CONSTRAINT own FOREIGN KEY (owner) REFERENCES owners (id) ON DELETE CASCADE);
  CREATE TABLE toys (id INT PRIMARY KEY, pet INT, FOREIGN KEY (pet) REFERENCES pets (id) ON DELETE SET NULL);
  CREATE TABLE cars (id INT PRIMARY KEY, code INT UNIQUE, FOREIGN KEY (code) REFERENCES owners (code) ON UPDATE CASCADE);
  CREATE TABLE fines (id INT PRIMARY KEY, code INT, FOREIGN KEY (code) REFERENCES cars (code) ON UPDATE SET NULL);
  CREATE TABLE notes (id INT PRIMARY KEY);
  INSERT INTO owners VALUES (1, 1, ''), (2, 2, ''); INSERT INTO pets VALUES (1, 1); INSERT INTO toys VALUES (1, 1);
  INSERT INTO cars VALUES (2, 2); INSERT INTO notes VALUES (1)`;

beforeEach(async () => {
  home = await mysql.newDatabase();
  await mysql.sql(FAMILY);
});

const changesOf = async (write: string, options = {}) => outline(await assemble(mysql, write, options), home);
const DELETE = "DELETE FROM owners WHERE id = 1";

test("a delete reaches children and grandchildren, after the transaction's rows", async () => {
  const changes = await assemble(mysql, `BEGIN; ${DELETE}; INSERT INTO notes VALUES (2); COMMIT`);
  expect(outline(changes, home)).toEqual(["delete owners 1", "insert notes 2", "cascade pets", "cascade toys"]);
  expect(changes[2].foreignKey).toEqual({
    schema: home,
    table: "owners",
    columns: ["owner"],
    parentColumns: ["id"],
    onDelete: "cascade",
    onUpdate: "none",
  });
});

test.each([
  ["UPDATE owners SET code = 5 WHERE id = 2", ["update owners 2", "cascade cars", "cascade fines"]],
  ["UPDATE owners SET name = 'x' WHERE id = 2", ["update owners 2"]],
  ["INSERT INTO owners VALUES (3, 3, '')", ["insert owners 3"]],
  ["DELETE FROM cars", ["delete cars 2"]],
  [`SET foreign_key_checks = 0; ${DELETE}; SET foreign_key_checks = 1`, ["delete owners 1"]],
  ["DELETE FROM notes WHERE id IN (SELECT id FROM owners)", ["delete notes 1"]],
  ["REPLACE INTO owners VALUES (1, 1, 'x')", ["delete owners 1", "insert owners 1", "cascade pets", "cascade toys"]],
  [
    `XA START 'a'; ${DELETE}; XA END 'a'; XA PREPARE 'a'; XA COMMIT 'a'`,
    ["delete owners 1", "cascade pets", "cascade toys"],
  ],
  [`XA START 'a'; ${DELETE}; XA END 'a'; XA PREPARE 'a'; XA ROLLBACK 'a'`, []],
])("%s", async (write, expected) => {
  expect(await changesOf(write)).toEqual(expected);
});

test("a table that a parent's trigger changes is not taken for a parent", async () => {
  await mysql.sql("CREATE TRIGGER tidy AFTER INSERT ON owners FOR EACH ROW DELETE FROM notes");
  expect(await changesOf("INSERT INTO owners VALUES (3, 3, ''); INSERT INTO notes VALUES (2)")).toEqual([
    "insert owners 3",
    "delete notes 1",
    "insert notes 2",
  ]);
});

test("a table that refers to itself is told of once", async () => {
  await mysql.sql(`CREATE TABLE tree (id INT PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES tree (id) ON DELETE CASCADE);
    INSERT INTO tree VALUES (1, NULL), (2, 1)`);
  expect(await changesOf("DELETE FROM tree WHERE id = 1")).toEqual(["delete tree 1", "cascade tree"]);
});

test.each(["binlog_format = ROW", "binlog_format = STATEMENT", "binlog_row_image = MINIMAL"])(
  "an uncaptured parent reaches a captured grandchild, with %s",
  async (setting) => {
    const write = `SET ${setting}; ${DELETE}; SET binlog_format = ROW, binlog_row_image = FULL`;
    expect(await changesOf(write, { capture: new Capture({ include: [`${home}.toys`] }) })).toEqual(["cascade toys"]);
  },
);

test("keys are read once, and again after DDL", async () => {
  let queries = 0;
  const query = (sql: string) => (queries++, mysql.sql(sql));
  const { count } = await record(mysql, "DO 0");
  const { feed, committed } = newAssembler(mysql, count, { query });
  const run = async (write: string) => {
    await feed(...(await record(mysql, write)).transactions);
    return outline(committed().at(-1), home);
  };
  await run(DELETE);
  const asked = queries;
  expect(await run("DELETE FROM pets; INSERT INTO pets VALUES (2, 2); DELETE FROM pets")).toContain("cascade toys");
  expect(queries).toBe(asked);
  await run("ALTER TABLE pets DROP FOREIGN KEY own; DELETE FROM cars");
  expect(await run("DELETE FROM owners")).toEqual(["delete owners 2"]);
});

test("DDL on tables with no part in a key reads no keys", async () => {
  let queries = 0;
  const { feed } = newAssembler(mysql, (await record(mysql, "DO 0")).count, {
    query: (sql: string) => ((queries += Number(/KEY_COLUMN_USAGE|GRANTS/.test(sql))), mysql.sql(sql)),
  });
  await feed(...(await record(mysql, DELETE)).transactions);
  const asked = queries;
  const unrelated = "CREATE TABLE other (id INT); TRUNCATE notes; ALTER TABLE notes ADD x INT; DROP TABLE other";
  await feed(...(await record(mysql, `${unrelated}; DELETE FROM cars`)).transactions);
  expect(queries).toBe(asked);
});

test("keys follow a parent that is renamed, and so do its columns", async () => {
  const { feed, committed } = newAssembler(mysql, (await record(mysql, "DO 0")).count);
  for (const write of [
    DELETE,
    "ALTER TABLE owners RENAME TO people, RENAME COLUMN code TO tag",
    "UPDATE people SET tag = 7",
  ]) {
    await feed(...(await record(mysql, write)).transactions);
  }
  expect(outline(committed().at(-1), home)).toEqual(["update people 2", "cascade cars", "cascade fines"]);
});

test.each([
  [
    "RENAME TABLE owners TO people",
    ["rename owners people", "cascade cars", "cascade pets", "cascade fines", "cascade toys"],
  ],
  ["SET foreign_key_checks = 0; DROP TABLE pets; SET foreign_key_checks = 1", ["drop pets", "cascade toys"]],
])("a gateway that lags behind %s tells of the children there", async (ddl, expected) => {
  expect(await changesOf(`${DELETE}; ${ddl}`)).toEqual(["delete owners 1", ...expected]);
});

test("a notice that was put off to later DDL is not lost at a reconnect between the two", async () => {
  const { transactions, count } = await record(mysql, `${DELETE}; ALTER TABLE pets DROP FOREIGN KEY own`);
  const { feed, committed } = newAssembler(mysql, count + 1n, { countAtReconnect: count + 2n });
  await feed(transactions[1]);
  expect(outline(committed()[0], home)).toEqual(["alter pets", "cascade pets", "cascade toys"]);
});

test("a child, or a table between, in a schema that the account cannot see is not passed over", async () => {
  await mysql.sql(`CREATE USER blind; GRANT SELECT ON ${home}.* TO blind; CREATE DATABASE hidden;
    CREATE TABLE hidden.pages (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES ${home}.notes (id) ON DELETE CASCADE);
    CREATE TABLE words (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES hidden.pages (id) ON DELETE CASCADE)`);
  const account = await mysql.connect({ user: "blind" });
  const query = async (sql: string) => (await account.query(sql))[0];
  const write = "DELETE FROM notes; INSERT INTO notes VALUES (1); UPDATE owners SET name = RAND()";
  const notices = async (include: string[]) =>
    (await changesOf(write, { query, capture: new Capture({ include }) })).filter((line) => line.startsWith("cascade"));
  expect(await notices([])).toEqual(["cascade words", "cascade null"]);
  expect(await notices([`${home}.*`])).toEqual(["cascade words"]);
  await mysql.sql("DROP TABLE words");
  await account.end();
});

test("a gateway that lags behind one key of several tells of it when it sees it go", async () => {
  expect(await changesOf(`${DELETE}; ALTER TABLE pets DROP FOREIGN KEY own`)).toEqual([
    "delete owners 1",
    "alter pets",
    "cascade pets",
    "cascade toys",
  ]);
});

test("a gateway that lags behind a child's rename tells again under the new name", async () => {
  const changes = await changesOf(`${DELETE}; RENAME TABLE toys TO games`);
  expect(changes.slice(-2)).toEqual(["rename toys games", "cascade games"]);
});

test.each([
  ["USAGE ON *.*", [], ["cascade null"]],
  ["SELECT ON *.*", [], ["cascade pets", "cascade toys"]],
  ["SELECT ON $.*", [], ["cascade pets", "cascade toys", "cascade null"]],
  ["SELECT ON $.*", ["$.*"], ["cascade pets", "cascade toys"]],
  ["REFERENCES ON $.*", ["$.*"], ["cascade pets", "cascade toys"]],
  ["INSERT, SELECT ON `d_%`.*", ["db*.*"], ["cascade pets", "cascade toys"]],
  ["SELECT ON `d\\_%`.*", ["$.*"], ["cascade null"]],
  ["SELECT (id) ON $.pets", ["$.pets"], ["cascade null"]],
  ["SELECT ON $.pets", [], ["cascade pets", "cascade null"]],
  ["SELECT ON $.pets", ["$.pets"], ["cascade pets"]],
])("an account whose role has %s, capturing %j", async (grant, include, expected) => {
  await mysql.sql(
    `CREATE ROLE r${home}; GRANT ${grant.replace("$", home)} TO r${home}; CREATE USER ${home} DEFAULT ROLE r${home}`,
  );
  const account = await mysql.connect({ user: home });
  const query = async (sql: string) => (await account.query(sql))[0];
  const capture = new Capture({ include: include.map((pattern) => pattern.replace("$", home)) });
  const changes = await changesOf(DELETE, { query, capture });
  expect(changes.filter((line) => line.startsWith("cascade"))).toEqual(expected);
  await account.end();
});
