import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { METRICS } from "../../src/server/metrics/metrics.ts";
import { startGateway } from "../support/gateway.ts";
import { startMysql } from "../support/mysql.ts";
import { findProgram } from "../support/programs.ts";
import { subscribe } from "../support/subscriber.ts";

const promtool = (args: string[], input?: string) =>
  execFileSync(findProgram("promtool"), args, { input, encoding: "utf8" });

test("metrics follow the feed through writes and a halt, in a form that promtool accepts", async () => {
  const mysql = await startMysql();
  await mysql.newDatabase();
  await mysql.sql("CREATE TABLE t (id INT PRIMARY KEY)");
  const token = "reader".repeat(6);
  const gateway = await startGateway(mysql, { token });
  onTestFinished(() => mysql.destroy());
  onTestFinished(() => gateway.destroy());
  const scrape = async () => (await gateway.request("GET", "/metrics")).text.split("\n");

  await subscribe("ws", gateway, { token }).opened();
  await mysql.sql("INSERT t VALUES (1), (2), (3)");
  await gateway.caughtUp(mysql);
  expect(await scrape()).toEqual(
    expect.arrayContaining([
      'tailrace_state{state="streaming"} 1',
      'tailrace_subscribers{transport="ws"} 1',
      'tailrace_budget_max{budget="reconnect_cycles"} 30',
      "tailrace_transactions_total 1",
      "tailrace_changes_total 3",
    ]),
  );

  await mysql.sql("SET binlog_format = STATEMENT; INSERT t VALUE (4)");
  await gateway.halted();
  const halted = await scrape();
  expect(halted.filter((line) => /^tailrace_(state|halt).* 1$/.test(line))).toEqual([
    'tailrace_state{state="halted"} 1',
    'tailrace_halted{reason="statement_logged"} 1',
    'tailrace_halts_total{reason="statement_logged"} 1',
  ]);
  expect(promtool(["check", "metrics"], halted.join("\n"))).toBe("");
  expect((await gateway.request("GET", "/metrics", { token: null })).status).toBe(401);
});

test("each alert fires for its condition alone, and names only metrics that exist", () => {
  expect(promtool(["test", "rules", "test/server/alerts.promtool.yml"])).toContain("SUCCESS");
  const named = new Set(readFileSync("deploy/alerts.yml", "utf8").match(/tailrace_\w+/g));
  expect(Object.keys(METRICS)).toEqual(expect.arrayContaining([...named]));
});
