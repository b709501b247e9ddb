import { expect, test } from "vitest";
import { simulate } from "./simulation.ts";

test("under random writes, DDL, cascades, faults and filters, every copy equals SELECT whenever all is quiet", async () => {
  expect(await simulate(1, (round) => round < 3)).toMatchObject({ compare: 18, changeFilter: expect.any(Number) });
}, 300_000);
