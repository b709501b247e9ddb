import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { useShop } from "../consumers/shop.ts";
import { ADMIN, TOKEN, containing, numbers } from "./browser.ts";
import { KEYS, launchFirefox } from "./firefox.ts";

const shop = useShop({ token: TOKEN, "admin-token": ADMIN });
let page;
beforeAll(async () => {
  page = await launchFirefox();
  await page.goto(`${shop.gateway.url}/#tables=shop.notes`);
  await page.type("#token", TOKEN + KEYS.enter);
});
afterEach(() => expect(page.errors).toEqual([]));
afterAll(() => page?.close());

test("shows values exactly, and the keyboard opens a row", async () => {
  await page.shows("#tail-warnings").toEqual(containing("shop.notes"));
  await shop.mysql.sql(`CREATE TABLE notes (id INT PRIMARY KEY, body TEXT, \`7\` JSON);
    INSERT notes VALUE (0, '<b>', '[9007199254740993]'); UPDATE notes SET body = 'Ann  Lee'`);
  await page.shows("#changes :is(del, ins)").toEqual(['"<b>"', '"Ann  Lee"']);
  await page.shows("#tail-warnings").toEqual([]);
  await page.type("#changes", KEYS.down + KEYS.enter);
  await page.shows(".images tr:last-child td").toEqual(["7", "[9007199254740993]", "[9007199254740993]"]);
});

test("goes on after a pause, and filters the past", async () => {
  await shop.mysql.sql(`INSERT notes (id) ${numbers(300)}`);
  await page.shows("#pause").toEqual(["Continue"]);
  await page.click("#pause");
  await page.shows("#older-note").toEqual(["303 changes shown. The log has none older."]);
  await page.type("#filter-where", `{"body":"Ann  Lee"}${KEYS.enter}`);
  await page.shows("#changes .op").toEqual(["entered", "create"]);
});

test("an admin accepts a gap, which stays on the page", async () => {
  await shop.halt();
  await page.shows("#halt").toEqual(containing("Is data lost? Yes"));
  await page.click("#resume");
  await page.click("[value=acceptGap]");
  await page.type("#resume-admin input", ADMIN + KEYS.enter);
  await page.shows("#state").toEqual(["Streaming"]);
  await page.shows("#gaps td").toContain("statement_logged");
});

test("Back keeps the filter, and shows no data once the token is forgotten", async () => {
  await page.goto(`${shop.gateway.url}/docs`);
  await page.shows(".opblock-summary-description").toContain("The feed over WebSocket");
  await page.evaluate("history.back()");
  await page.shows("#changes .op").toEqual(["entered", "create"]);

  await page.goto(`${shop.gateway.url}/?again`);
  await page.click("#sign-out");
  await page.shows("#state").toEqual(["Locked"]);
  await page.evaluate("history.back()");
  await expect.poll(() => page.evaluate("location.hash")).toContain("shop.notes");
  await page.shows("#state").toEqual(["Locked"]);
  expect(await page.evaluate("document.body.textContent")).not.toContain("9007199254740993");
});
