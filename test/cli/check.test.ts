import { afterAll, beforeAll, expect, test } from "vitest";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { sqlIn, tailrace } from "../support/command.ts";
import { startMysql } from "../support/mysql.ts";

let mysql;
beforeAll(async () => {
  mysql = await startMysql();
});
afterAll(() => mysql.destroy());

const check = (user: string, ...flags: string[]) =>
  tailrace(["check", "--mysql-url", `mysql://${user}@127.0.0.1:${mysql.port}`, ...flags]);

test("lists each missing privilege, with a grant that cures it", async () => {
  await mysql.sql("CREATE USER `o'dd@x`; CREATE DATABASE `a b`; CREATE TABLE `a b`.t (id INT PRIMARY KEY)");
  const args = ["o'dd%40x", "--capture", "`a b`.*"] as const;
  const { code, stdout } = await check(...args);
  expect(code).toBe(1);
  expect(stdout).toMatch(/Must be fixed[^]*REPLICATION SLAVE[^]*REPLICATION CLIENT[^]*Warnings[^]*SELECT ON `a b`\.\*/);

  for (const sql of sqlIn(stdout)) await mysql.sql(sql);
  expect(await check(...args)).toMatchObject({ code: 0, stdout: expect.not.stringContaining("Warnings") });
});

test("counts the privileges of a role", async () => {
  await mysql.sql(`CREATE ROLE reader; GRANT REPLICATION SLAVE, REPLICATION CLIENT, SELECT ON *.* TO reader;
    CREATE USER member DEFAULT ROLE reader`);
  expect(await check("member")).toMatchObject({ code: 0, stdout: expect.not.stringContaining("lacks") });
});

test("warns of no checksums, short retention, keyless tables, cascades and idle patterns, within the capture only", async () => {
  await mysql.newDatabase("shop");
  await mysql.sql(`SET GLOBAL binlog_expire_logs_seconds = 600, GLOBAL binlog_checksum = NONE;
    CREATE TABLE orders (id INT NOT NULL UNIQUE); CREATE TABLE clicks (at INT); CREATE TABLE scratch (at INT);
    CREATE TABLE items (id INT PRIMARY KEY, o INT, FOREIGN KEY (o) REFERENCES orders (id) ON DELETE CASCADE)`);
  const flags = ["--capture", "shop.*,shpo.*", "--exclude", "shop.scratch,shop.Secrets"];
  const { code, stdout } = await check("root", ...flags);
  expect(code).toBe(0);
  expect(stdout).toMatch(
    /binlog_checksum is NONE[^]*only 10 min[^]*--capture shpo\.\*\.[^]*No primary key.*: shop\.clicks\./,
  );
  expect(stdout).toContain("matches --exclude shop.Secrets.");
  expect(/cascade into.*: shop\.items\./.test(stdout)).toBe(mysql.version < 9.6);
  const unstored = await check("root", ...flags, "--cascade-store-size", "0");
  expect(/no rows, for shop\.items\.\s+--cascade-store-size is 0/.test(unstored.stdout)).toBe(mysql.version < 9.6);

  for (const sql of sqlIn(stdout)) await mysql.sql(sql);
  expect((await check("root", ...flags)).stdout).not.toMatch(/binary log|primary key/);
});

test("names the flag for a certificate that is not trusted, and tells unreachable from unready", async () => {
  const untrusted = await check("root", "--mysql-tls", "verify");
  expect(untrusted).toMatchObject({ code: 1, stdout: expect.stringContaining("--mysql-ca") });
  const nobody = await tailrace(["check", "--mysql-url", `mysql://root@127.0.0.1:${await freePort()}`]);
  expect(nobody).toMatchObject({ code: 69, stderr: expect.stringContaining("ECONNREFUSED") });
});
