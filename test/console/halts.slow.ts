import { expect, test } from "vitest";
import { owned, useServers } from "../cluster/rig.ts";
import { startGateway } from "../support/gateway.ts";
import { purgeLogs } from "../support/rig.ts";
import { containing, press, shows, useBrowser } from "./browser.ts";

const newFeed = useServers();
const open = useBrowser();

async function offered(page) {
  await press(page, "Resume…");
  await page.locator("#resume-dialog").waitFor();
  return page.locator(".choice b").allTextContents();
}

test("an edge shows the feed, sends the operator to a halted publisher, and says when the publisher is gone", async () => {
  const { mysql, stream, insert, startPublisher, launchEdge } = await newFeed();
  const publisher = await startPublisher({ capture: `${stream}.*` });
  const page = await open((await launchEdge()).url);
  await insert();
  await shows(page, "#changes .op").toEqual(["insert"]);
  await shows(page, "#state").toEqual(["Streaming"]);
  await shows(page, "#tables summary").toEqual([`${stream}.t`]);

  await mysql.sql("SET binlog_format = STATEMENT; DELETE FROM t; SET binlog_format = ROW");
  await shows(page, "#halt").toEqual(containing("once its publisher is resumed"));
  expect(await page.locator("#resume").isVisible()).toBe(false);
  await publisher.resume({ acceptGap: true });
  await shows(page, "#gaps td").toContain("statement_logged");
  await shows(page, "#state").toEqual(["Streaming"]);

  await publisher.stop();
  await shows(page, "#state").toEqual(["Waiting for the publisher"]);
});

test("a halt over a setting loses nothing, gives the SQL, and offers only to try again", async () => {
  const { mysql } = await newFeed();
  const gateway = owned(await startGateway(mysql));
  await gateway.stop();
  await mysql.sql("SET GLOBAL binlog_row_metadata = MINIMAL");
  await gateway.start();
  const page = await open(gateway.url);
  await shows(page, "#halt").toEqual([expect.stringMatching(/Is data lost\? Nothing so far.*nothing to skip/s)]);
  await shows(page, "#halt-story code").toEqual(["SET PERSIST binlog_row_metadata = FULL"]);
  expect(await offered(page)).toEqual(["Try again "]);
  await mysql.sql("SET GLOBAL binlog_row_metadata = FULL");
  await press(page, "Resume");
  await shows(page, "#state").toEqual(["Streaming"]);
});

test("purged binary logs offer every choice, and say which transactions a gap skips", async () => {
  const { mysql, insert } = await newFeed();
  const gateway = owned(await startGateway(mysql));
  await gateway.stop();
  await insert();
  await purgeLogs(mysql);
  await gateway.start();
  const page = await open(gateway.url);
  const { skips } = await gateway.halted();
  await shows(page, "#halt").toEqual(containing("“Accept the gap” if there is no such server."));
  expect(await offered(page)).toEqual(["Try again ", "Accept the gap loses data", "Skip to the present loses data"]);
  expect(await page.locator(".choice :checked").count()).toBe(0);
  await page.getByLabel(`Skips ${skips.gtids}`).check();
  await press(page, "Resume");
  await shows(page, "#gaps td").toContain(skips.gtids);
});

test("a table that was replaced with nothing logged is named, and its gap skips no transaction", async () => {
  const { mysql, stream } = await newFeed();
  const gateway = owned(await startGateway(mysql));
  const page = await open(gateway.url);
  await mysql.sql("DO SLEEP(2); SET sql_log_bin = 0; DROP TABLE t; CREATE TABLE t (id INT); SET sql_log_bin = 1");
  await shows(page, "#halt dd").toContain(`${stream}.t`);
  expect(await offered(page)).toContain("Try again will halt again");
  await page.getByLabel("Skips no transaction").check();
  await press(page, "Resume");
  await shows(page, "#gaps td").toEqual([expect.any(String), "unlogged_change", "no transaction", `${stream}.t`]);
});
