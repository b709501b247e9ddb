import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { expect, onTestFinished, test } from "vitest";
import { useShop } from "../consumers/shop.ts";
import { start } from "../support/command.ts";
import { ADMIN, TOKEN, containing, numbers, press, shows, signIn, type, useBrowser } from "./browser.ts";

const shop = useShop({ token: TOKEN, "admin-token": ADMIN });
const open = useBrowser();
const clipboard = { permissions: ["clipboard-read", "clipboard-write"] };

async function openOn(filter: Record<string, string>, options = {}, token = TOKEN) {
  await shop.now();
  return signIn(await open(`${shop.gateway.url}/#${new URLSearchParams(filter)}`, options), token);
}

async function copied(page, source: string) {
  await page.click(`[data-copies=${source}]`);
  await shows(page, `[data-copies=${source}]`).toEqual(["Copied"]);
  return page.evaluate("navigator.clipboard.readText()");
}

test("filters, explains a bad filter, offers snippets that work, and is no subscriber itself", async () => {
  const page = await openOn({}, clipboard);
  await type(page, "Tables", "orders");
  await shows(page, "#tail-problem").toEqual(containing("not a table pattern"));
  await type(page, "Tables", "shop.ordrs");
  await shows(page, "#tail-warnings").toEqual(containing("Did you mean shop.orders?"));

  const awkward = `it's $HOME & "so"`;
  await type(page, "Tables", "shop.orders");
  await type(page, "Where", JSON.stringify({ note: awkward }));
  const line = await copied(page, "snippet");
  expect(line).not.toContain(TOKEN);
  expect((await shop.gateway.get("/v1/status")).subscribers.total).toBe(0);

  let printed = "";
  const env = { ...process.env, TAILRACE_TOKEN: TOKEN };
  const curl = execFile("sh", ["-c", `exec ${line}`], { env });
  curl.stdout!.on("data", (text) => (printed += text));
  await page.getByLabel("JavaScript").check();
  const node = start(process.execPath, ["--input-type=module", "-e", await page.textContent("#snippet")], { env });
  onTestFinished(() => [curl, node.child].forEach((child) => child.kill()));
  await shows(page, "#subscribers p").toEqual(["0 WebSocket · 2 SSE · 0 polling"]);
  await shop.write(1, { note: "other" });
  const [id] = await shop.write(1, { note: awkward });
  await expect.poll(() => printed.match(/"key":.*?\}/g)).toEqual([`"key":{"id":${id}}`]);
  await expect.poll(() => node.output.stdout).toContain(`key: { id: ${id} }`);
  await shows(page, "#changes summary:has(.insert)").toEqual(containing(`shop.orders ${id}`));

  await shows(page, "#checkpoint").toEqual([await shop.now()]);
  expect(await copied(page, "checkpoint")).toBe(await shop.now());
});

test("a filter is picked from the real names, looks into the past, and says that a row entered or left", async () => {
  await shop.mysql.sql(`CREATE TABLE \`odd, name\` (id INT PRIMARY KEY, state TEXT, spare INT);
    INSERT \`odd, name\` VALUE (1, 'new', 0); UPDATE \`odd, name\` SET state = 'open', spare = 1;
    UPDATE \`odd, name\` SET state = 'done', spare = 2`);
  const page = await openOn({});
  await page.getByLabel("Pick a table").selectOption("shop.`odd, name`");
  await shows(page, "#pick-columns option:not([hidden])").toEqual(["id", "state", "spare"]);
  await page.getByLabel("Pick a column to show").selectOption("state");
  await page.getByLabel("Pick a column to compare").selectOption("state");
  await page.keyboard.type('"open"\n');
  await shows(page, "#changes .op").toEqual(["left", "entered", "create"]);
  await shows(page, "#changes .field").toEqual(['state "open" → "done"', 'state "new" → "open"']);
  await page.goBack();
  await shows(page, "#changes .op").toEqual(["update", "update", "insert", "create"]);
});

test("goes back to a time, and forward again from there", async () => {
  await shop.mysql.sql("CREATE TABLE times (id INT PRIMARY KEY); INSERT times VALUE (1)");
  const second = Math.floor(Date.now() / 1000) * 1000;
  await expect.poll(Date.now).toBeGreaterThan(second + 1000);
  await shop.mysql.sql("INSERT times VALUE (2)");
  const page = await openOn({ tables: "shop.times" }, { timezoneId: "Asia/Tokyo" });
  const inTokyo = new Date(second + 9 * 3_600_000).toISOString().slice(0, 19);
  await type(page, "Time to go back to", inTokyo.replace(/:00$/, ""));
  await shows(page, "#changes .op").toEqual(["insert", "create"]);
  await press(page, "Newer changes");
  await shows(page, "#changes .op").toEqual(["insert", "insert", "create"]);
  await type(page, "Time to go back to", "2001-01-01T00:00");
  await shows(page, "#tail-problem").toEqual(containing("does not reach back"));
  await page.getByText("Changes up to 1 Jan 2001 00:00:00").waitFor();
});

