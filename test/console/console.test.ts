import { expect, test } from "vitest";
import { useShop } from "../consumers/shop.ts";
import { ADMIN, TOKEN, containing, numbers, press, shows, signIn, type, useBrowser } from "./browser.ts";

const shop = useShop({ token: TOKEN, "admin-token": ADMIN });
const open = useBrowser();
const openOn = async (table: string) => signIn(await open(`${shop.gateway.url}/#tables=shop.${table}`));

test("asks for a token, then shows rows as exact text, with what an update changed", async () => {
  await shop.mysql.sql("CREATE TABLE notes (id INT PRIMARY KEY, body TEXT, `7` JSON)");
  await shop.now();
  const page = await open(`${shop.gateway.url}/#tables=shop.notes`);
  await type(page, "Token", "wrong");
  await shows(page, "#sign-in-problem").toEqual(containing("not valid"));
  await signIn(page, `Bearer ${TOKEN}`);
  await shows(page, "#state").toEqual(["Streaming"]);

  const markup = "<img src=x onerror=alert(1)>";
  await shop.mysql.sql("INSERT notes VALUE (1, ?, '[9007199254740993]')", [markup]);
  await shop.mysql.sql("UPDATE notes SET body = 'Ann  Lee\u202e'");
  await shows(page, "#changes .op").toEqual(["update", "insert", "create"]);
  const values = page.locator("#changes :is(del, ins)");
  await values.first().scrollIntoViewIfNeeded();
  await expect.poll(() => values.allInnerTexts()).toEqual([`"${markup}"`, String.raw`"Ann  Lee\u202e"`]);
  expect(await page.locator("#changes img").count()).toBe(0);

  await page.locator("#changes summary").first().press("Enter");
  await shows(page, ".images td:first-child").toEqual(["id", "body", "7"]);
  await shows(page, ".images tr:last-child td").toEqual(["7", "[9007199254740993]", "[9007199254740993]"]);
  await shows(page, "#pause").toEqual(["Continue"]);
});

test("a pause skips nothing, and the rest of a large transaction is counted and can be reached", async () => {
  await shop.mysql.sql("CREATE TABLE clicks (id INT PRIMARY KEY)");
  const page = await openOn("clicks");
  await press(page, "Pause");
  await shop.mysql.sql(`INSERT clicks ${numbers(500)}`);
  await press(page, "Continue");
  await shows(page, "#older-note").toEqual(["501 changes shown. The log has none older."]);
  await shows(page, ".transaction").toEqual(["A transaction of 500 changes"]);

  await page.reload();
  await shows(page, "#older-note").toEqual(["200 changes shown. The last one's transaction has 300 earlier changes."]);
  await press(page, "Older changes");
  await shows(page, "#changes summary .muted .exact").toEqual(Array.from({ length: 400 }, (_, i) => String(500 - i)));
});

test("a halt says what is lost and which choice can work, and an accepted gap stays on the page", async () => {
  await shop.mysql.sql("CREATE TABLE third LIKE orders");
  const page = await openOn("orders");
  const writes = ["orders", "other", "third"].map((table) => `INSERT ${table} VALUE (-1, 1, '');`).join("");
  await shop.mysql.sql(`SET binlog_format = STATEMENT; BEGIN; ${writes} COMMIT; SET binlog_format = ROW`);
  const { details, choices } = await shop.gateway.halted();
  expect(choices).toEqual(["acceptGap", "toNow"]);
  await shows(page, "#halt dd").toEqual(
    expect.arrayContaining([details.gtid, ...containing("shop.orders, shop.other, shop.third")]),
  );
  const story = await page.locator("#halt").textContent();
  expect(story).toMatch(/statement_logged[^]*Is data lost\? Yes[^]*can work\? “Accept the gap”/);
  expect(story).not.toMatch(/tailrace resume|details\./);
  expect(await page.title()).toBe("Halted · Tailrace");

  await press(page, "Resume…");
  await shows(page, ".choice .tag").toEqual(["loses data", "loses data", "will halt again"]);
  expect(await page.locator(".choice :checked").count()).toBe(0);
  await page.getByLabel("Try again").check();
  await press(page, "Resume");
  await shows(page, "#resume-admin .problem").toEqual(["This needs the admin token."]);
  await type(page, "Admin token", "wrong");
  await shows(page, "#resume-admin .problem").toEqual(["That is not the admin token."]);
  await type(page, "Admin token", ADMIN);
  await shows(page, "#halt-again").toEqual(containing("halted again"));

  await press(page, "Resume…");
  await page.getByLabel("Accept the gap").check();
  await type(page, "Admin token", ADMIN);
  await shows(page, "#state").toEqual(["Streaming"]);
  await shows(page, ".marker").toEqual(containing(details.gtid));
  await page.reload();
  const record = [expect.any(String), "statement_logged", details.gtid, ...containing("shop.third")];
  await shows(page, "#gaps td").toEqual(record);
});

test("the filter survives Back, and the data does not survive Forget token", async () => {
  const [id] = await shop.write(1, { note: "confidential" });
  const page = await openOn("other");
  await type(page, "Tables", "shop.orders");
  await shows(page, "#changes li:first-child").toEqual(containing(`shop.orders ${id}`));
  await page.click("text=API reference");
  await page.getByText("The feed over WebSocket").waitFor();
  await page.evaluate("history.back()");
  await shows(page, "#changes li:first-child").toEqual(containing("confidential"));

  await page.evaluate("location.search = 'again'");
  await page.waitForURL(/again/);
  await press(page, "Forget token");
  await shows(page, "#state").toEqual(["Locked"]);
  await page.evaluate("history.back()");
  await expect.poll(() => page.evaluate("location.search")).toBe("");
  await shows(page, "#state").toEqual(["Locked"]);
  expect(await page.content()).not.toContain("confidential");
});
