import { join } from "node:path";
import { SignJWT } from "jose";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { recover } from "../../../src/log/recovery.ts";
import { changesOf, startGateway, until } from "../../support/gateway.ts";
import type { Gateway } from "../../support/gateway.ts";
import { sharedShop } from "../../support/rig.ts";

const SECRET = "a-secret-that-is-long-enough-for-hs256";
const mysql = sharedShop();
let gateway: Gateway;
beforeAll(async () => {
  gateway = await startGateway(mysql, { token: "reader-token-0123456789", "jwt-secret": SECRET });
});
afterAll(() => gateway.destroy());

const tablesOf = async (server: Gateway, schema: string) =>
  (await server.get("/v1/tables")).tables.filter((table) => table.schema === schema);

/** What the log of a gateway holds on its disk. It is stopped, so that recovery may read it. */
async function storedBy(server: Gateway) {
  await server.stop("SIGKILL");
  const { tables, tip, segments } = await recover(join(server.dataDir, "log"));
  return { tables, end: tip!.address, segments };
}

describe("GET /v1/tables", () => {
  test("has the tables that were there before the feed began, with no row seen", async () => {
    const columns = [
      { name: "id", type: "int", nullable: false },
      { name: "note", type: "longtext", nullable: true },
    ];
    expect(await gateway.get("/v1/tables")).toEqual({
      tables: [{ schema: "shop", table: "orders", key: ["id"], columns }],
    });
  });

  test("follows DDL", async () => {
    const schema = await mysql.newDatabase();
    const after = async (statements: string) => {
      await mysql.sql(statements);
      await gateway.caughtUp(mysql);
      const outline = async () =>
        (await tablesOf(gateway, schema)).map(
          ({ table, key, columns }) => `${table} ${key} ${columns.map(({ name }) => name)}`,
        );
      return expect.poll(outline);
    };
    await (
      await after("CREATE TABLE a (x INT, y INT, PRIMARY KEY (y, x)); CREATE TABLE b (z INT)")
    ).toEqual(["a y,x x,y", "b null z"]);
    await (await after("ALTER TABLE a RENAME COLUMN x TO w; RENAME TABLE b TO c")).toEqual(["a y,w w,y", "c null z"]);
    await (await after("DROP TABLE a")).toEqual(["c null z"]);
    await (await after(`DROP DATABASE ${schema}`)).toEqual([]);
  });

  test("shows a token only its tables, its columns and the key", async () => {
    const schema = await mysql.newDatabase();
    await mysql.sql("CREATE TABLE t (id INT PRIMARY KEY, shown INT, hidden INT); CREATE TABLE other LIKE t");
    await until(async () => (await tablesOf(gateway, schema)).length === 2);
    const token = await new SignJWT({ tables: [`${schema}.t`], columns: ["shown"] })
      .setProtectedHeader({ alg: "HS256" })
      .setExpirationTime("1h")
      .sign(Buffer.from(SECRET));
    const { body } = await gateway.request("GET", "/v1/tables", { token });
    expect(body.tables).toMatchObject([{ table: "t", columns: [{ name: "id" }, { name: "shown" }] }]);
    expect((await gateway.request("GET", "/v1/tables", { token: null })).status).toBe(401);
  });

  test("spells types from a table map as the catalogue does, for an account that sees no table", async () => {
    const schema = await mysql.newDatabase();
    await mysql.sql(`CREATE USER blind; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO blind`);
    const blind = await startGateway({ url: mysql.url.replace("root", "blind") });
    onTestFinished(() => blind.destroy());
    const types =
      `TINYINT;SMALLINT UNSIGNED;YEAR;MEDIUMINT;BIGINT UNSIGNED;FLOAT;DOUBLE;DECIMAL(12,2);DECIMAL(5) UNSIGNED;BIT(1)
      ;BIT(33);DATE;TIME;TIME(3);DATETIME(6);TIMESTAMP NULL;CHAR(255);CHAR(3) CHARSET latin1;BINARY(16);VARCHAR(300)
      ;VARCHAR(9) CHARSET utf8mb3;VARCHAR(9) CHARSET sjis;VARBINARY(7);TINYTEXT;TEXT;MEDIUMBLOB;LONGBLOB;JSON;POINT;GEOMETRY
      ;GEOMETRYCOLLECTION;ENUM('it''s','a,b','\\\\','é') CHARSET latin1;SET('x','y')`.split(";");
    await mysql.sql(`CREATE TABLE t (id INT PRIMARY KEY, ${types.map((type, i) => `c${i} ${type}`).join()})`);
    await mysql.sql("INSERT INTO t (id) VALUES (1)");
    await blind.caughtUp(mysql);
    const rows = await mysql.sql("SHOW COLUMNS FROM t");
    const columns = rows.map((row) => ({ name: row.Field, type: String(row.Type), nullable: row.Null === "YES" }));
    expect(await tablesOf(blind, schema)).toEqual([{ schema, table: "t", key: ["id"], columns }]);
  });
});

