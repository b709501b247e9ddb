import { afterAll, expect, test } from "vitest";
import { tailrace } from "../../support/command.ts";
import { startMysql } from "../../support/mysql.ts";
import { ann, CANARY, newUsers, rowsOf } from "./canary.ts";

const mysql = await startMysql();
afterAll(() => mysql.destroy());

test("a snapshot lacks an excluded column, under the table's next name too, and cannot be filtered by it", async () => {
  const { schema, secret, insert, launch } = await newUsers(mysql);
  await mysql.sql("CREATE INDEX by_hash ON users (password_hash)");
  await insert(1);
  const gateway = await launch({ "exclude-columns": secret });
  await gateway.streaming();
  expect(await rowsOf(gateway, mysql, { from: "snapshot" })).toEqual([ann(1)]);
  expect(await rowsOf(gateway, mysql, { from: "snapshot", columns: "name,Password_Hash" })).toEqual([ann(1)]);
  const probe = (hash: string) =>
    gateway.drain({ from: "snapshot", tables: `${schema}.users`, where: { Password_Hash: hash } });
  const [right, wrong] = [await probe(`${CANARY}1`), await probe("wrong")];
  expect(right.messages).toMatchObject([{ type: "error" }]);
  expect(right.messages).toEqual(wrong.messages);

  await mysql.sql("RENAME TABLE users TO accounts");
  expect(await rowsOf(gateway, mysql, { from: "snapshot" })).toEqual([ann(1, "accounts")]);
  await mysql.sql("SET sql_log_bin = 0; ALTER TABLE accounts RENAME COLUMN password_hash TO pw; SET sql_log_bin = 1");
  expect((await gateway.drain({ from: "snapshot" })).messages.at(-1)).toMatchObject({ code: "unavailable" });
});

test("a grant that leaves out just the excluded columns is enough, and one that hides another is refused", async () => {
  const { schema, secret, insert, launch } = await newUsers(mysql);
  await insert(1);
  await mysql.sql(`
    ALTER TABLE users ADD card_number TEXT INVISIBLE;
    CREATE USER narrow IDENTIFIED WITH caching_sha2_password BY 'pw';
    GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO narrow; GRANT SELECT (id, name) ON users TO narrow`);
  const url = mysql.url.replace(/\/\/.*@/, "//narrow:pw@");
  const flags = { capture: `${schema}.users`, "exclude-columns": `${secret},*.*.card_*` };
  const gateway = await launch(flags, url);
  await gateway.streaming();
  expect(await rowsOf(gateway, mysql, { from: "snapshot" })).toEqual([ann(1)]);
  expect((await gateway.get("/v1/tables")).tables).toMatchObject([{ columns: [{ name: "id" }, { name: "name" }] }]);
  const checked = await tailrace([
    "check",
    `--mysql-url=${url}`,
    ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
  ]);
  expect(checked).toMatchObject({ code: 0, stdout: expect.not.stringContaining("GRANT SELECT") });

  // Nothing in the catalogue shows a hidden column that comes last.
  await mysql.sql("ALTER TABLE users ADD age INT");
  expect((await gateway.page({ from: "snapshot" })).body).toMatchObject({ code: "forbidden" });
  await mysql.sql("GRANT SELECT (age) ON users TO narrow; REVOKE SELECT (id) ON users FROM narrow");
  expect((await gateway.page({ from: "snapshot" })).body).toMatchObject({ code: "forbidden" });
  await mysql.sql("REVOKE SELECT (name, age) ON users FROM narrow");
  expect((await gateway.page({ from: "snapshot" })).body).toMatchObject({ code: "forbidden" });
});
