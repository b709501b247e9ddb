import { expect, test } from "vitest";
import { failing, startHook } from "../consumers/hook.ts";
import { consumerOn, idsOf } from "../consumers/shop.ts";
import { until } from "../support/gateway.ts";
import { connectNats, startNats } from "../support/nats.ts";
import { consumerMaker, filesOf, owned, useServers } from "./rig.ts";

const newFeed = useServers();

test("any gateway serves pulls, acks and dead letters, past NATS's payload limit, and one pull holds the lease", async () => {
  const nats = owned(await startNats("max_payload: 8KB"));
  const { mysql, stream, insert, startPublisher, launchEdge } = await newFeed(nats.url);
  const [publisher, edge] = await Promise.all([startPublisher(), launchEdge()]);
  await edge.caughtUp(mysql);
  const [here, there] = [publisher, edge].map((gateway) => consumerOn(gateway, "Bill.ing."));
  expect((await there.put({ maxAttempts: 1 })).status).toBe(200);
  await mysql.sql("INSERT INTO t (body) VALUES ('');".repeat(200));
  await insert(100_000);
  await edge.caughtUp(mysql);

  const pulls = await Promise.all([here, there, here, there].map((consumer) => consumer.pull({ limit: 200 })));
  expect(pulls.map(({ status }) => status).toSorted((a, b) => a - b)).toEqual([200, 409, 409, 409]);
  const { body: page } = pulls.find(({ status }) => status === 200)!;
  expect([(await here.ack(page)).status, (await there.ack(page)).status]).toEqual([200, 200]);
  const large = await here.page();
  expect(idsOf(large.messages)).toEqual([201]);
  await there.nack(large, "Too large.");
  expect((await here.letters()).deadLetters).toMatchObject([{ error: "Too large.", messages: large.messages }]);
  expect([filesOf(publisher), filesOf(edge)]).toEqual([[], []]);

  const waiting = there.pull({ waitMs: 60_000 });
  await edge.reaches(({ subscribers }) => subscribers.poll === 1);
  await here.remove();
  expect((await waiting).status).toBe(404);
  const client = await connectNats(nats);
  const { state } = await client.streams.info(`KV_${stream}-consumers`, { subjects_filter: "$KV.*.body.>" });
  await client.close();
  expect(state.subjects).toBeUndefined();
  expect((await here.put()).status).toBe(200);
});

test("an edge takes a newly excluded column out of the page that it keeps posting", async () => {
  const { mysql, stream, insert, startPublisher, launchEdge } = await newFeed();
  const [publisher, edge] = await Promise.all([startPublisher(), launchEdge()]);
  await edge.caughtUp(mysql);
  const hook = await startHook(consumerMaker(edge), failing, { tables: `${stream}.t` });
  await insert();
  await edge.caughtUp(mysql);
  await publisher.stop();
  const byPublisher = hook.posts.length;
  await until(() => hook.posts.length > byPublisher);
  await publisher.start({ "exclude-columns": `${stream}.t.body` });
  await until(async () => !JSON.stringify(await edge.page({ from: "earliest" })).includes('"body":"x"'));
  // A post may have been on its way.
  const next = hook.posts.length + 1;
  const { page } = await until(() => hook.posts[next]);
  expect(page.messages[0].changes[0].after).toEqual({ id: 1 });
});

test("a gateway that is started without NATS warns that its consumers are there", async () => {
  const publisher = await (await newFeed()).startPublisher();
  await consumerOn(publisher, "billing").put();
  await publisher.stop();
  await publisher.start({ "publish-url": undefined, "nats-stream": undefined, "nats-max-bytes": undefined });
  await expect.poll(() => publisher.output).toContain("has kept its consumers in NATS");
});

test("a bucket that is deleted is made anew, and the loss is logged", async () => {
  const { client, stream, startPublisher } = await newFeed();
  const publisher = await startPublisher();
  const consumer = consumerOn(publisher, "billing");
  await consumer.put();
  await client.streams.delete(`KV_${stream}-consumers`);
  await expect.poll(() => publisher.output).toMatch(/billing.*has been made anew/);
  expect([(await consumer.pull()).status, (await consumer.put()).status]).toEqual([404, 200]);
});
