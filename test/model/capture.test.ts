import { expect, test } from "vitest";
import { Capture } from "../../src/model/capture.ts";
import { parseTablePattern } from "../../src/model/table-patterns.ts";

const capturing = (...include: string[]) => new Capture({ include });

test("naming one system table does not let a wildcard capture the rest of its schema", () => {
  const capture = capturing("*", "mysql.time_zone");
  for (const one of [capture, new Capture(capture.spec)]) {
    expect([one.has("shop", "orders"), one.has("mysql", "time_zone"), one.has("mysql", null)]).not.toContain(false);
    expect([one.has("mysql", "user"), one.has("sys", "sys_config")]).not.toContain(true);
  }
});

test("naming another system table widens the capture, for those who could want it", () => {
  const [earlier, later] = [capturing("*", "mysql.time_zone"), capturing("*", "mysql.time_zone", "mysql.db")];
  const gains = (pattern: string) => later.widens(earlier, parseTablePattern(pattern));
  expect(["*", "mysql.db", "mysql.time_zone", "shop.*"].map(gains)).toEqual([true, true, false, false]);
});

test("learning that names fold keeps checkpoints, and is a gap only where a pattern with capitals begins to capture", () => {
  const upgrade = (spec) => {
    const [earlier, later] = [new Capture(spec), new Capture(spec).on({ foldsNames: true })];
    return { sameDigest: later.digest === earlier.digest, widens: later.widens(earlier, parseTablePattern("*")) };
  };
  expect(upgrade({ include: ["shop.*"] })).toEqual({ sameDigest: true, widens: false });
  expect(upgrade({ exclude: ["Shop.Cards"] })).toEqual({ sameDigest: false, widens: false });
  expect(upgrade({ include: ["Shop.*"] })).toEqual({ sameDigest: false, widens: true });
});

test("an excluded table takes the copies that online migrations make of it along", () => {
  const capture = new Capture({ exclude: ["shop.cards", "*.secret*"] });
  const tables = ["_cards_new", "__cards_old", "_cards_gho", "_secrets_del", "_orders_new", "cards_new"];
  expect(tables.filter((table) => capture.has("shop", table))).toEqual(["_orders_new", "cards_new"]);
});
