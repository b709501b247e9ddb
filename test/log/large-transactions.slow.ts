import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { expectFeed, launch, sharedShop, write } from "../support/rig.ts";

const mysql = sharedShop();

/** Longer than the transaction would stay if nobody were waiting for it. */
const BETWEEN_POLLS_MS = 36_000;

test("a subscriber that was up to date can page through a transaction larger than the log, which then goes", async () => {
  const gateway = await launch(mysql.url, { "retention-size": "1MB" });
  await gateway.streaming();
  const { checkpoint } = (await gateway.page({ from: "now" })).body;
  await mysql.sql("BEGIN");
  const ids = await write(mysql, 10, "x".repeat(500_000));
  await mysql.sql("COMMIT");
  // Retention has run once it has closed the large segment.
  await gateway.reaches(({ log }) => log.bytes > 5e6 && log.segments > 1);
  ids.push(...(await write(mysql)));
  await sleep(BETWEEN_POLLS_MS);
  await expectFeed(gateway, mysql, ids, checkpoint);
  await gateway.reaches(({ log }) => log.bytes <= log.maxBytes);
  expect((await gateway.page({ from: checkpoint })).body.code).toBe("checkpoint_expired");
});
