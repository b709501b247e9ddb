import { chromium } from "playwright-core";
import { onTestFinished } from "vitest";
import { findProgram } from "../support/programs.ts";

/** A page of real Chromium, for the length of one test. */
export async function openPage(url: string) {
  const browser = await chromium.launch({ executablePath: findProgram("chromium") });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(url);
  return page;
}
