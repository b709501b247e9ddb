import { setImmediate as settle } from "node:timers/promises";
import { expect, test } from "vitest";
import { Admission } from "../../src/mysql/rows/admission.ts";

/** Each request keeps its place until it is made to leave. */
function pool(size: number) {
  const admission = new Admission(size);
  const inside: { name: string; leave: () => void }[] = [];
  const ask = (name, claim, times = 1, signal = () => new AbortController().signal) => {
    for (let i = 0; i < times; i++) void admission.enter(claim, signal()).then((leave) => inside.push({ name, leave }));
  };
  return { ask, inside, names: () => settle().then(() => inside.map(({ name }) => name)) };
}

const token = () => ({ user: {}, isLimited: true });

test("a token's many requests leave half of the connections to others", async () => {
  const { ask, names } = pool(4);
  ask("greedy", token(), 100);
  ask("bystander", token());
  expect(await names()).toEqual(["greedy", "greedy", "bystander"]);
});

test("any number of tokens on a locked table leave a connection for other tables", async () => {
  const { ask, names } = pool(4);
  for (let i = 0; i < 20; i++) ask("locked", { ...token(), table: "shop.locked" });
  ask("other", { ...token(), table: "shop.other" });
  expect(await names()).toEqual(["locked", "locked", "locked", "other"]);
});

test("a single connection goes from token to token", async () => {
  const { ask, inside, names } = pool(1);
  ask("greedy", token(), 100);
  ask("bystander", token());
  for (let i = 0; i < 2; i++) await settle().then(() => inside.at(-1).leave());
  expect(await names()).toEqual(["greedy", "greedy", "bystander"]);
});

test("a request that is given up stops waiting at once, and frees no place", async () => {
  const { ask, inside, names } = pool(1);
  const abort = new AbortController();
  ask("first", {});
  ask("gone", {}, 1, () => abort.signal);
  ask("last", {});
  abort.abort();
  expect(await names()).toEqual(["first", "gone"]);
  inside[1].leave();
  expect(await names()).toEqual(["first", "gone"]);
  inside[0].leave();
  expect(await names()).toEqual(["first", "gone", "last"]);
});
