import { execFile } from "node:child_process";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { launchGateway, startGateway } from "../support/gateway.ts";
import { startMysql } from "../support/mysql.ts";
import { findProgram } from "../support/programs.ts";

const [TOKEN, ADMIN] = ["reader", "admin"].map((word) => word.repeat(8));

let mysql, gateway, browser;
beforeAll(async () => {
  mysql = await startMysql();
  await mysql.newDatabase("shop");
  await mysql.sql("CREATE TABLE notes (id INT PRIMARY KEY, body TEXT, extra JSON); CREATE TABLE clicks (id INT)");
  gateway = await startGateway(mysql, { token: TOKEN, "admin-token": ADMIN });
  browser = await chromium.launch({ executablePath: findProgram("chromium") });
});
afterAll(() => Promise.all([browser.close(), gateway.destroy(), mysql.destroy()]));

/** A page that fails the test if it throws, breaks its security policy or asks another origin for anything. */
async function open(url: string, options = {}) {
  const page = await browser.newPage(options);
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  return page;
}

/** Signs in by keyboard, and waits until the tail has its place in the feed. */
async function signIn(page) {
  const following = page.waitForRequest(/v1\/changes.*waitMs=[1-9]/);
  await page.locator("#token:focus").waitFor();
  await page.keyboard.type(`${TOKEN}\n`);
  await following;
  return page;
}

const shows = (page, selector: string) => expect.poll(() => page.locator(selector).allInnerTexts());

test("asks for a token, then shows rows as exact text, with what an update changed", async () => {
  const page = await open(gateway.url);
  await page.getByLabel("Token", { exact: true }).fill("wrong");
  await page.keyboard.press("Enter");
  await shows(page, "#sign-in-problem").toEqual([expect.stringContaining("not valid")]);
  await signIn(page);
  await shows(page, "#state").toEqual(["Streaming"]);

  const markup = "<img src=x onerror=alert(1)>";
  await mysql.sql("INSERT notes VALUE (1, ?, '[9007199254740993]'); UPDATE notes SET body = 'plain'", [markup]);
  await shows(page, "#changes .op").toEqual(["update", "insert"]);
  await shows(page, "#changes :is(del, ins)").toEqual([`"${markup}"`, '"plain"']);
  expect(await page.locator("#changes img").count()).toBe(0);

  await page.locator("#changes summary").first().press("Enter");
  await shows(page, ".images tr:last-child td").toEqual(["extra", "[9007199254740993]", "[9007199254740993]"]);
  await shows(page, "#pause").toEqual(["Continue"]);
  await mysql.sql("DELETE FROM notes");
  await page.click("#pause");
  await shows(page, "#changes .op").toEqual(["delete", "update", "insert"]);
});

test("filters, explains a bad filter, and offers a curl line that works", async () => {
  const page = await signIn(await open(gateway.url, { permissions: ["clipboard-read", "clipboard-write"] }));
  await page.getByLabel("Tables").fill("notes");
  await page.keyboard.press("Enter");
  await shows(page, "#tail-problem").toEqual([expect.stringContaining("not a table pattern")]);

  await page.getByLabel("Tables").fill("shop.nots");
  await page.keyboard.press("Enter");
  await shows(page, "#tail-problem").toEqual([expect.stringContaining("Did you mean shop.notes?")]);

  const awkward = `it's $HOME & "so"`;
  await page.getByLabel("Tables").fill("shop.notes");
  await page.getByLabel("Where").fill(JSON.stringify({ body: awkward }));
  await page.keyboard.press("Enter");
  await page.click("#copy");
  await shows(page, "#copy").toEqual(["Copied"]);
  const line = await page.evaluate("navigator.clipboard.readText()");
  expect(line).not.toContain(TOKEN);

  let printed = "";
  const curl = execFile("sh", ["-c", `exec ${line}`], { env: { ...process.env, TAILRACE_TOKEN: TOKEN } });
  onTestFinished(() => void curl.kill());
  curl.stdout!.on("data", (text) => (printed += text));
  await expect.poll(() => printed).toContain('"type":"checkpoint"');
  await mysql.sql("INSERT clicks VALUE (1); INSERT notes (id, body) VALUES (2, 'other'), (3, ?)", [awkward]);
  await expect.poll(() => printed.match(/"key":.*?\}/g)).toEqual(['"key":{"id":3}']);
  await shows(page, "#changes summary").toEqual([expect.stringContaining("shop.notes 3")]);
  await shows(page, "#subscribers p").toEqual([expect.stringContaining("1 SSE")]);
});

test("under a flood it skips ahead, says so, and keeps a bounded list that fits a phone", async () => {
  const page = await signIn(await open(gateway.url, { viewport: { width: 360, height: 740 } }));
  await mysql.sql(`SET cte_max_recursion_depth = 100000;
    INSERT clicks WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000) SELECT i FROM n`);
  await shows(page, ".marker").toContainEqual(expect.stringContaining("skipped to the present"));
  await expect
    .poll(
      async () => {
        await mysql.sql("REPLACE notes (id, body) VALUE (4, CONCAT('after', RAND(), REPEAT('x', 500)))");
        return page.locator("#changes li").first().innerText();
      },
      { interval: 300 },
    )
    .toContain("after");
  expect(await page.locator("#changes li").count()).toBe(200);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
});

test("shows a halt with its remedy, and resumes only once an admin confirms", async () => {
  const page = await signIn(await open(gateway.url));
  await mysql.sql("SET binlog_format = STATEMENT; INSERT clicks VALUE (0); SET binlog_format = ROW");
  await shows(page, "#halt").toEqual([expect.stringMatching(/statement_logged[^]*tailrace resume --accept-gap/)]);
  expect(await page.title()).toBe("Halted · Tailrace");

  await page.click("#resume");
  await page.getByLabel("Accept a gap").check();
  await page.getByRole("button", { name: "Resume", exact: true }).click();
  await shows(page, "#resume-problem").toEqual(["Resuming needs the admin token."]);
  expect(await gateway.get("/health")).toMatchObject({ state: "halted" });
  await page.keyboard.type(`${ADMIN}\n`);
  await page.locator("#halt").waitFor({ state: "hidden" });
  await shows(page, "#state").toEqual(["Streaming"]);
  await page.locator(".marker").waitFor();
});

test("needs no token where none is set, and says when the gateway is gone", async () => {
  const other = await launchGateway({ "mysql-url": mysql.url });
  onTestFinished(() => other.destroy());
  const page = await open(other.url);
  await shows(page, "#state").toEqual(["Streaming"]);
  await other.stop();
  await shows(page, "#state").toEqual(["Gateway unreachable"]);
});

test("/docs renders the reference, and only the console's own files are served", async () => {
  const page = await open(`${gateway.url}/docs`);
  await page.getByText("The feed over WebSocket").waitFor();
  for (const path of ["console/main.ts", "console/absent.js", "core.js", "console%2F..%2Fcore.js"]) {
    expect((await gateway.request("GET", `/assets/${path}`)).status).toBe(404);
  }
});

test("says why a publisher is not publishing, and has no such card on other gateways", async () => {
  const publisher = await startGateway(mysql, { "publish-url": `nats://127.0.0.1:${await freePort()}` });
  onTestFinished(() => publisher.destroy());
  const page = await open(publisher.url);
  await shows(page, "#publisher:visible td").toEqual(["tailrace", "connecting", expect.any(String)]);
  await shows(page, "#publisher .problem").toEqual([expect.stringContaining("NATS")]);
  expect(await (await signIn(await open(gateway.url))).locator("#publisher-card").isVisible()).toBe(false);
});
