import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { ExclusionGuard } from "../../../src/capture/exclusions/exclusion-guard.ts";
import { HeldValues } from "../../../src/capture/exclusions/held-values.ts";
import { ExcludedColumns } from "../../../src/model/excluded-columns.ts";
import { decode, logged } from "../../encode/binlog-file.ts";
import { tailrace } from "../../support/command.ts";
import { changesOf, until } from "../../support/gateway.ts";
import { startMysql } from "../../support/mysql.ts";
import { expectHalt, logLines } from "../../support/rig.ts";
import { ann, CANARY, filesWithCanary, newUsers, restart, rowsOf } from "./canary.ts";

const mysql = await startMysql();
afterAll(() => mysql.destroy());

test("an excluded column is in no change, table record or file, and no filter finds it", async () => {
  const { schema, secret, insert, launch } = await newUsers(mysql);
  await mysql.sql(`
    CREATE TABLE cards (card_id INT PRIMARY KEY, CARD_NUMBER TEXT, card_meta JSON, holder TEXT);
    CREATE TABLE keyless (card_number TEXT)`);
  const gateway = await launch({ "exclude-columns": ` ${secret}, *.*.card_* ,` });
  await gateway.streaming();
  await insert(1);
  await mysql.sql(`
    UPDATE users SET password_hash = '${CANARY}b', name = 'bo'; UPDATE users SET id = 2; DELETE FROM users;
    INSERT INTO cards VALUES (7, '${CANARY}', '["${CANARY}"]', 'cy'); INSERT INTO keyless VALUES ('${CANARY}')`);
  await gateway.caughtUp(mysql);

  const [one, two] = [1, 2].map((id) => ({ id, name: "bo" }));
  const changes = changesOf((await gateway.drain({})).messages);
  expect(changes.map(({ op, before, after }) => [op, before, after])).toEqual([
    ["insert", undefined, { id: 1, name: "ann" }],
    ["update", { id: 1, name: "ann" }, one],
    ["delete", one, undefined],
    ["insert", undefined, two],
    ["delete", two, undefined],
    ["insert", undefined, { card_id: 7, holder: "cy" }],
    ["insert", undefined, {}],
  ]);
  const { tables } = await gateway.get("/v1/tables");
  expect(tables.flatMap(({ columns }) => columns.map(({ name }) => name)).toSorted()).toEqual([
    "card_id",
    "holder",
    "id",
    "name",
  ]);
  const probes = [
    { where: { Password_Hash: `${CANARY}1` } },
    { where: { Password_Hash: { $ne: "" } } },
    { changed: "Password_Hash", ops: "update" },
  ];
  for (const probe of probes) expect(await rowsOf(gateway, mysql, probe)).toEqual([]);
  expect(filesWithCanary(gateway.dataDir)).toEqual([]);
  const warnings = logLines(gateway).filter(({ msg }) => msg.includes("passes over"));
  expect(warnings).toMatchObject([{ msg: expect.stringContaining(`${schema}.cards.card_id`) }]);
});

test("a prepared XA transaction waits without the values or its SQL, and stays without if the flag is dropped", async () => {
  const { secret, insert, launch } = await newUsers(mysql);
  const gateway = await launch({ "exclude-columns": secret });
  await gateway.streaming();
  await mysql.sql("SET binlog_rows_query_log_events = ON; XA START 'x'");
  await insert(1);
  await mysql.sql(`UPDATE users SET password_hash = '${CANARY}2'; XA END 'x'; XA PREPARE 'x'`);
  await gateway.caughtUp(mysql);
  expect(filesWithCanary(gateway.dataDir)).toEqual([]);
  await restart(gateway, { "exclude-columns": undefined });
  await mysql.sql("XA COMMIT 'x'; SET binlog_rows_query_log_events = OFF");
  expect(await rowsOf(gateway, mysql)).toEqual([ann(1), ann(1)]);
});

test("a write that a prepared XA transaction logged as text waits without its values, and is judged as before", async () => {
  const { schema, secret, launch } = await newUsers(mysql);
  await mysql.sql("RENAME TABLE users TO usérs; CREATE TABLE users LIKE usérs");
  const elsewhere = await mysql.newDatabase();
  await mysql.sql("CREATE TABLE `2027` (note TEXT, pin DOUBLE)");
  const gateway = await launch({ "exclude-columns": secret });
  await gateway.streaming();
  const prepare = async (statement: Buffer) => {
    const [before, after] = [
      "SET NAMES latin1, binlog_format = STATEMENT; XA START 'x';",
      "; XA END 'x'; XA PREPARE 'x'",
    ];
    mysql.script(Buffer.concat([Buffer.from(before), statement, Buffer.from(after)]), elsewhere);
    await gateway.caughtUp(mysql);
    const directory = join(gateway.dataDir, "xa");
    const held = readdirSync(directory).map((name) => readFileSync(join(directory, name), "latin1"));
    expect(held.join()).toContain("INSERT");
    expect(held.join()).not.toMatch(new RegExp(`${CANARY}|7654321|c0ffee`));
    await mysql.sql("XA COMMIT 'x'");
  };

  await prepare(
    Buffer.from(`INSERT ${elsewhere}.2027 /*+ ${CANARY} */ VALUES ('it\\'s ${CANARY}', 7654321.7654321),
      ("${CANARY}", -7654321e-3), (HEX(0xc0ffee), .7654321), (HEX(x'c0ffee'), 1 /*!80000 + 7654321 */)`),
  );
  await gateway.caughtUp(mysql);
  await prepare(Buffer.from(`INSERT ${schema}.usérs VALUES (7654321, '${CANARY}é', 'ann')`, "latin1"));
  expect(await expectHalt(gateway, "statement_logged")).toMatchObject({ details: { schema, table: "usérs" } });
});

