import { afterAll, expect, test } from "vitest";
import { startMysql } from "../../support/mysql.ts";
import { expectHalt } from "../../support/rig.ts";
import { ann, CANARY, filesWithCanary, newUsers, restart, rowsOf } from "./canary.ts";

const mysql = await startMysql();
afterAll(() => mysql.destroy());

async function guardedUsers(pattern?: string) {
  const users = await newUsers(mysql);
  const gateway = await users.launch({ "exclude-columns": pattern ?? users.secret });
  await gateway.reaches(({ upToDate }) => upToDate);
  return { ...users, gateway };
}

test("an exclusion follows its table, and that table's twins, across restarts and a gap", async () => {
  const { gateway, insert } = await guardedUsers();
  await mysql.sql("RENAME TABLE users TO accounts");
  await insert(1, "accounts");
  await gateway.caughtUp(mysql);
  await gateway.stop("SIGKILL");
  await mysql.sql("ALTER TABLE accounts RENAME TO people; CREATE TABLE _people_gho LIKE people");
  await insert(2, "people");
  await insert(3, "_people_gho");
  await gateway.start();
  expect(await rowsOf(gateway, mysql)).toEqual([ann(1, "accounts"), ann(2, "people"), ann(3, "_people_gho")]);

  await mysql.sql("SET binlog_format = STATEMENT; DELETE FROM people; SET binlog_format = ROW");
  await gateway.halted();
  await gateway.resume({ acceptGap: true });
  await insert(4, "people");
  await gateway.caughtUp(mysql);
  expect(filesWithCanary(gateway.dataDir)).toEqual([]);
});

test.each(["ALTER TABLE users DROP COLUMN password_hash", "DROP TABLE users", "DROP DATABASE {}"])(
  "%s does not halt, though the gateway was stopped, nor does it at the next start",
  async (statement) => {
    const { gateway, schema } = await guardedUsers();
    await gateway.stop();
    await mysql.sql(statement.replace("{}", schema));
    await gateway.start();
    await gateway.caughtUp(mysql);
    await restart(gateway);
    await mysql.newDatabase();
    expect((await gateway.caughtUp(mysql)).state).toBe("streaming");
  },
);

test("a column that is renamed with nothing logged halts at its table's next row, and at the next start", async () => {
  const [running, stopped] = [await guardedUsers(), await guardedUsers()];
  await stopped.gateway.stop();
  for (const { schema } of [running, stopped]) {
    await mysql.sql(
      `SET sql_log_bin = 0; ALTER TABLE ${schema}.users CHANGE password_hash pw VARCHAR(80); SET sql_log_bin = 1`,
    );
  }
  await mysql.sql(`INSERT INTO ${running.schema}.users VALUES (1, '${CANARY}', 'ann')`);
  await stopped.gateway.start();
  for (const { gateway } of [running, stopped]) await expectHalt(gateway, "excluded_column_missing", []);
});

test("a column that a twin renames stays out during the copy, and halts the feed at the swap", async () => {
  const { gateway, insert } = await guardedUsers();
  await mysql.sql("CREATE TABLE _users_new LIKE users; ALTER TABLE _users_new CHANGE password_hash pw TEXT");
  await insert(1, "_users_new");
  expect(await rowsOf(gateway, mysql)).toEqual([ann(1, "_users_new")]);
  await mysql.sql("RENAME TABLE users TO _users_old, _users_new TO users");
  await expectHalt(gateway, "excluded_column_missing", [1]);
});

test("a column that a twin drops is a logged drop", async () => {
  const { gateway } = await guardedUsers();
  await mysql.sql(`
    CREATE TABLE _users_new LIKE users; ALTER TABLE _users_new DROP password_hash;
    RENAME TABLE users TO _users_old, _users_new TO users; DROP TABLE _users_old; INSERT INTO users VALUES (1, 'ann')`);
  expect(await rowsOf(gateway, mysql)).toEqual([ann(1)]);
});

test("a column that a wildcard matched stays out under a name that it does not match", async () => {
  const { gateway, insert } = await guardedUsers("*.*.password*");
  await mysql.sql("ALTER TABLE users RENAME COLUMN password_hash TO pw");
  await insert(1);
  expect(await rowsOf(gateway, mysql)).toEqual([ann(1)]);
});

test("rows from before the column was added pass, and rows under its earlier name halt until that is given too", async () => {
  const { schema, insert, launch } = await newUsers(mysql);
  const start = await mysql.executed();
  await insert(1);
  await mysql.sql("ALTER TABLE users ADD ssn TEXT");
  const added = await launch({ start, "exclude-columns": `${schema}.users.ssn` });
  expect(await rowsOf(added, mysql)).toHaveLength(1);

  await mysql.sql("ALTER TABLE users RENAME COLUMN password_hash TO pw");
  const renamed = await launch({ start, "exclude-columns": `${schema}.users.pw` });
  await expectHalt(renamed, "excluded_column_missing", []);
  await restart(renamed, { "exclude-columns": `${schema}.users.pw,${schema}.users.password_hash*` });
  await renamed.resume();
  expect(await rowsOf(renamed, mysql)).toEqual([ann(1)]);
});