describe("rowsChanged", () => {
  const KEYED = `(id INT PRIMARY KEY AUTO_INCREMENT, n INT NOT NULL, s VARCHAR(9), f BOOL, e ENUM('a','B'), KEY i (n), UNIQUE u (s),
    CONSTRAINT positive CHECK (id2 > 0), id2 DECIMAL(5,2) UNSIGNED)`;
  const UNKEYED = "(n INT NOT NULL, s INT, KEY i (n))";
  const UNIQUELY_KEYED = "(n INT NOT NULL, m INT NOT NULL, UNIQUE u (n), KEY i (m))";
  const BINARY = "(id INT PRIMARY KEY, s VARCHAR(9) CHARSET utf8mb4) CHARSET binary";
  const GENERATED = "(n INT, a INT AS (n * 2), b TEXT AS (CONCAT(n, 'x')) STORED)";

  test.for([
    [GENERATED, "ALTER TABLE t MODIFY a INT AS (N*2) COMMENT 'x', MODIFY b TEXT AS (concat(n,'x')) STORED", false],
    [GENERATED, "ALTER TABLE t MODIFY a INT GENERATED ALWAYS AS ((`n` * 2)) VIRTUAL COMMENT 'x'", false],
    [GENERATED, "ALTER TABLE t MODIFY b TEXT AS (CONCAT(n, 'X')) STORED", true],
    [BINARY, "ALTER TABLE t MODIFY s VARCHAR(9) COMMENT 'x'", true],
    [BINARY, "ALTER TABLE t MODIFY s VARCHAR(9) CHARACTER SET utf8mb4 COMMENT 'x'", false],
    [KEYED, "ALTER TABLE t DEFAULT CHARACTER SET = latin1 COLLATE latin1_bin", false],
    [KEYED, "ALTER TABLE t MODIFY s VARCHAR(9), CHARSET binary", true],
    [KEYED, "ALTER TABLE t CONVERT TO CHARACTER SET latin1", true],
    [KEYED, "ALTER TABLE t ADD INDEX (s), ADD UNIQUE KEY (n), DROP INDEX i, ALGORITHM = COPY", false],
    [KEYED, "CREATE UNIQUE INDEX j ON t (n)", false],
    [KEYED, "DROP INDEX u ON t", false],
    [KEYED, "ALTER TABLE t ADD FULLTEXT (s)", false],
    [KEYED, "ALTER TABLE t RENAME INDEX i TO j, ALTER INDEX u INVISIBLE", false],
    [KEYED, "ALTER TABLE t COMMENT = 'DROP n', AUTO_INCREMENT 9", false],
    [KEYED, "ALTER TABLE t ALTER n SET DEFAULT 5, ALTER COLUMN s DROP DEFAULT, DROP CHECK positive", false],
    [KEYED, "ALTER TABLE t MODIFY n INTEGER(11) NOT NULL DEFAULT 5 COMMENT 'x'", false],
    [KEYED, "ALTER TABLE t CHANGE s s varchar(9) DEFAULT NULL COMMENT 'first', MODIFY f BOOLEAN DEFAULT TRUE", false],
    [KEYED, "ALTER TABLE t MODIFY e ENUM('a', 'B') DEFAULT 'a', MODIFY id2 DECIMAL(5, 2) UNSIGNED COMMENT ''", false],
    [KEYED, "ALTER TABLE t MODIFY id INT AUTO_INCREMENT COMMENT 'x'", false],
    [KEYED, "ALTER TABLE t ADD INDEX (s), ADD c INT", true],
    [KEYED, "ALTER TABLE t DROP f", true],
    [KEYED, "ALTER TABLE t CHANGE n N INT NOT NULL", true],
    [KEYED, "ALTER TABLE t MODIFY n BIGINT NOT NULL", true],
    [KEYED, "ALTER TABLE t MODIFY s VARCHAR(9) NOT NULL", true],
    [KEYED, "ALTER TABLE t MODIFY s VARCHAR(9) CHARACTER SET 'binary'", true],
    [KEYED, "ALTER TABLE t MODIFY f BOOL AS (n > 0) STORED", true],
    [KEYED, "ALTER TABLE t MODIFY e ENUM('a','b')", true],
    [
      KEYED,
      "SET SESSION sql_mode = ''; ALTER TABLE t MODIFY s VARCHAR(9) CHARSET ascii; SET SESSION sql_mode = DEFAULT",
      true,
    ],
    [KEYED, "ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (id, n)", true],
    [KEYED, "ALTER TABLE t COMMENT 'x' ENGINE BLACKHOLE", true],
    [UNKEYED, "ALTER TABLE t DROP INDEX i, ADD UNIQUE (n, s)", false],
    [UNKEYED, "ALTER TABLE t ADD CONSTRAINT c UNIQUE USING BTREE (n DESC)", true],
    [UNKEYED, "ALTER TABLE t MODIFY n INT NOT NULL AUTO_INCREMENT", true],
    [UNKEYED, "ALTER TABLE t ADD INDEX (s) PARTITION BY HASH (n)", true],
    [UNIQUELY_KEYED, "ALTER TABLE t DROP INDEX i, ADD UNIQUE (m)", false],
    [UNIQUELY_KEYED, "ALTER TABLE t DROP CONSTRAINT U", true],
  ] as const)("%$: $1 gives $2", async ([definition, statement, rowsChanged]) => {
    const schema = await mysql.newDatabase();
    await mysql.sql(`CREATE TABLE t ${definition}`);
    await until(async () => (await tablesOf(gateway, schema))[0]);
    const { checkpoint } = await gateway.caughtUp(mysql);
    await mysql.sql(statement);
    await gateway.caughtUp(mysql);
    expect(changesOf((await gateway.drain({ from: checkpoint })).messages)).toEqual([
      { op: "alter", schema, table: "t", rowsChanged },
    ]);
  });
});

