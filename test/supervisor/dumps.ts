import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { until } from "../support/gateway.ts";
import type { Gateway } from "../support/gateway.ts";
import type { Mysql } from "../support/mysql.ts";
import { expectHalt } from "../support/rig.ts";

/** What the server's own mysqldump prints. Restoring it switches the binary log off. */
export function dump({ server }: Mysql, ...names: string[]) {
  const flags = ["--no-defaults", "-uroot", `--socket=${join(server.directory, "socket")}`];
  const program = join(dirname(server.mysqld), "mysqldump");
  return execFileSync(program, [...flags, "--set-gtid-purged=COMMENTED", ...names], { stdio: "pipe" });
}

/** Creation times are in whole seconds. */
export async function nextSecond(mysql: Mysql) {
  const now = await mysql.value("UNIX_TIMESTAMP()");
  await until(async () => (await mysql.value("UNIX_TIMESTAMP()")) > now);
}

export const unlogged = (mysql: Mysql, sql: string) => mysql.sql(`SET sql_log_bin = 0; ${sql}; SET sql_log_bin = 1`);

export const baselineOf = (gateway: Gateway) =>
  JSON.parse(readFileSync(join(gateway.dataDir, "source", "tables.json"), "utf8"));

/** Waits until the gateway has compared the tables with all that the source has done, and has no doubt left. */
export async function compared(gateway: Gateway, mysql: Mysql) {
  await nextSecond(mysql);
  const since = await mysql.value("UNIX_TIMESTAMP()");
  await mysql.sql("CREATE TABLE shop.tick (id INT); DROP TABLE shop.tick");
  const executed = await mysql.executed();
  await gateway.reaches(() => {
    const baseline = baselineOf(gateway);
    return baseline.executed === executed && baseline.settledAt >= since;
  });
}

export async function replacedTables(gateway: Gateway) {
  return (await expectHalt(gateway, "unlogged_change")).details.tables.toSorted();
}
