import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { useShop } from "../consumers/shop.ts";
import { startGateway } from "../support/gateway.ts";
import { ADMIN, TOKEN, containing, press, shows, signIn, type, useBrowser } from "./browser.ts";

const shop = useShop({ token: TOKEN });
const open = useBrowser();

async function otherGateway(flags = {}) {
  const gateway = await startGateway(shop.mysql, flags);
  onTestFinished(() => gateway.destroy());
  return gateway;
}

test("needs no token where none is set, and says when the gateway is gone", async () => {
  const other = await otherGateway();
  const page = await open(other.url);
  await shows(page, "#state").toEqual(["Streaming"]);
  expect(await page.locator("#publisher-card").isVisible()).toBe(false);
  await other.stop();
  await shows(page, "#state").toEqual(["Gateway unreachable"]);
  await shows(page, "#trouble-outlook").toEqual(containing("What is shown here is from"));
});

test("says why a publisher is not publishing", async () => {
  const page = await open((await otherGateway({ "publish-url": `nats://127.0.0.1:${await freePort()}` })).url);
  await shows(page, "#publisher:visible td").toEqual(["tailrace", "connecting", expect.any(String)]);
  await shows(page, "#publisher .problem").toEqual(containing("NATS"));
});

test("signing in can be tried again after the gateway was down, and a page that gets locked falls silent", async () => {
  const other = await otherGateway({ token: TOKEN });
  const page = await open(other.url);
  await shows(page, "#state").toEqual(["Locked"]);
  await other.stop();
  await type(page, "Token", TOKEN);
  await shows(page, "#sign-in-problem").toEqual(["The gateway does not answer."]);
  await other.start();
  await signIn(page);

  await other.stop();
  await other.start({ token: ADMIN });
  await shows(page, "#sign-in-problem").toEqual(containing("not valid"));
  const asked: string[] = [];
  page.on("request", (request) => request.resourceType() === "fetch" && asked.push(request.url()));
  await sleep(2500);
  expect(asked).toEqual([]);
});

test("says that MySQL is not answering, when it hangs and when it is gone", async () => {
  const page = await signIn(await open(shop.gateway.url));
  await shows(page, "#state").toEqual(["Streaming"]);
  const pid = Number(readFileSync(await shop.mysql.value("@@pid_file"), "utf8"));
  process.kill(pid, "SIGSTOP");
  await shows(page, "#state").toEqual(["Delayed"]);
  await shows(page, "#trouble-cause").toEqual(containing("MySQL is not answering"));
  await shop.mysql.server.stop();
  await shows(page, "#state").toEqual(["MySQL not answering"]);
  await shows(page, "#trouble-cause").toEqual(containing("refuses connections"));
  await shop.mysql.restart();
  await shows(page, "#state").toEqual(["Streaming"]);
  expect(await page.locator("#trouble").isVisible()).toBe(false);
});

test("asks for no admin token where none is configured, and offers a retry once the gateway has restarted", async () => {
  const page = await signIn(await open(shop.gateway.url));
  await shop.halt();
  await press(page, "Resume…");
  await shows(page, "#resume-admin .problem").toEqual(containing("has no admin token"));
  expect(await page.locator("#resume-admin input").isVisible()).toBe(false);
  expect(await page.locator("#resume-confirm").isDisabled()).toBe(true);
  await press(page, "Cancel");

  await shop.gateway.stop();
  await shop.gateway.start({ "admin-token": ADMIN, exclude: "shop.orders" });
  await shows(page, "#halt").toEqual(containing("“Try again” if the cause has been mended"));
  await press(page, "Resume…");
  await page.getByLabel("Try again").check();
  await type(page, "Admin token", ADMIN);
  await shows(page, "#state").toEqual(["Streaming"]);
  expect((await shop.gateway.caughtUp(shop.mysql)).gaps).toEqual([]);
});