describe("a gateway that lags", () => {
  const TABLE = "(id INT PRIMARY KEY, tenant INT, KEY i (tenant))";
  const WITHOUT = "(id INT PRIMARY KEY)";

  test("knows of lost columns with no row seen, gives each row its own shape, and still tells indexes from columns", async () => {
    const schema = await mysql.newDatabase();
    const start = await mysql.executed();
    await mysql.sql(`
      CREATE TABLE renamed ${TABLE}; ALTER TABLE renamed DROP INDEX i; ALTER TABLE renamed RENAME COLUMN tenant TO org;
      CREATE TABLE swapped ${TABLE}; CREATE TABLE _new ${WITHOUT}; RENAME TABLE swapped TO _old, _new TO swapped;
      CREATE TABLE remade ${TABLE}; DROP TABLE remade; CREATE TABLE remade ${WITHOUT};
      CREATE TABLE restored ${TABLE}; ALTER TABLE restored DROP tenant; ALTER TABLE restored ADD tenant INT;
      CREATE TABLE grown ${WITHOUT}; INSERT INTO grown VALUES (1); ALTER TABLE grown ADD tenant INT; INSERT INTO grown VALUES (2, 7)`);
    const late = await startGateway(mysql, { start, capture: `${schema}.*`, exclude: `${schema}._new` });
    onTestFinished(() => late.destroy());
    await until(async () => (await tablesOf(late, schema)).length === 6);
    const alters = changesOf((await late.drain({})).messages).filter(({ op }) => op === "alter");
    expect(alters.map(({ rowsChanged }) => rowsChanged)).toEqual([false, true, true, true, true]);

    const { tables, end, segments } = await storedBy(late);
    const lost = Object.fromEntries(tables.allAt(end).map((table) => [table.table, tables.lostAt(table, end)]));
    expect(lost).toEqual({
      renamed: ["tenant"],
      swapped: ["tenant"],
      remade: ["tenant"],
      restored: [],
      grown: [],
      _old: [],
    });

    const span = await segments[0].read(segments[0].first);
    const rows = span.changeStarts.filter((at) => span.bytes.toString("latin1", at, at + 14) === '{"op":"insert"');
    const grown = { schema, table: "grown" };
    const seen = rows.map((at) => [
      tables.at(grown, span.address + at)!.columns.length,
      tables.lostAt(grown, span.address + at),
    ]);
    expect(seen).toEqual([
      [1, []],
      [2, []],
    ]);
  });

  test("lets a table take only its own lost columns through a name that other tables have used", async () => {
    const schema = await mysql.newDatabase();
    const start = await mysql.executed();
    await mysql.sql(`
      CREATE TABLE spare ${TABLE}; RENAME TABLE spare TO orders;
      CREATE TABLE spare ${WITHOUT}; INSERT spare VALUES (1); RENAME TABLE spare TO countries;
      CREATE TABLE plans (id INT PRIMARY KEY, price INT); ALTER TABLE plans DROP price;
      RENAME TABLE plans TO spare; INSERT spare VALUES (1); RENAME TABLE spare TO tariffs`);
    const late = await startGateway(mysql, { start, capture: `${schema}.*` });
    onTestFinished(() => late.destroy());
    await until(async () => (await tablesOf(late, schema)).length === 3);
    await late.caughtUp(mysql);
    const { tables, end } = await storedBy(late);
    const lost = Object.fromEntries(tables.allAt(end).map((table) => [table.table, tables.lostAt(table, end)]));
    expect(lost).toEqual({ orders: [], countries: [], tariffs: ["price"] });
  });

  test("writes nothing more when it starts again, unless its capture has changed", async () => {
    const schema = await mysql.newDatabase();
    await mysql.sql("CREATE TABLE a (id INT(5) ZEROFILL, f BOOL, e ENUM('x')); CREATE TABLE b LIKE a");
    const own = await startGateway(mysql, { capture: `${schema}.a` });
    onTestFinished(() => own.destroy());
    for (let run = 0; run < 2; run++) {
      await mysql.sql("INSERT INTO a VALUES (1, 1, 'x')");
      await own.caughtUp(mysql);
      expect((await storedBy(own)).tables.between(0, Infinity)).toHaveLength(1);
      await own.start(run === 1 ? { capture: `${schema}.b` } : {});
    }
    await expect.poll(() => tablesOf(own, schema)).toMatchObject([{ table: "b" }]);
  });
});
