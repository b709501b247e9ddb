import { expect, test } from "vitest";
import { expectFeed, launch, sharedShop, write } from "../support/rig.ts";

const mysql = sharedShop();

test("a subscriber that was up to date can page through a transaction larger than the log, which then goes", async () => {
  const gateway = await launch(mysql.url, { "retention-size": "1MB" });
  const { checkpoint } = await gateway.streaming();
  await mysql.sql("BEGIN");
  const ids = await write(mysql, 10, "x".repeat(500_000));
  await mysql.sql("COMMIT");
  // Retention has run once it has closed the large segment.
  await gateway.reaches(({ log }) => log.bytes > 5e6 && log.segments > 1);
  ids.push(...(await write(mysql)));
  await expectFeed(gateway, mysql, ids, checkpoint);
  await gateway.reaches(({ log }) => log.bytes <= log.maxBytes);
  expect((await gateway.page({ from: checkpoint })).body.code).toBe("checkpoint_expired");
});
