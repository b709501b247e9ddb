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

test("a gap that skips no GTID is met only by the subscribers of its tables, on an edge too", async () => {
  const { mysql, stream, insert, startPublisher, launchEdge } = await newFeed();
  await mysql.sql("CREATE TABLE restored (id INT PRIMARY KEY); INSERT INTO restored VALUES (1)");
  const [publisher, edge] = await Promise.all([startPublisher(), launchEdge()]);
  const before = await publisher.reaches(({ upToDate }) => upToDate);
  // A table's creation time is known to the second.
  await mysql.sql(`DO SLEEP(2); SET sql_log_bin = 0; DROP TABLE restored; CREATE TABLE restored (id INT PRIMARY KEY);
    INSERT INTO restored VALUES (2); SET sql_log_bin = 1`);
  expect(await publisher.halted()).toMatchObject({ reason: "unlogged_change" });
  await publisher.resume({ acceptGap: true });
  const after = await publisher.streaming();
  expect([after.gtidSet, after.checkpoint === before.checkpoint]).toEqual([before.gtidSet, false]);
  await insert();
  await until(async () => (await edge.get("/v1/status")).gtidSet === (await publisher.caughtUp(mysql)).gtidSet);

  for (const gateway of [publisher, edge]) {
    const typesOf = async (table, from) =>
      (await gateway.drain({ tables: `${stream}.${table}`, from })).messages.map(({ type, code }) => code ?? type);
    expect(await typesOf("t", before.checkpoint)).toEqual(["transaction"]);
    expect(await typesOf("restored", before.checkpoint)).toEqual(["data_gap"]);
    expect(await typesOf("restored", after.checkpoint)).toEqual([]);
  }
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
