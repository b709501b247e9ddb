import { expect, onTestFinished, test } from "vitest";
import { failing, ok, startHook } from "../consumers/hook.ts";
import { consumerOn, idsOf } from "../consumers/shop.ts";
import { startFaultLink } from "../support/fault-link.ts";
import { until } from "../support/gateway.ts";
import { startNats } from "../support/nats.ts";
import { consumerMaker, filesOf, owned, published, publisherReaches, useServers } from "./rig.ts";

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

test("consumers stay in their files until the account may use the bucket, then move whole, and namesakes are not merged", async () => {
  const stream = "moving";
  const users = (deny) => `authorization { users: [
    { user: old, password: a, permissions: { publish: { deny: [${deny}] } } }, { user: new, password: a } ] }`;
  const nats = owned(await startNats(users(`"$KV.>", "$JS.API.STREAM.*.KV_${stream}-consumers"`)));
  const as = (user) => nats.url.replace("//", `//${user}:a@`);
  const { mysql, insert, startPublisher, launchEdge } = await newFeed(as("old"));
  const publisher = await startPublisher({ "nats-stream": stream });
  await published(publisher);
  const endpoint = await startHook(consumerMaker(publisher), failing, { tables: undefined });
  const [billing, twin] = ["billing", "twin"].map((name) => consumerOn(publisher, name));
  await Promise.all([billing.put({ maxAttempts: 1 }), twin.put()]);
  await insert().then(() => publisher.caughtUp(mysql));
  await billing.nack(await billing.page());
  await insert().then(() => publisher.caughtUp(mysql));
  const leased = await billing.page();
  await until(() => endpoint.posts.length > 0);
  expect(filesOf(publisher)).toHaveLength(3);

  const edge = await launchEdge({ "nats-stream": stream, "follow-url": as("new") });
  const standby = await startPublisher({ "nats-stream": stream, "publish-url": as("new") });
  await consumerOn(standby, "twin").put({ ops: "delete" });
  nats.reload(users(`"nothing"`));
  await expect.poll(() => filesOf(publisher), { timeout: 20_000 }).toEqual(["twin.consumer"]);
  expect((await consumerOn(edge, "billing").ack(leased)).body).toMatchObject({ leased: false, deadLetters: 1 });
  expect(idsOf((await consumerOn(edge, "billing").letters()).deadLetters[0].messages)).toEqual([1]);
  endpoint.answer = ok;
  await expect.poll(endpoint.ids, { timeout: 20_000 }).toEqual([1, 2]);

  await expect.poll(async () => (await twin.get()).lastError?.message).toContain("two consumers named twin");
  expect([(await twin.get()).ops, (await consumerOn(edge, "twin").get()).ops]).toEqual([undefined, ["delete"]]);
  await twin.remove();
  expect(await twin.get()).toMatchObject({ ops: ["delete"], lastError: null });
});

test("a standby takes over from a publisher that has lost MySQL", async () => {
  const { mysql, insert, startPublisher, launchEdge } = await newFeed();
  const link = await startFaultLink(mysql);
  onTestFinished(() => link.close());
  const flags = { start: await mysql.executed(), "heartbeat-period-ms": 500 };
  await published(await startPublisher({ ...flags, "mysql-url": link.url }));
  const [standby, edge] = await Promise.all([startPublisher(flags), launchEdge()]);
  await publisherReaches(standby, "fenced");
  link.refusing = true;
  link.cut();
  await insert();
  await edge.caughtUp(mysql);
  await published(standby);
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

test("a second halt is posted after a restart, though no page came between the two", async () => {
  const { mysql, stream, startPublisher } = await newFeed();
  const publisher = await startPublisher({ "exclude-columns": `${stream}.t.body` });
  const hook = await startHook(consumerMaker(publisher), undefined, { tables: `${stream}.quiet` });
  await mysql.sql("ALTER TABLE t RENAME COLUMN body TO second");
  await until(() => hook.posts.length === 1);
  await hook.settled();
  await publisher.stop();
  await publisher.start({ "exclude-columns": `${stream}.t.second` });
  await publisher.resume();
  await publisher.reaches(({ upToDate }) => upToDate);
  await mysql.sql("INSERT INTO t VALUES ()");
  const { checkpoint } = await publisher.caughtUp(mysql);
  await until(async () => (await hook.consumer.get()).checkpoint === checkpoint);
  await mysql.sql("ALTER TABLE t RENAME COLUMN second TO third");
  await until(() => hook.posts.length === 2, "the second halt", 20_000);
  expect(hook.messages().map(({ type }) => type)).toEqual(["halted", "halted"]);
});
