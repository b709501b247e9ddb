import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Database from "libsql";
import { createConnection } from "mysql2/promise";
import { expect, onTestFinished, test } from "vitest";
import { openShop, trade } from "../../src/cli/demo/shop.ts";
import { openPage } from "../client/browser.ts";
import { start, tailrace } from "../support/command.ts";
import { startGateway, until } from "../support/gateway.ts";
import { startMysql } from "../support/mysql.ts";

function run(path: string, env: object) {
  const running = start(process.execPath, ["--import", "tsx", `examples/${path}`], { env });
  onTestFinished(async () => {
    running.child.kill();
    await running.ended;
  });
  return running;
}

test("the SQLite copy equals SELECT, after kill -9 and a migration, and its types are the shop's", async () => {
  const mysql = await startMysql();
  onTestFinished(() => mysql.destroy());
  await openShop(mysql.port);
  const gateway = await startGateway(mysql);
  onTestFinished(() => gateway.destroy());
  expect((await tailrace(["types", "--url", gateway.url])).stdout).toBe(readFileSync("examples/tables.ts", "utf8"));

  const directory = mkdtempSync(join(tmpdir(), "tailrace-copy-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  const env = { TAILRACE_URL: gateway.url, COPY: join(directory, "shop.db") };
  const copied = () => {
    const db = new Database(env.COPY);
    try {
      return db.prepare("SELECT * FROM orders ORDER BY id").all();
    } catch {
      return [];
    } finally {
      db.close();
    }
  };
  const closing = new AbortController();
  const trading = trade(mysql.port, closing.signal, console.log);
  const first = run("sqlite-copy.ts", env);
  await until(() => copied().length > 2 || first.output.stderr);
  first.child.kill("SIGKILL");
  expect((await first.ended).stderr).toBe("");
  closing.abort();
  await expect(trading).rejects.toMatchObject({ name: "AbortError" });
  await mysql.sql(`DELETE FROM shop.orders WHERE id = 1; ALTER TABLE shop.orders MODIFY total DECIMAL(12, 3);
    UPDATE shop.orders SET items = '[9007199254740993]'`);
  run("sqlite-copy.ts", env);
  const selected = await mysql.sql("SELECT id, status, total, CONCAT(items) AS items FROM shop.orders ORDER BY id");
  await expect.poll(copied).toEqual(selected);
});

test("the live shop shows each tenant its own orders, settles or undoes a write, and goes on after a halt", async () => {
  const admin = { TAILRACE_ADMIN_TOKEN: "admin".repeat(8) };
  const { output, child, ended } = run("live-shop/server.ts", { PORT: "0", ...admin });
  await until(() => output.stdout.includes("MySQL is at") || output.stderr, "the example to start", 80_000);
  expect(output.stderr).toBe("");
  const page = await openPage(/Open (\S+)/.exec(output.stdout)![1]);
  const expectOrdersOf = async (names: string[]) => {
    await page.getByRole("status").getByText("live").waitFor();
    await page.locator("tbody tr").nth(1).waitFor();
    expect(names).toEqual(expect.arrayContaining(await page.locator("tbody td:nth-child(2)").allTextContents()));
  };
  await expectOrdersOf(["Ada", "Chiamaka", "Émilie", "Grace"]);
  await page.getByText("tenant 2").click();
  await expectOrdersOf(["Björn", "Dmitri", "Farid", "陽菜"]);

  const boxOf = async (status: string) => {
    const id = await page
      .locator("tbody tr", { hasText: status, hasNot: page.locator(":checked") })
      .last()
      .getAttribute("id");
    return page.locator(`#${id} input`);
  };
  const refused = await boxOf("shipped");
  await refused.click();
  await page.getByRole("alert").getByText("has been shipped").waitFor();
  expect(await refused.isChecked()).toBe(false);

  // The shop may ship an order before the click lands, so this tries until one is taken.
  await until(async () => {
    const box = await boxOf("placed");
    const [answer] = await Promise.all([page.waitForResponse(/orders\/\d/), box.click()]);
    return answer.ok();
  });
  await expect.poll(() => page.getByRole("alert").textContent()).toBe("");
  await page.reload();
  await page.locator("tbody :checked").waitFor();

  const session = await createConnection(/MySQL is at (\S+)\./.exec(output.stdout)![1]);
  await session.query("SET binlog_format = STATEMENT");
  await session.query("UPDATE shop.customers SET name = 'Zoë' WHERE tenant = 2");
  await session.end();
  await page.getByRole("status").getByText("statement_logged").waitFor();
  const feed = new URL("/feed", page.url()).href;
  expect(await tailrace(["resume", "--accept-gap", "--url", feed], admin)).toMatchObject({ code: 0 });
  await expectOrdersOf(["Zoë"]);
  child.kill();
  expect(await ended).toMatchObject({ code: 0, stderr: "" });
});
