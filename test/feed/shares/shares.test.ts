import { afterEach, expect, test, vi } from "vitest";
import { Filter } from "../../../src/feed/filters/filter.ts";
import { Holding } from "../../../src/feed/shares/memory.ts";
import { Shares } from "../../../src/feed/shares/shares.ts";

afterEach(() => void vi.useRealTimers());

const MIB = 1 << 20;
const newShares = () => new Shares({ maxSubscribers: 1000, maxSubscribersPerToken: 100 });
const claims = (id) => ({ id, tables: ["*"] });

/** Takes a MiB at a time for as long as there is room, and says how many that was. */
function fill({ memory }, drop = () => {}) {
  const releases = [];
  while (memory.room > MIB / 2) releases.push(memory.holdUnread([Buffer.allocUnsafeSlow(MIB)], drop));
  return releases;
}

test("a JWT gets a quarter of the budget, the trusted half, and what is read comes back", () => {
  const shares = newShares();
  const releases = fill(shares.of(claims("a")));
  expect(releases).toHaveLength(48);
  for (const release of releases) release();
  expect(fill(shares.of(undefined))).toHaveLength(96);
});

test("greedy tokens stay within the budget together, and leave room for the next", () => {
  const shares = newShares();
  const taken = Array.from({ length: 10 }, (_, i) => fill(shares.of(claims(`greedy ${i}`))).length);
  expect(taken.reduce((sum, mebibytes) => sum + mebibytes)).toBeLessThan(192);
  expect(shares.of(claims("bystander")).memory.room).toBeGreaterThan(MIB);
});

test("frames that many sockets wait on count once, and a row larger than the budget stops no other token", () => {
  const shares = newShares();
  const [{ memory }, frame] = [shares.of(claims("a")), Buffer.allocUnsafeSlow(MIB)];
  for (let i = 0; i < 100; i++) memory.holdUnread([frame.subarray(i)], () => {});
  expect(memory.pins.bytes).toBe(MIB);
  memory.holdUnread([Buffer.allocUnsafeSlow(300 * MIB)], () => {});
  expect(memory.room).toBeLessThan(0);
  expect(shares.of(claims("b")).memory.hasPlenty).toBe(true);
});

test("a peer that does not read is dropped only when its token needs the room, and after some patience", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "performance"] });
  const shares = newShares();
  const [dropOther, dropOwn] = [vi.fn<() => void>(), vi.fn<() => void>()];
  shares.of(claims("other")).memory.holdUnread([Buffer.alloc(1000)], dropOther);
  const { memory } = shares.of(claims("greedy"));
  memory.holdUnread([Buffer.allocUnsafeSlow(50 * MIB)], dropOwn);
  await Promise.all([memory.waitForRoom(), vi.advanceTimersByTimeAsync(60_000)]);
  expect(dropOwn).not.toHaveBeenCalled();
  await Promise.all([memory.waitForRoom(), vi.advanceTimersByTimeAsync(1000)]);
  expect(dropOwn).toHaveBeenCalledOnce();
  expect(dropOther).not.toHaveBeenCalled();
});

test("of those who hold work in progress and have no room, the oldest goes on", () => {
  const { memory } = newShares().of(claims("a"));
  const holdings = [new Holding(memory), new Holding(memory), new Holding(memory)];
  for (const holding of holdings) holding.keepWorkingOn([], 30 * MIB);
  expect(holdings.map(({ mayGrow }) => mayGrow)).toEqual([true, false, false]);
  holdings[0].release();
  expect(holdings.map(({ mayGrow }) => mayGrow)).toEqual([false, true, false]);
});

test("a token's long filters are refused once they fill its share, and no ordinary one is", () => {
  const shares = newShares();
  const values = Array.from({ length: 1000 }, (_, i) => i);
  const long = new Filter({ where: Object.fromEntries(values.slice(0, 12).map((i) => [`c${i}`, values])) });
  const share = shares.of(claims("a"));
  expect(() => values.slice(0, 100).map(() => share.holdFilter(long))).toThrow(/long filters/);
  expect(share.holdFilter(new Filter({ where: { tenant: 7 } }))).toBeUndefined();
  expect(shares.of(claims("b")).holdFilter(long)).toBeInstanceOf(Holding);
});

test("turns go from token to token, however many subscribers each has", async () => {
  const shares = newShares();
  const order = [];
  const ask = (id) =>
    shares
      .of(claims(id))
      .turn(true)
      .then(() => order.push(id));
  await Promise.all([...Array.from({ length: 100 }, () => ask("greedy")), ask("bystander")]);
  expect(order.indexOf("bystander")).toBe(1);
});

test("a token reads one place of the log at a time, with any number of readers", async () => {
  const { logReads } = newShares().of(claims("a"));
  const [reading, seen] = [[], []];
  const read = (address) =>
    logReads.run(address, async () => {
      seen.push(String([...reading, address]));
      reading.push(address);
      await new Promise(setImmediate);
      reading.pop();
    });
  await Promise.all([1, 2, 1, 3].map(read));
  expect(seen).toEqual(["1", "1,1", "2", "3"]);
});
