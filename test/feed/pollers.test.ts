import { expect, test } from "vitest";
import { Pollers } from "../../src/feed/pollers.ts";

test("a place is needed until every poller there has moved on, or has stayed away for long", () => {
  const pollers = new Pollers();
  pollers.move("now", "a", 10, 0);
  pollers.move("now", "a", 10, 0);
  pollers.move("a", "b", 20, 0);
  expect(pollers.neededAddress(0)).toBe(10);
  pollers.move("a", "b", 20, 0);
  expect(pollers.neededAddress(60_000)).toBe(20);
  expect(pollers.neededAddress(3_600_000)).toBe(Infinity);
});
