import { expect, test } from "vitest";
import { Scheduler, Workload } from "../../../src/feed/shares/scheduler.ts";

test.each([true, false])(
  "a subscriber to everything does not wait out a crowd of tenants (live: %s)",
  async (isLive) => {
    const scheduler = new Scheduler();
    let tenantsServed = 0;
    const tenants = Array.from({ length: 10_000 }, () => scheduler.turn(isLive, true).then(() => tenantsServed++));
    for (let batch = 0; batch < 100; batch++) await scheduler.turn(isLive);
    expect(tenantsServed).toBeGreaterThanOrEqual(99);
    expect(tenantsServed).toBeLessThan(1000);
    await Promise.all(tenants);
  },
);

test("a token rests for work outside its turns too, and others go first meanwhile", async () => {
  const scheduler = new Scheduler();
  const [reader, bystander] = [new Workload(true), new Workload(true)];
  await scheduler.turn(true, false, bystander);
  scheduler.charge(reader, 100);
  const order = [];
  await Promise.all([
    scheduler.turn(true, false, reader).then(() => order.push("reader")),
    scheduler.turn(true, false, bystander).then(() => order.push("bystander")),
  ]);
  expect(order).toEqual(["bystander", "reader"]);
});
