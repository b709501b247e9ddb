import { expect, test } from "vitest";
import { Scheduler } from "../../../src/feed/shares/scheduler.ts";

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
