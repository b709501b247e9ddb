import { afterAll, beforeAll, expect, test } from "vitest";
import { inspectRetention } from "../../src/cli/check/retention.ts";
import { Capture } from "../../src/model/capture.ts";
import { hostingOf } from "../../src/mysql/hosting.ts";
import { describeFinding, unmetRequirements } from "../../src/mysql/requirements.ts";
import { readServerFacts } from "../../src/mysql/server-facts.ts";
import { Session } from "../../src/mysql/session.ts";
import { startServer } from "../support/server.ts";

const RDS = { basedir: "/rdsdbbin/mysql-8.0.35.R2/" };
const AURORA = { basedir: "/rdsdbbin/oscar-8.0.mysql_aurora.3.05.2/", aurora_version: "3.05.2" };
const AZURE = { aad_auth_only: "OFF" };

let mysql, session, facts;
beforeAll(async () => {
  mysql = await startServer([]);
  session = await Session.open({ host: "127.0.0.1", port: mysql.port, user: "root", tls: "off" }, 30_000);
  facts = await readServerFacts(session);
});
afterAll(() => {
  session?.close();
  return mysql?.destroy();
});

/** What `check` says of the server, were these its variables. */
async function report(changed, host = "db.internal") {
  const variables = new Map<string, string>([...facts.variables, ...Object.entries<string>(changed)]);
  const hosted = { ...facts, variables, hosting: hostingOf(variables, host) };
  const findings = [...unmetRequirements(hosted, new Capture()), ...(await inspectRetention(session, hosted))];
  return findings.map(describeFinding).join("\n");
}

test("on Azure, and only there, a retention of 0 purges at once", async () => {
  const zero = { binlog_expire_logs_seconds: "0" };
  expect(await report(zero)).toBe("");
  for (const text of [await report({ ...zero, ...AZURE }), await report(zero, "a.mysql.database.azure.com")]) {
    expect(text).toMatch(/at once[^]*binlog_expire_logs_seconds=604800 under Server parameters/);
  }
});

test("each service is offered its own way to set a parameter, and no SET PERSIST", async () => {
  const stock = { gtid_mode: "OFF", binlog_row_metadata: "MINIMAL" };
  const reports = [await report({ ...stock, ...RDS }), await report({ ...stock, ...AZURE })];
  expect(reports[0]).toMatch(/binlog_row_metadata=FULL in the DB parameter group[^]*gtid-mode=ON/);
  expect(reports[1]).toContain("gtid_mode=OFF_PERMISSIVE, gtid_mode=ON_PERMISSIVE, gtid_mode=ON");
  expect(reports.join()).not.toContain("SET PERSIST");
});

test("a binary log is turned on by binlog_format on Aurora, and by backups on RDS", async () => {
  expect(await report({ log_bin: "OFF", ...AURORA })).toMatch(
    /binlog_format=ROW in the DB cluster parameter group.*reboot/,
  );
  expect(await report({ log_bin: "OFF", ...RDS })).toContain("automated backups");
});

test("RDS is known under any host name, and its own retention is read", async () => {
  expect(await report(RDS)).toMatch(/cannot read[^]*rds_set_configuration/);
  await mysql.sql(`CREATE TABLE mysql.rds_configuration (name VARCHAR(100), value VARCHAR(100));
    INSERT INTO mysql.rds_configuration VALUES ('binlog retention hours', NULL)`);
  expect(await report({})).toMatch(/only 0 hours[^]*rds_set_configuration/);
  await mysql.sql("UPDATE mysql.rds_configuration SET value = 168");
  expect(await report(RDS)).toBe("");
});
