import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { findProgram } from "../support/programs.ts";

export const [TOKEN, ADMIN] = ["reader", "admin"].map((word) => word.repeat(8));

export const numbers = (count: number) =>
  `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count}) SELECT i FROM n`;

/** One Chromium for a test file. A page fails its test if it throws, breaks its security policy or asks another origin. */
export function useBrowser() {
  let browser;
  beforeAll(async () => void (browser = await chromium.launch({ executablePath: findProgram("chromium") })));
  afterAll(() => browser?.close());
  return async (url: string, options = {}) => {
    const page = await browser.newPage(options);
    const faults: string[] = [];
    const isForeign = (asked: string) => !asked.startsWith("data:") && new URL(asked).origin !== new URL(url).origin;
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content.Security|Trusted/.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => isForeign(request.url()) && faults.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}

/** The text of all that matches, space for space. */
export const shows = (page, selector: string) => expect.poll(() => page.locator(selector).allTextContents());

export const containing = (text: string) => [expect.stringContaining(text)];

export const press = (page, name: string | RegExp) => page.getByRole("button", { name, exact: true }).click();

export async function type(page, label: string, text: string) {
  await page.getByLabel(label, { exact: true }).filter({ visible: true }).fill(text);
  await page.keyboard.press("Enter");
}

/** Waits until the list has its place in the log. */
export async function signIn(page, token = TOKEN) {
  await type(page, "Token", token);
  await shows(page, "#older-note").toEqual(containing("shown"));
  return page;
}
