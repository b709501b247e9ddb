import { expect, test } from "vitest";
import { serveTenants } from "./tenant-crowd.ts";

test("300 tenants get exactly their rows while a tenth of them stall", async () => {
  const { wrong, heldUp } = await serveTenants(300);
  expect(wrong).toEqual([]);
  expect(heldUp).toBeGreaterThan(0);
});
