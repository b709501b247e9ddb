import { afterAll, expect, test } from "vitest";
import { foldName } from "../../src/model/name-case.ts";
import { parseStatement } from "../../src/mysql/sql/statement.ts";
import { assemble, outline } from "../capture/recording.ts";
import { startMysql } from "../support/mysql.ts";
import { Random } from "../support/random.ts";

const mysql = await startMysql();
afterAll(() => mysql.destroy());
const home = await mysql.newDatabase();

const ER_PARSE_ERROR = 1064;
const CONTEXT = {
  schema: "home",
  ansiQuotes: false,
  backslashEscapes: true,
  serverVersion: 99_999,
  foldsNames: false,
  isAtomicDdl: true,
};

/** Each statement that is read, with `@` for the name, and what it does to which tables. */
const STATEMENTS = {
  "CREATE TABLE @ (id INT)": "create @",
  "CREATE TABLE IF NOT EXISTS @ LIKE t": "create @",
  "CREATE TABLE t LIKE @": "create t",
  "CREATE TABLE @.t (@ INT)": "create @.t",
  "CREATE TABLE s.@(id INT)": "create s.@",
  "CREATE TABLE @ . @ (id INT)": "create @.@",
  "CREATE INDEX @ ON @ (@)": "alter @",
  "DROP INDEX @ ON @": "alter @",
  "ALTER TABLE @ ADD @ INT": "alter @",
  "ALTER TABLE @ RENAME u": "rename @ u",
  "ALTER TABLE t RENAME @": "rename t @",
  "ALTER TABLE t RENAME TO @, DROP @": "rename t @, alter @",
  "ALTER TABLE t RENAME COLUMN @ TO c": "alter t",
  "ALTER TABLE t ORDER BY c, @, RENAME u": "rename t u, alter u",
  "ALTER TABLE t EXCHANGE PARTITION @ WITH TABLE @": "alter t, alter @",
  "RENAME TABLE @ TO u, t TO @": "rename @ u, rename t @",
  "TRUNCATE @": "truncate @",
  "TRUNCATE TABLE @": "truncate @",
  "REPAIR TABLE @, t QUICK": "alter @, alter t",
  "DROP TABLE @, t": "drop @, drop t",
  "DROP DATABASE @": "drop @.null",
  "INSERT @ VALUES (1)": "write @",
  "REPLACE LOW_PRIORITY INTO @ SET c = 1": "write @",
  "UPDATE @ SET c = 1": "write @",
  "UPDATE IGNORE t @ JOIN u SET @.c = 1": "write t",
  "UPDATE (@ JOIN u) SET @.c = 1": "write @",
  "UPDATE t, @ SET @ . c = 1": "write @",
  "WITH @ AS (SELECT 1) UPDATE t SET c = 1": "write t",
  "DELETE FROM @": "write @",
  "DELETE QUICK FROM @ WHERE c": "write @",
  "DELETE @ FROM t, @": "write @",
  "DELETE FROM @ USING t AS @": "write t",
  "LOAD DATA INFILE 'f' INTO TABLE @": "write @",
};

/** No table of these statements exists, so the server only reads them. A name must not have changed their meaning. */
const isAccepted = (statement: string) =>
  mysql.sql("PREPARE probe FROM ?", [statement]).then(
    () => true,
    ({ errno }) => errno !== ER_PARSE_ERROR,
  );

function meaningOf(text: string) {
  try {
    const statement: any = parseStatement(text, CONTEXT);
    return outline(statement.notices ?? statement.tables.map((name) => ({ op: "write", ...name })), "home").join(", ");
  } catch (error) {
    return String(error);
  }
}

function randomNames(count: number) {
  const pieces = "0 1 9 e E x b n _ $ a é ß İ 学 ѧ \u00a0 \u2003 \u3000 \ufeff \uffff \u0080 \u2028 0x 0b 1e".split(
    " ",
  );
  const random = new Random(1);
  return [...new Set(random.list(count, () => random.list(random.int(1, 4), () => random.pick(pieces)).join("")))];
}