test.each([
  ["SET binlog_row_image = MINIMAL", "binlog_row_image_not_full"],
  ["SET GLOBAL binlog_row_metadata = MINIMAL", "binlog_row_metadata_not_full"],
])("after %s, a held event keeps no values, and still halts with %s", async (setting, reason) => {
  const { secret, insert } = await newUsers(mysql);
  await insert(1);
  const [{ mapEvent, event }] = await logged(mysql, `${setting}; UPDATE users SET password_hash = '${CANARY}2'`);
  await mysql.sql("SET SESSION binlog_row_image = FULL, GLOBAL binlog_row_metadata = FULL");
  const values = new HeldValues(new ExclusionGuard(new ExcludedColumns([secret]), undefined), {
    serverVersion: 80_400,
    foldsNames: false,
  });
  const held = { mapEvent: values.erase(mapEvent)!, event: values.erase(event)! };
  expect(held.event.bytes.subarray(held.event.start, held.event.end).includes(CANARY)).toBe(false);
  expect(() => decode([held])).toThrow(expect.objectContaining({ reason }));
});

test("a renamed column halts the feed until the flag is corrected, and a dropped one does not", async () => {
  const { schema, secret, insert, launch } = await newUsers(mysql);
  const gateway = await launch({ "exclude-columns": secret });
  await gateway.streaming();
  await insert(1);
  await mysql.sql("ALTER TABLE users RENAME COLUMN password_hash TO pw");
  await insert(2);
  expect((await expectHalt(gateway, "excluded_column_missing", [1])).details.column).toBe(secret);
  await gateway.resume({ acceptGap: true });
  await expectHalt(gateway, "excluded_column_missing", [1]);

  await restart(gateway, { "exclude-columns": `${schema}.users.PW` });
  await gateway.resume();
  await gateway.caughtUp(mysql);
  await mysql.sql("ALTER TABLE users DROP pw; INSERT INTO users VALUES (3, 'ann')");
  expect(await rowsOf(gateway, mysql)).toEqual([ann(1), ann(2), ann(3)]);
  expect(filesWithCanary(gateway.dataDir)).toEqual([]);
});

test.each([
  ["users.pasword_hash", "excluded_column_missing"],
  ["user.password_hash", "excluded_column_missing"],
  ["users.id", "excluded_column_in_key"],
])("%s is refused by check, and halts a first start with %s", async (column, reason) => {
  const { schema, launch } = await newUsers(mysql);
  const named = `${schema}.${column}`;
  const checked = await tailrace(["check", "--mysql-url", mysql.url, "--exclude-columns", named]);
  expect(checked).toMatchObject({ code: 1, stdout: expect.stringContaining(named) });
  await expectHalt(await launch({ "exclude-columns": named }), reason);
});

test("check warns of a wildcard that matches nothing or meets a key, and a pattern must have three parts", async () => {
  const { schema, secret } = await newUsers(mysql);
  const check = (...patterns: string[]) =>
    tailrace(["check", "--mysql-url", mysql.url, ...patterns.flatMap((one) => ["--exclude-columns", one])]);
  const { code, stdout } = await check(secret, `${schema}.*.i*`, "*.*.ssn*");
  expect(code).toBe(0);
  expect(stdout).toMatch(/passes over\s+\S+users\.id/);
  expect(stdout).toMatch(/matches\s+--exclude-columns\s+\*\.\*\.ssn\*/);
  expect((await check("users.password_hash")).stderr).toContain("schema.table.column");
});

test("a new exclusion applies to older changes, also under the name that their table had then", async () => {
  const { schema, insert, launch } = await newUsers(mysql);
  const gateway = await launch();
  await gateway.streaming();
  await insert(1);
  await mysql.sql("UPDATE users SET name = 'bo'; RENAME TABLE users TO accounts; CREATE TABLE users LIKE accounts");
  await mysql.sql("INSERT INTO users VALUES (3, 'public', 'cy')");
  await insert(2, "accounts");
  await gateway.caughtUp(mysql);
  const { messages } = await gateway.drain({});

  await restart(gateway, { "exclude-columns": `${schema}.accounts.password_hash` });
  await until(async () => (await gateway.get("/v1/status")).upToDate);
  await insert(4, "accounts");
  const rest = [
    ["users", { id: 1, name: "bo" }],
    ["users", { id: 3, Password_Hash: "public", name: "cy" }],
    ann(2, "accounts"),
    ann(4, "accounts"),
  ];
  expect(await rowsOf(gateway, mysql)).toEqual([ann(1), ...rest]);
  expect(await rowsOf(gateway, mysql, { from: messages[0].checkpoint })).toEqual(rest);
  expect(JSON.stringify(await gateway.drain({}))).not.toContain(CANARY);
  for (const id of [1, 2]) expect(await rowsOf(gateway, mysql, { where: { Password_Hash: CANARY + id } })).toEqual([]);
});
