import { expect, onTestFinished, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { ownShop } from "../../support/rig.ts";

test("a feed that streams lists all its tables, though their records take long to write, and a restart adds none", async () => {
  const mysql = await ownShop();
  const columns = Array.from({ length: 200 }, (_, i) => `a_column_with_a_long_name_${i} INT`);
  await mysql.sql(`CREATE TABLE shop.t0 (${columns.join()}) ENGINE BLACKHOLE`);
  for (let i = 1; i < 150; i++) await mysql.sql(`CREATE TABLE shop.t${i} LIKE shop.t0`);
  const gateway = await startGateway(mysql);
  onTestFinished(() => gateway.destroy());
  const { log } = await gateway.streaming();
  expect(log.bytes).toBeGreaterThan(1 << 20);
  expect((await gateway.get("/v1/tables")).tables).toHaveLength(151);

  await gateway.stop();
  await gateway.start();
  await mysql.sql("CREATE TABLE shop.last (id INT)");
  await expect.poll(async () => (await gateway.get("/v1/tables")).tables.length).toBe(152);
  expect((await gateway.streaming()).log.bytes).toBeLessThan(log.bytes + 10_000);
});
