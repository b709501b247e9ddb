import { expect, onTestFinished, test } from "vitest";
import { sqlIn, tailrace } from "../support/command.ts";
import { changesOf, launchGateway, until } from "../support/gateway.ts";
import { startMysql } from "../support/mysql.ts";

const STOCK = ["--gtid-mode=OFF", "--enforce-gtid-consistency=OFF", "--binlog-row-metadata=MINIMAL"];

async function stockServer() {
  const mysql = await startMysql(STOCK);
  await mysql.sql("CREATE DATABASE shop; CREATE TABLE shop.orders (id INT PRIMARY KEY); INSERT shop.orders VALUE (1)");
  return mysql;
}

async function serve(mysqlUrl: string) {
  const gateway = await launchGateway({ "mysql-url": mysqlUrl });
  onTestFinished(() => gateway.destroy());
  return gateway;
}

async function expectWorkingFeed(gateway, mysql) {
  await mysql.sql("INSERT shop.orders VALUE (2)");
  await gateway.caughtUp(mysql);
  expect(changesOf((await gateway.drain({})).messages)).toMatchObject([{ op: "insert", after: { id: 2 } }]);
}

test("on a stock server, what `serve` prints leads to a working feed", async () => {
  const mysql = await stockServer();
  onTestFinished(() => mysql.destroy());
  const gateway = await serve(mysql.url);
  await until(() => gateway.output.includes("What to do"));
  expect(gateway.output).toMatch(/What to do: .*`tailrace resume`/);

  for (const sql of sqlIn(gateway.output)) await mysql.sql(sql);
  expect(await tailrace(["resume", "--url", gateway.url])).toMatchObject({ code: 0 });
  await expectWorkingFeed(gateway, mysql);
});

test("with a stock server and no account, what `check` prints leads to a working feed", async () => {
  const mysql = await stockServer();
  onTestFinished(() => mysql.destroy());
  const url = `mysql://feed:choose%20a%20password@127.0.0.1:${mysql.port}`;
  for (const problem of [/refused the account/, /binlog_row_metadata is MINIMAL[^]*gtid_mode is OFF/]) {
    const { code, stdout } = await tailrace(["check", "--mysql-url", url]);
    expect([code, stdout]).toEqual([1, expect.stringMatching(problem)]);
    for (const sql of sqlIn(stdout)) await mysql.sql(sql);
  }
  const { code, stdout } = await tailrace(["check"], { TAILRACE_MYSQL_URL: url });
  expect([code, stdout]).toEqual([0, expect.not.stringContaining("Warnings")]);

  const gateway = await serve(url);
  await gateway.streaming();
  await expectWorkingFeed(gateway, mysql);
});
