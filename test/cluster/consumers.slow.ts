import { expect, test } from "vitest";
import { ok, startHook } from "../consumers/hook.ts";
import { idsOf } from "../consumers/shop.ts";
import { until } from "../support/gateway.ts";
import { consumerMaker, published, useServers } from "./rig.ts";

const newFeed = useServers();

/** A publisher whose first page is in flight and unanswered, and a standby that has joined since. All timeouts are the defaults. */
async function withPageInFlight(bytes: number) {
  const feed = await newFeed();
  const start = await feed.mysql.executed();
  const active = await feed.startPublisher({ start });
  await published(active);
  const endpoint = await startHook(consumerMaker(active), () => {}, {
    tables: undefined,
    webhook: { timeoutMs: 80_000 },
  });
  await feed.insert(bytes);
  await until(() => endpoint.posts.length === 1);
  const standby = await feed.startPublisher({ start });
  await feed.insert();
  await standby.caughtUp(feed.mysql);
  expect(endpoint.posts).toHaveLength(1);
  return { ...feed, active, standby, endpoint, posted: () => endpoint.posts.map(({ page }) => idsOf(page.messages)) };
}

test("after kill -9 and a wiped disk, a webhook goes on from another gateway within 15 s, and repeats only its page", async () => {
  const { active, endpoint, posted } = await withPageInFlight(3_000_000);
  endpoint.answer = ok;
  await active.destroy();
  await until(() => endpoint.posts.length === 3, "the standby to post", 15_000);
  expect(posted()).toEqual([[1], [1], [2]]);
  expect(endpoint.posts[1]).toEqual(endpoint.posts[0]);
});

test("a sender that was paused posts nothing stale when it wakes, and moves nothing back", async () => {
  const { active, standby, endpoint, insert, posted } = await withPageInFlight(1);
  process.kill(active.pid, "SIGSTOP");
  endpoint.answer = ok;
  await until(() => endpoint.posts.length === 3);
  process.kill(active.pid, "SIGCONT");
  await endpoint.settled();
  await insert();
  await until(() => endpoint.ids().length === 3);
  await endpoint.settled();

  await standby.stop();
  await insert();
  await until(() => endpoint.ids().length === 4);
  expect(posted()).toEqual([[1], [1], [2], [3], [4]]);
});
