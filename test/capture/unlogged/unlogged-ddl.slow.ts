import { describe, expect, test } from "vitest";
import { baselineOf, compared, dump, nextSecond, replacedTables, unlogged } from "../../supervisor/dumps.ts";
import { launch, linked, sharedShop } from "../../support/rig.ts";

const TABLE = "(id INT PRIMARY KEY, n INT, s VARCHAR(9), g TEXT AS (CONCAT(n, 'x')))";
const PARTITIONS = "PARTITION BY LIST (id) (PARTITION one VALUES IN (1), PARTITION two VALUES IN (2))";

describe.each(["OFF", "ON"])("with the Performance Schema %s", (performanceSchema) => {
  const mysql = sharedShop(() => [`--performance-schema=${performanceSchema}`]);

  const hasDigests = performanceSchema === "ON";

  async function tables(names: string, suffix = "") {
    for (const name of names.split(" "))
      await mysql.sql(`CREATE TABLE ${name} ${TABLE} ${suffix}; INSERT INTO ${name} (id, n) VALUES (1, 1), (2, 2)`);
  }
  const halting = async (gateway) => (await replacedTables(gateway)).map((name) => name.split(".")[1]);

  test.runIf(!hasDigests)("an unlogged change of columns halts, and /v1/tables follows", async () => {
    const home = await mysql.newDatabase();
    await tables("added dropped modified renamed computed keyless away");
    const { gateway } = await linked(mysql);
    await tables("fresh");
    await gateway.caughtUp(mysql);
    await unlogged(mysql, "ALTER TABLE fresh ADD more INT DEFAULT 7");
    expect(await halting(gateway)).toEqual(["fresh"]);
    await gateway.resume();
    expect(await halting(gateway)).toEqual(["fresh"]);
    await gateway.resume({ acceptGap: true });
    await compared(gateway, mysql);
    const fresh = (await gateway.get("/v1/tables")).tables.find((one) => one.schema === home && one.table === "fresh");
    expect(fresh.columns.at(-1).name).toBe("more");

    await gateway.stop();
    await unlogged(
      mysql,
      `ALTER TABLE added ADD more INT; ALTER TABLE dropped DROP s; ALTER TABLE modified MODIFY n BIGINT;
       ALTER TABLE renamed RENAME COLUMN s TO t; ALTER TABLE computed MODIFY g TEXT AS (n + 1);
       ALTER TABLE keyless DROP PRIMARY KEY; ALTER TABLE away DROP s`,
    );
    await mysql.sql("UPDATE added SET more = 1; CREATE INDEX i ON dropped (n); RENAME TABLE away TO moved");
    await gateway.start();
    expect(await halting(gateway)).toEqual(["added", "computed", "dropped", "keyless", "modified", "moved", "renamed"]);
  });

  test.runIf(!hasDigests)(
    "it does for an account with column grants too, which another grant does not halt",
    async () => {
      const home = await mysql.newDatabase();
      const names = ["added", "modified", "granted", "indexed", "logged"];
      await tables(names.join(" "));
      await mysql.sql("CREATE USER narrow; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO narrow");
      for (const name of names) await mysql.sql(`GRANT SELECT (id, n, g) ON ${name} TO narrow`);
      const flags = { capture: `${home}.*`, "exclude-columns": `${home}.*.s` };
      const gateway = await launch(mysql.url.replace("root", "narrow"), flags);
      await gateway.streaming();
      await mysql.sql("GRANT SELECT (s) ON granted TO narrow; ALTER TABLE logged ADD more INT");
      await gateway.caughtUp(mysql);
      await gateway.stop();
      await unlogged(
        mysql,
        `ALTER TABLE added ADD more INT; ALTER TABLE modified MODIFY n BIGINT;
      ALTER TABLE indexed ADD UNIQUE (n), ALTER s SET DEFAULT '', FORCE`,
      );
      await gateway.start();
      expect(await halting(gateway)).toEqual(["added", "modified"]);
      await gateway.resume({ acceptGap: true });
      await compared(gateway, mysql);
    },
  );

  test("an unlogged TRUNCATE halts", async () => {
    await mysql.newDatabase();
    await tables("emptied deleted logged");
    const { gateway } = await linked(mysql);
    await nextSecond(mysql);
    await mysql.sql("DELETE FROM deleted; TRUNCATE logged");
    await unlogged(mysql, "TRUNCATE emptied");
    expect(await halting(gateway)).toEqual(["emptied"]);
    await gateway.resume({ acceptGap: true });
    await compared(gateway, mysql);
  });

  test("rebuilds, temporary tables, failures and logged DDL do not halt", async () => {
    await mysql.newDatabase();
    await tables("a b c d");
    await tables("p", PARTITIONS);
    const { gateway } = await linked(mysql);
    await nextSecond(mysql);
    await unlogged(mysql, "SET NAMES latin1; OPTIMIZE TABLE a; ALTER TABLE b FORCE, ADD INDEX (n); SET NAMES utf8mb4");
    await mysql.sql(`UPDATE a SET n = 3; CREATE TEMPORARY TABLE c (id INT); TRUNCATE c; DROP TABLE c;
      PREPARE idle FROM 'TRUNCATE b'; PREPARE emptying FROM 'TRUNCATE d'; EXECUTE emptying;
      ALTER TABLE p TRUNCATE PARTITION one; ALTER TABLE d DROP s; ALTER TABLE d RENAME e; RENAME TABLE e TO d, c TO e`);
    await expect(mysql.sql("ALTER TABLE b DROP missing")).rejects.toThrow();
    await compared(gateway, mysql);
  });

  test.runIf(hasDigests)(
    "an index does not halt where MySQL rewrites a generated column, but a new string does",
    async () => {
      await mysql.newDatabase();
      const texts = { latin1: "€é", utf8mb4: "😀", sjis: "表", utf16: "一'\n" };
      for (const [charset, text] of Object.entries(texts)) {
        const columns = "id INT PRIMARY KEY, s TEXT, g TEXT AS (CONCAT(s, id, ?))";
        await mysql.sql(`CREATE TABLE in_${charset} (${columns}) CHARSET ${charset}`, [text]);
      }
      const { gateway } = await linked(mysql);
      await mysql.sql("CREATE INDEX i ON in_latin1 (id); CREATE INDEX i ON in_utf8mb4 (id)");
      await unlogged(mysql, "CREATE INDEX i ON in_sjis (id); CREATE INDEX i ON in_utf16 (id)");
      await compared(gateway, mysql);
      await gateway.stop();
      await nextSecond(mysql);
      await unlogged(mysql, "ALTER TABLE in_latin1 MODIFY g TEXT AS (CONCAT(s, id, '€è'))");
      // A table with a logged migration is no part of the halt.
      await mysql.sql("CREATE INDEX j ON in_sjis (id); CREATE TEMPORARY TABLE scratch (id INT)");
      await gateway.start();
      expect(await halting(gateway)).toEqual(["in_latin1"]);
    },
  );

  test.runIf(hasDigests)(
    "an unlogged index on a busy table does not halt beside a CREATE TABLE that is harmless",
    async () => {
      await mysql.newDatabase();
      await tables("t u");
      await mysql.sql("CREATE PROCEDURE report() CREATE TEMPORARY TABLE sums (id INT)");
      const { gateway } = await linked(mysql);
      for (const creation of [
        "CALL report()",
        `CREATE TABLE IF NOT EXISTS t ${TABLE}; DROP TABLE sums; CALL report()`,
      ]) {
        await gateway.stop();
        await nextSecond(mysql);
        await unlogged(mysql, "ALTER TABLE t ADD INDEX (n)");
        await mysql.sql(`${creation}; UPDATE t SET n = n + 1`);
        const madeAt = await mysql.value("UNIX_TIMESTAMP()");
        await gateway.start();
        await gateway.reaches(() => baselineOf(gateway).settledAt >= madeAt);
      }
      await nextSecond(mysql);
      await unlogged(mysql, `DROP TABLE u; CREATE TABLE IF NOT EXISTS u ${TABLE}; ALTER TABLE u ADD INDEX (n)`);
      expect(await halting(gateway)).toEqual(["u"]);
    },
  );

  test("a restore halts although its table was then renamed or indexed", async () => {
    const home = await mysql.newDatabase();
    await tables("t u");
    const { gateway } = await linked(mysql);
    for (const [table, statement, name] of [
      ["t", "ALTER TABLE t RENAME v", "v"],
      ["u", "CREATE INDEX i ON u (n)", "u"],
    ]) {
      await gateway.stop();
      await nextSecond(mysql);
      mysql.script(dump(mysql, home, table), home);
      await mysql.sql(statement);
      await gateway.start();
      expect(await halting(gateway)).toEqual([name]);
      await gateway.resume({ acceptGap: true });
      await gateway.streaming();
    }
  });

  test.runIf(hasDigests)("what changes neither a table's shape nor its time halts too", async () => {
    await mysql.newDatabase();
    await tables("user readded left_one right_one");
    await tables("parted", PARTITIONS);
    const { gateway } = await linked(mysql);
    await gateway.stop();
    await nextSecond(mysql);
    await mysql.sql("CREATE TABLE young (id INT); DO SLEEP(0.3)");
    await unlogged(
      mysql,
      `DROP TABLE young; CREATE TABLE young (id INT); TRUNCATE user; ALTER TABLE parted TRUNCATE PARTITION one;
       ALTER TABLE readded DROP s, ADD s VARCHAR(9) AFTER n; RENAME TABLE left_one TO x, right_one TO left_one, x TO right_one`,
    );
    await mysql.sql("INSERT INTO user (id) VALUES (3)");
    await gateway.start();
    const changed = ["left_one", "parted", "readded", "right_one", "user", "young"];
    expect(await halting(gateway)).toEqual(changed);
    // The Performance Schema begins again, empty.
    await mysql.restart();
    await gateway.resume();
    expect(await halting(gateway)).toEqual(changed);
  });
});