test("any name that MySQL takes without quotes is read in every statement", async () => {
  const keywords = await mysql.sql("SELECT LOWER(WORD) AS word FROM information_schema.KEYWORDS");
  const misread: string[] = [];
  let tried = 0;
  for (const name of [...keywords.map(({ word }) => word), ...randomNames(300)]) {
    if (!(await isAccepted(`CREATE TABLE ${name} LIKE ${name}`))) continue;
    tried++;
    for (const [template, meaning] of Object.entries(STATEMENTS)) {
      const [statement, expected] = [template, meaning].map((text) => text.replaceAll("@", () => name));
      const actual = meaningOf(statement);
      if (actual !== expected && (await isAccepted(statement))) misread.push(`${statement}: ${actual}`);
    }
  }
  expect(misread).toEqual([]);
  expect(tried).toBeGreaterThan(500);
});

test("a notice has the name that the rows have", async () => {
  for (const name of randomNames(30)) {
    if (!(await isAccepted(`CREATE TABLE ${name} LIKE ${name}`))) continue;
    const changes = await assemble(mysql, `CREATE TABLE ${name} (id INT); INSERT ${name} VALUES (1); TRUNCATE ${name}`);
    expect(outline(changes, home)).toEqual([`create ${name}`, `insert ${name}`, `truncate ${name}`]);
  }
});

test("every character is folded as the server folds it", async () => {
  const codes = Array.from({ length: 0xff_ff }, (_, i) => i + 1).filter((code) => code < 0xd8_00 || code > 0xdf_ff);
  const all = codes.map((code) => String.fromCharCode(code)).join("");
  const [{ folded }] = await mysql.sql("SELECT LOWER(CONVERT(? USING utf8mb3) COLLATE utf8mb3_general_ci) AS folded", [
    all,
  ]);
  expect(foldName(all) === folded).toBe(true);
});

test.each([
  ["laid out as the server would", "CREATE TABLE `学` (\n  `id` int DEFAULT NULL\n) ENGINE=InnoDB"],
  ["made by a query", "CREATE TABLE 学 SELECT 1 AS id LIMIT 0"],
  ["partitioned and made by a query", "CREATE TABLE 学 (id INT) PARTITION BY HASH (id) SELECT 1 AS id LIMIT 0"],
  ["given a key by the server", "SET sql_generate_invisible_primary_key = ON; CREATE TABLE 学 (id INT)"],
  ["like a temporary one", "CREATE TEMPORARY TABLE t (id INT); CREATE TABLE 学 LIKE t"],
])("a gbk session's table whose name is valid UTF-8 too keeps that name when it is %s", async (_, statements) => {
  const database = await mysql.newDatabase();
  const session = await mysql.connect({ database, charset: "gbk" });
  const changes = await assemble(mysql, () => session.query(statements));
  await session.end();
  expect(outline(changes, database)).toEqual(["create 学"]);
});

test("a no-break space ends a name in latin1, and is part of it in UTF-8", async () => {
  for (const [charset, name] of [
    ["latin1", "é"],
    ["utf8mb4", "é\u00a0"],
  ]) {
    const database = await mysql.newDatabase();
    const session = await mysql.connect({ database, charset });
    const changes = await assemble(mysql, () =>
      session.query("CREATE TABLE é\u00a0(id INT); INSERT é\u00a0 VALUES (1)"),
    );
    await session.end();
    expect(outline(changes, database)).toEqual([`create ${name}`, `insert ${name}`]);
  }
});

test("a MEMORY table that a restart emptied keeps its name on a latin1 server", async () => {
  const database = await mysql.newDatabase();
  await mysql.sql("CREATE TABLE café (id INT) ENGINE = MEMORY");
  await mysql.restart("SIGKILL", ["--character-set-server=latin1", "--collation-server=latin1_bin"]);
  expect(outline(await assemble(mysql, `SELECT * FROM ${database}.café`), database)).toEqual(["truncate café"]);
});