test("long names, many columns, long values and right-to-left text are all there to read", async () => {
  const name = `${"quarterly_".repeat(5)}archive`;
  const columns = "abcdefgh".split("");
  await shop.mysql.sql(`CREATE TABLE ${name} (id INT PRIMARY KEY, ${columns.map((one) => `${one} MEDIUMTEXT`).join()});
    INSERT ${name} (id, a) VALUE (1, 'שלום');
    UPDATE ${name} SET ${columns.map((one) => `${one} = 'עולם'`).join()},
      g = CONCAT(REPEAT('é', 5000), 'end'), h = REPEAT('x', 300000)`);
  const page = await openOn({ tables: `shop.${name}` }, { viewport: { width: 360, height: 740 } });
  const update = page.locator("#changes summary").first();
  await update.click();
  expect(await update.locator("ins").count()).toBe(8);
  const [old, now] = [
    await update.locator("del").first().boundingBox(),
    await update.locator("ins").first().boundingBox(),
  ];
  expect(old.x).toBeLessThan(now.x);
  expect(
    await update.evaluate((line) => [...line.children].every((cell) => cell.scrollWidth <= cell.clientWidth)),
  ).toBe(true);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);

  await press(page, "Show all 10 kB");
  await shows(page, ".images ins").toContain(`"${"é".repeat(5000)}end"`);
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Save all 300 kB")]);
  expect(JSON.parse(await readFile(await download.path(), "utf8"))).toBe("x".repeat(300_000));
});

test("under a flood it moves on to the present with a bounded list, which the keyboard can cross", async () => {
  await shop.mysql.sql("CREATE TABLE flood (id INT)");
  const page = await openOn({ tables: "shop.flood" });
  await shop.mysql.sql(`SET cte_max_recursion_depth = 100000; INSERT flood ${numbers(100_000)}`);
  await shows(page, "#older-note").toEqual([
    expect.stringMatching(/moved on to the present. 200 changes shown.* 99,800 earlier changes/),
  ]);
  await page.focus("#older");
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("ArrowDown");
  await shows(page, "summary:focus .field").toEqual(["id 100000"]);
  for (let presses = 0; presses < 2; presses++) await page.keyboard.press("Shift+Tab");
  await shows(page, ":focus").toEqual(["Go to the present"]);
});

test("shows tables, the cascade store, and a consumer's failure and dead letters, which an admin can retry or discard", async () => {
  await shop.mysql.sql(`CREATE TABLE parents (id INT PRIMARY KEY);
    CREATE TABLE children (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES parents (id) ON DELETE CASCADE)`);
  const consumer = await shop.newConsumer({ tables: "shop.orders", maxAttempts: 2 });
  await shop.write(1);
  await consumer.nack(await consumer.page(), "<b>no such customer</b>");
  const page = await openOn({}, {}, ADMIN);
  await shows(page, "#consumers .problem").toEqual(containing("1 attempt: <b>no such customer</b>"));
  await shows(page, "#cascades td").toEqual(["shop.children", "rows"]);
  await page.locator("#tables").getByText("shop.children").click();
  await shows(page, "#tables td").toEqual(["id key", "int", "parent", "int, or null"]);

  await consumer.nack(await consumer.page(), "still none");
  await press(page, `${consumer.name}: 1 dead letter`);
  await shows(page, "#letters li").toEqual([
    expect.stringMatching(/1 change to shop.orders.*insert shop.orders {"id":\d+}.*still none/),
  ]);
  expect(await page.locator("#letters-admin input").isVisible()).toBe(false);
  await press(page, "Retry");
  await shows(page, "#letters .buttons").toEqual(["It is being delivered again."]);
  expect((await consumer.page()).messages).toMatchObject([{ deadLetter: expect.any(String) }]);

  await press(page, "Close");
  await press(page, `${consumer.name}: 1 dead letter`);
  await page.getByRole("button", { name: "Discard…" }).dblclick();
  await press(page, "Discard…");
  expect((await consumer.letters()).deadLetters).toHaveLength(1);
  await press(page, "Discard for good");
  await shows(page, "#letters .buttons").toEqual(["Discarded."]);
  await shows(page, "#letter-buttons button").toEqual([]);
  expect((await consumer.letters()).deadLetters).toEqual([]);
});

test("says how the retry of a dead letter ended", async () => {
  const consumer = await shop.newConsumer({ tables: "shop.orders", maxAttempts: 1 });
  await shop.write(1);
  await consumer.nack(await consumer.page(), "no such customer");
  const page = await openOn({}, {}, ADMIN);
  await press(page, `${consumer.name}: 1 dead letter`);
  const retry = async () => {
    await press(page, "Retry");
    await shows(page, "#letters .buttons").toEqual(["It is being delivered again."]);
    return consumer.page();
  };
  await consumer.nack(await retry(), "still none");
  await shows(page, "#letters .problem").toEqual(["It failed again: still none"]);
  await consumer.ack(await retry());
  await shows(page, "#letters .buttons").toEqual(["Done: it is no longer a dead letter."]);
  await shows(page, "#letters .problem").toEqual([]);
});

test("only the console's own files are served, and its changes need a token", async () => {
  for (const path of ["console/main.ts", "console/absent.js", "core.js", "console%2F..%2Fcore.js"]) {
    expect((await shop.gateway.request("GET", `/assets/${path}`)).status).toBe(404);
  }
  for (const path of ["changes", "visit", "value?place=0-1-1&image=after&column=id"]) {
    expect((await shop.gateway.request("GET", `/console/${path}`, { token: null })).status).toBe(401);
  }
});
