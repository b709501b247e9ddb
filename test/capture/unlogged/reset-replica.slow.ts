import { expect, test } from "vitest";
import { expectFeed, expectHalt, linked, ownShop, purgeLogs, resetLogs, write } from "../../support/rig.ts";

test("the Performance Schema tells RESET REPLICA among rollbacks from a reset of the binary log", async () => {
  const mysql = await ownShop(["--performance-schema=ON"]);
  const { gateway } = await linked(mysql);
  const ids = await write(mysql, 3);
  await expectFeed(gateway, mysql, ids);
  await gateway.stop();
  await mysql.sql("RESET REPLICA ALL");
  await mysql.sql("BEGIN; INSERT INTO shop.orders VALUES (-1, ''); ROLLBACK;".repeat(50));
  await purgeLogs(mysql);
  await gateway.start();
  ids.push(...(await write(mysql)));
  await expectFeed(gateway, mysql, ids);

  await gateway.stop();
  const executed = await mysql.executed();
  await mysql.sql("RESET REPLICA ALL");
  await resetLogs(mysql);
  while ((await mysql.executed()) !== executed) await write(mysql);
  for (let i = 0; i < 5; i++) await purgeLogs(mysql);
  await gateway.start();
  expect((await expectHalt(gateway, "source_identity_mismatch", ids)).details).toHaveProperty("lastFile");
});
