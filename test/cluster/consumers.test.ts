import { expect, test } from "vitest";
import { ok, startHook } from "../consumers/hook.ts";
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

test("a gateway with a short log or no MySQL answers retryably and stores nothing, and retention waits", async () => {
  const { mysql, stream, insert, startPublisher, launchEdge } = await newFeed();
  const [publisher, edge] = await Promise.all([startPublisher({ retention: "1s" }), launchEdge()]);
  await edge.caughtUp(mysql);
  const { checkpoint } = (await consumerOn(edge, "old").put()).body;
  await consumerOn(publisher, "copy").put({ from: "snapshot", tables: `${stream}.t` });
  await until(async () => {
    await insert();
    return (await publisher.get("/v1/status")).log.ageMs > 2500;
  });
  const late = await startPublisher();
  const refused = [
    consumerOn(late, "old").pull(),
    consumerOn(edge, "copy").pull(),
    consumerOn(edge, "new").put({ from: "snapshot" }),
  ];
  for (const answer of await Promise.all(refused))
    expect(answer).toMatchObject({ status: 503, body: { retryable: true } });
  expect((await edge.get("/v1/consumers")).consumers).toMatchObject([
    { name: "copy", leased: false },
    { name: "old", leased: false, checkpoint },
  ]);
  await consumerOn(edge, "copy").remove();
  expect(idsOf((await consumerOn(publisher, "old").page()).messages)[0]).toBe(1);
});

test("what stops every gateway is told once: a halt, and then its gap", async () => {
  const { mysql, insert, startPublisher, launchEdge } = await newFeed();
  const [publisher, edge] = await Promise.all([startPublisher(), launchEdge()]);
  await edge.caughtUp(mysql);
  const endpoint = await startHook(consumerMaker(edge), ok, { tables: undefined });
  const pulled = consumerOn(edge, "pulled");
  await pulled.put({ ops: "delete" });
  await insert();
  await mysql.sql("SET binlog_format = STATEMENT; DELETE FROM t; SET binlog_format = ROW");
  await until(async () => (await pulled.page()).messages?.at(-1)?.type === "halted");
  await until(() => endpoint.messages().length === 2);
  await publisher.resume({ acceptGap: true });
  await until(async () => (await pulled.page()).code === "data_gap");
  await until(() => endpoint.messages().length >= 3);
  expect(endpoint.messages().slice(1)).toMatchObject([{ type: "halted" }, { code: "data_gap" }]);
  await insert();
  expect(await endpoint.consumer.seek(endpoint.messages()[2].resumeFrom)).toMatchObject({ status: 200 });
  await until(() => endpoint.ids().length === 2);
  expect(endpoint.messages().map(({ type, code }) => code ?? type)).toEqual([
    "transaction",
    "halted",
    "data_gap",
    "transaction",
  ]);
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
