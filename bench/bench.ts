import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { launchGateway } from "../test/support/gateway.ts";
import type { Gateway } from "../test/support/gateway.ts";
import { startMysql } from "../test/support/mysql.ts";

/** The last change of every workload holds this, so a reader can tell that it has finished without parsing. */
export const FINISH = "THE-FINISH-LINE";

/** Long enough for a process that has started to load its code and be waiting on MySQL. */
const SETTLE_MS = 700;

export type Bench = Awaited<ReturnType<typeof openBench>>;

/** A real MySQL. */
export async function openBench() {
  const mysql = await startMysql([
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-doublewrite=OFF",
    "--innodb-buffer-pool-size=2G",
    "--innodb-redo-log-capacity=1G",
  ]);
  const pid = Number(readFileSync(await mysql.value("@@pid_file"), "utf8"));

  const bench = {
    mysql,

    /** Leaves the workload's tables and no others, so that a scenario finds the same whatever ran before it. */
    async reset() {
      await mysql.sql("DROP DATABASE IF EXISTS bench");
      await mysql.newDatabase("bench");
      mysql.script(readFileSync(new URL("workload.sql", import.meta.url)), "bench");
      await mysql.sql("CREATE TABLE finish (id INT AUTO_INCREMENT PRIMARY KEY, tenant INT, word VARCHAR(20))");
    },

    finish: () => mysql.sql("INSERT INTO finish (tenant, word) VALUES (0, ?)", [FINISH]),

    /** Empties `orders`, runs the SQL in a binary log of its own, and gives the GTID set from which to read it. */
    async load(sql: string, justBefore = async () => {}) {
      await mysql.sql("TRUNCATE orders; FLUSH BINARY LOGS");
      const [start, file] = [await mysql.executed(), (await mysql.sql("SHOW BINARY LOGS")).at(-1).Log_name];
      await mysql.sql("PURGE BINARY LOGS TO ?", [file]);
      await justBefore();
      await mysql.sql(sql);
      await bench.finish();
      return { start, file };
    },

    /** Keeps MySQL suspended while a reader starts, so that its clock can start with its first byte. */
    async whileSuspended<T>(prepare: () => Promise<T>) {
      process.kill(pid, "SIGSTOP");
      try {
        const prepared = await prepare();
        await sleep(SETTLE_MS);
        return prepared;
      } finally {
        process.kill(pid, "SIGCONT");
      }
    },

    /** A gateway with default settings, for as long as `use` runs. It may not be streaming yet. */
    async withGateway<T>(flags: Record<string, unknown>, use: (gateway: Gateway) => Promise<T>) {
      const gateway = await launchGateway({ "mysql-url": mysql.url, ...flags });
      return use(gateway).finally(() => gateway.destroy());
    },

    /** One whose log already holds everything after `start`. */
    withFilledGateway: <T>(start: string, use: (gateway: Gateway) => Promise<T>, flags = {}) =>
      bench.withGateway({ start, ...flags }, async (gateway) => {
        await gateway.caughtUp(mysql);
        return use(gateway);
      }),
  };
  return bench;
}

/** SQL that runs a statement so many times, with `k` counting from 0, and each time in a transaction of its own. */
export const repeat = (times: number, statement: string) => `
  DROP PROCEDURE IF EXISTS work;
  CREATE PROCEDURE work() BEGIN
    DECLARE k INT DEFAULT 0;
    WHILE k < ${times} DO ${statement}; SET k = k + 1; END WHILE;
  END;
  CALL work()`;
