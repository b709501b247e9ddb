import { expect, test } from "vitest";
import { launchGateway, until } from "../support/gateway.ts";
import { SABOTAGED, sabotage } from "../support/rig.ts";
import { owned, published, useServers } from "./rig.ts";

const newFeed = useServers();

const gapsOf = async (gateway) => (await gateway.get("/v1/status")).gaps;

test("an edge holds the publisher's record of a gap", async () => {
  const { mysql, stream, insert, startPublisher, launchEdge } = await newFeed();
  const [publisher, edge] = await Promise.all([startPublisher(), launchEdge()]);
  await mysql.sql("SET binlog_format = STATEMENT; INSERT INTO t (body) VALUES ('x'); SET binlog_format = ROW");
  const { details } = await publisher.halted();
  await publisher.resume({ acceptGap: true });
  await insert();
  await until(async () => (await gapsOf(edge)).length > 0);
  expect(await gapsOf(edge)).toEqual(await gapsOf(publisher));
  expect(await gapsOf(edge)).toMatchObject([{ gtids: details.gtid, tables: [{ schema: stream, table: "t" }] }]);
});

test("an edge does not step over more than its halt named", async () => {
  const { mysql, client, stream, insert, startPublisher, launchEdge } = await newFeed();
  const [publisher, edge] = await Promise.all([startPublisher(), launchEdge()]);
  const write = () =>
    insert()
      .then(() => publisher.caughtUp(mysql))
      .then(() => published(publisher));
  const loseAllButNewest = async () => client.streams.purge(stream, { seq: (await write().then(write)).sequence });
  await write();
  await edge.caughtUp(mysql);
  await edge.stop();
  await loseAllButNewest();
  await edge.start();
  const first = await edge.halted();

  await loseAllButNewest();
  await edge.resume({ acceptGap: true });
  expect((await edge.halted()).details.sequence).toBeGreaterThan(first.details.sequence);
  expect(await gapsOf(edge)).toEqual([]);
  await edge.stop();
  await edge.start();
  await edge.resume({ acceptGap: true });
  await edge.caughtUp(mysql);
  expect(await gapsOf(edge)).toMatchObject([{ reason: "data_gap", gtids: expect.stringMatching(/:\d+-\d+$/) }]);
});

test("an edge whose disk hangs is stalled, and does not blame the publisher", async () => {
  const { mysql, nats, stream, insert, startPublisher } = await newFeed();
  await startPublisher();
  const flags = { "follow-url": nats.url, "nats-stream": stream, "heartbeat-period-ms": 500 };
  const edge = owned(await launchGateway(flags, SABOTAGED));
  await edge.reaches(({ upToDate }) => upToDate);
  const fault = sabotage(edge, "slow-sync");
  // More than the write window holds.
  for (let i = 0; i < 12; i++) await insert(900_000);
  await edge.reaches(({ state }) => state === "stalled");
  fault.end();
  expect(await edge.caughtUp(mysql)).toMatchObject({ state: "streaming", budgets: { reconnectCycles: { used: 0 } } });
});
