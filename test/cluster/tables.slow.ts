import { join } from "node:path";
import { expect, test } from "vitest";
import { recover } from "../../src/log/recovery.ts";
import { until } from "../support/gateway.ts";
import type { Gateway } from "../support/gateway.ts";
import { published, useServers } from "./rig.ts";

const newFeed = useServers();

const tablesOf = async (gateway: Gateway) => (await gateway.get("/v1/tables")).tables;

test("an edge has the publisher's tables: live, after being away, and when it joins a stream that has lost its start", async () => {
  const { mysql, client, stream, insert, startPublisher, launchEdge } = await newFeed();
  // Enough that a position does not repeat them every time.
  for (let i = 0; i < 20; i++) await mysql.sql(`CREATE TABLE other${i} (id INT PRIMARY KEY, tenant INT)`);
  const [publisher, edge] = await Promise.all([startPublisher(), launchEdge()]);
  const agrees = async (one: Gateway) => expect.poll(() => tablesOf(one)).toEqual(await tablesOf(publisher));
  expect(await tablesOf(publisher)).toHaveLength(21);
  await agrees(edge);

  await edge.stop("SIGKILL");
  await mysql.sql("ALTER TABLE other0 RENAME COLUMN tenant TO org");
  await until(async () => (await tablesOf(publisher))[0].columns[1].name === "org");
  await published(publisher);
  await edge.start();
  await agrees(edge);

  await insert();
  await edge.caughtUp(mysql);
  await client.streams.purge(stream, { keep: 1 });
  const late = await launchEdge();
  await agrees(late);
  await insert();
  await late.caughtUp(mysql);
  await late.stop();
  const { tables } = await recover(join(late.dataDir, "log"));
  expect(tables.lostAt({ schema: stream, table: "other0" }, Infinity)).toEqual(["tenant"]);
});

test("an edge that stopped between a transaction and the records after it gets them", async () => {
  const { mysql, stream, insert, startPublisher, launchEdge } = await newFeed();
  // So large that no later position repeats it while the test runs.
  await mysql.sql(
    `CREATE TABLE wide (id INT PRIMARY KEY, ${Array.from({ length: 900 }, (_, i) => `c${i} BOOL`).join()})`,
  );
  const [publisher, edge] = await Promise.all([startPublisher({ capture: `${stream}.*` }), launchEdge()]);
  await insert();
  await edge.caughtUp(mysql);
  await Promise.all([edge.stop(), publisher.stop()]);
  // With nothing logged, the publisher learns of it from the catalogue, and no checkpoint moves.
  await mysql.sql("SET sql_log_bin = 0; CREATE TABLE unlogged (id INT PRIMARY KEY); SET sql_log_bin = 1");
  await publisher.start();
  await until(async () => (await tablesOf(publisher)).length === 3);
  await published(publisher);
  await mysql.sql("CREATE DATABASE elsewhere");
  await publisher.caughtUp(mysql);
  await published(publisher);
  await publisher.stop();
  await edge.start();
  await expect.poll(() => tablesOf(edge)).toHaveLength(3);
});

test("an edge that steps over a gap learns which columns were lost within it", async () => {
  const { mysql, client, stream, insert, startPublisher, launchEdge } = await newFeed();
  // So large that few positions repeat it.
  await mysql.sql(`CREATE TABLE owned (id INT PRIMARY KEY, tenant INT);
    CREATE TABLE wide (id INT PRIMARY KEY, ${Array.from({ length: 900 }, (_, i) => `c${i} BOOL`).join()})`);
  const [publisher, edge] = await Promise.all([startPublisher({ capture: `${stream}.*` }), launchEdge()]);
  const publish = async (sql: string) => {
    await mysql.sql(sql);
    await publisher.caughtUp(mysql);
    return published(publisher);
  };
  await insert();
  await edge.caughtUp(mysql);
  await edge.stop();
  await publish("ALTER TABLE owned RENAME COLUMN tenant TO org");
  const { sequence } = await publish("INSERT INTO owned VALUES (1, 7)");
  await publish("INSERT INTO owned VALUES (2, 7)");
  await publisher.stop();
  await publisher.start();
  await publish("INSERT INTO t VALUES (100, '')");
  await client.streams.purge(stream, { seq: sequence + 1 });

  await edge.start();
  await edge.halted();
  await edge.resume({ acceptGap: true });
  await edge.caughtUp(mysql);
  const { resumeFrom } = (await edge.drain({})).messages.at(-1);
  const { messages } = await edge.drain({ from: resumeFrom, tables: `${stream}.o*`, where: '{"tenant":7}' });
  expect(messages).toMatchObject([{ code: "invalid_request", message: expect.stringContaining("tenant") }]);
});
