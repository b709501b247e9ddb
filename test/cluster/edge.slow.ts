import { describe, expect, it } from "vitest";
import { changesOf, until } from "../support/gateway.ts";
import type { Gateway } from "../support/gateway.ts";
import { subscribe } from "../support/subscriber.ts";
import { published, useServers } from "./rig.ts";

const newFeed = useServers();

const ids = (messages) => changesOf(messages).map(({ key }) => key.id);
const streamingAgain = (edge: Gateway) => until(async () => (await edge.get("/health")).state === "streaming");

async function expectSameFeed(edge: Gateway, publisher: Gateway, parameters = {}) {
  const theirs = await publisher.drain(parameters);
  // Large texts would make an unreadable difference.
  expect(JSON.stringify(await edge.drain(parameters)) === JSON.stringify(theirs)).toBe(true);
  return theirs.messages;
}

describe("an edge", () => {
  it("filters by a column's type, and knows a column that was lost before any row", async () => {
    const { mysql, startPublisher, launchEdge } = await newFeed();
    const [, edge] = await Promise.all([startPublisher(), launchEdge()]);
    await mysql.sql(`CREATE TABLE typed (id INT PRIMARY KEY, price DECIMAL(5, 2), tenant INT);
      ALTER TABLE typed DROP tenant; INSERT INTO typed VALUES (1, 9.5), (2, 10)`);
    await edge.caughtUp(mysql);
    const drain = async (where) => (await edge.drain({ tables: "*.type*", where })).messages;
    expect(changesOf(await drain({ price: 9.5 })).at(-1).key).toEqual({ id: 1 });
    expect((await drain({ tenant: 7 })).at(-1).message).toContain("no longer has the column tenant");
  });

  it("serves the publisher's messages and every one of its positions", async () => {
    const { mysql, stream, insert, startPublisher, launchEdge } = await newFeed();
    const [publisher, edge] = await Promise.all([startPublisher({ exclude: "*.hidden" }), launchEdge()]);
    await mysql.sql("CREATE TABLE hidden (id INT); INSERT INTO hidden VALUES (1)");
    const afterEmpty = await publisher.caughtUp(mysql);
    await mysql.sql("CREATE TABLE j (id INT PRIMARY KEY, doc JSON)");
    await mysql.sql("INSERT INTO j VALUES (1, ?), (2, '[]')", [String.raw`[1,{"op":"insert"},"]}\n\"é😀"]`]);
    await insert(3_000_000);
    await mysql.sql("INSERT INTO t (body) SELECT REPEAT('y', 400000) FROM information_schema.collations LIMIT 9");
    await insert();
    await edge.caughtUp(mysql);

    const messages = await expectSameFeed(edge, publisher);
    expect(messages.filter(({ more }) => more).length).toBeGreaterThan(1);
    await expectSameFeed(edge, publisher, { tables: `${stream}.j`, where: { id: 1 } });
    for (const from of [afterEmpty.checkpoint, messages.find(({ more }) => more).checkpoint])
      expect(await expectSameFeed(edge, publisher, { from, columns: "id" })).not.toEqual([]);
    expect(await edge.get(`/v1/checkpoints/${afterEmpty.checkpoint}`)).toEqual({ gtidSet: afterEmpty.gtidSet });
    expect((await edge.page({ tables: `${stream}.hidden` })).status).toBe(400);
    await edge.reaches(({ upToDate }) => upToDate);

    const snapshot = await edge.page({ from: "snapshot" });
    expect([snapshot.status, snapshot.body.message]).toEqual([400, expect.stringContaining("from the publisher")]);
    expect([await edge.stop(), await publisher.stop()]).toEqual([0, 0]);
  });

  it("finds its place from its log after a kill, and rebuilds an empty disk from a trimmed stream", async () => {
    const { mysql, client, stream, insert, startPublisher, launchEdge } = await newFeed();
    const [publisher, edge] = await Promise.all([startPublisher(), launchEdge()]);
    const sequences: number[] = [];
    for (let i = 1; i <= 12; i++) {
      await insert(i === 4 ? 2_500_000 : 1);
      await publisher.caughtUp(mysql);
      sequences[i] = (await published(publisher)).sequence;
      if (i === 3) await edge.caughtUp(mysql).then(() => edge.stop("SIGKILL"));
    }
    await edge.start();
    await edge.caughtUp(mysql);
    expect(ids(await expectSameFeed(edge, publisher))).toHaveLength(12);

    // The stream now begins with the last piece of row 4.
    await client.streams.purge(stream, { seq: sequences[4] });
    const rebuilt = await launchEdge();
    expect((await rebuilt.caughtUp(mysql)).gtidSet).toBe(await mysql.executed());
    expect(ids((await rebuilt.drain({})).messages)).toEqual([5, 6, 7, 8, 9, 10, 11, 12]);
  });

  it("gets a backlog that spans many segments of the publisher's log", async () => {
    const { mysql, nats, insert, startPublisher, launchEdge } = await newFeed();
    const publisher = await startPublisher({ "publish-url": undefined, "retention-size": "4MB" });
    for (let i = 0; i < 12; i++) await insert(250_000).then(() => publisher.caughtUp(mysql));
    await publisher.stop();
    await publisher.start({ "publish-url": nats.url, "nats-max-bytes": "5MB" });
    const edge = await launchEdge();
    await edge.caughtUp(mysql);
    expect((await publisher.streaming()).log.segments).toBeGreaterThan(3);
    expect(ids(await expectSameFeed(edge, publisher))).toHaveLength(12);
  });

  it("repeats the publisher's halt last, follows its resume, and passes on its gap and its new capture", async () => {
    const { mysql, stream, insert, startPublisher, launchEdge } = await newFeed();
    const [publisher, edge] = await Promise.all([startPublisher({ exclude: "*.later" }), launchEdge()]);
    const subscriber = subscribe("sse", await edge.streaming().then(() => edge));
    await subscriber.opened();
    await insert();
    await mysql.sql("SET binlog_format = STATEMENT; INSERT INTO t VALUES (2, ''); SET binlog_format = ROW");
    await subscriber.ends();
    expect(ids(subscriber.messages)).toEqual([1]);
    expect(subscriber.messages.at(-1)).toMatchObject({ type: "halted", reason: "statement_logged" });

    await edge.stop();
    await edge.start();
    expect(await edge.halted()).toMatchObject({ reason: "statement_logged", details: { origin: "publisher" } });
    await publisher.resume({ acceptGap: true });
    await streamingAgain(edge);
    await insert();
    await publisher.caughtUp(mysql);
    await publisher.stop();
    await publisher.start({ exclude: undefined });
    await insert();

    // One that starts now passes the old halt without stopping.
    for (const one of [edge, await launchEdge()]) {
      await one.caughtUp(mysql);
      const gap = (await expectSameFeed(one, publisher)).at(-1);
      expect(gap).toMatchObject({ code: "data_gap", message: expect.stringContaining("statement_logged") });
      const widened = (await expectSameFeed(one, publisher, { from: gap.resumeFrom })).at(-1);
      expect(widened).toMatchObject({ code: "data_gap", message: expect.stringContaining("more tables") });
      expect(ids(await expectSameFeed(one, publisher, { from: gap.resumeFrom, tables: `${stream}.t` }))).toEqual([
        3, 4,
      ]);
    }
  });

  it("follows the publisher into another history, from a place in the old one", async () => {
    const { mysql, insert, startPublisher, launchEdge } = await newFeed();
    const [publisher, edge] = await Promise.all([startPublisher(), launchEdge()]);
    await insert();
    await edge.caughtUp(mysql);
    await edge.stop();
    await insert();
    await publisher.caughtUp(mysql);
    await mysql.sql(mysql.version < 8.4 ? "RESET MASTER" : "RESET BINARY LOGS AND GTIDS");
    await publisher.halted();
    await publisher.resume({ acceptGap: true });
    await publisher.streaming();
    await insert();
    const { checkpoint } = await publisher.caughtUp(mysql);

    await edge.start();
    await edge.reaches((status) => status.checkpoint === checkpoint);
    const old = await expectSameFeed(edge, publisher);
    expect(ids(old)).toEqual([1, 2]);
    expect(ids(await expectSameFeed(edge, publisher, { from: old.at(-1).resumeFrom }))).toEqual([3]);
  });

  it.each(["trimmed", "deleted", "damaged"])("halts where a message is %s, and steps over that", async (harm) => {
    const { mysql, client, stream, insert, startPublisher, launchEdge } = await newFeed();
    const [publisher, edge] = await Promise.all([startPublisher(), launchEdge()]);
    const write = () => insert().then(() => publisher.caughtUp(mysql).then(() => published(publisher)));
    await write();
    await edge.caughtUp(mysql);
    await edge.stop();
    const { sequence } = await write();
    if (harm === "damaged") {
      await publisher.stop();
      const { subject, header, data } = (await client.streams.getMessage(stream, { seq: sequence }))!;
      header.delete("Nats-Expected-Last-Sequence");
      await client.connection.request(subject, Buffer.from(data).toString().replace('"x"', '"y"'), { headers: header });
      await publisher.start();
    }
    await write();
    if (harm === "trimmed") await client.streams.purge(stream, { seq: sequence + 1 });
    else await client.streams.deleteMessage(stream, sequence, false);

    await edge.start();
    const reason = harm === "damaged" ? "checksum_mismatch" : "data_gap";
    expect(await edge.halted()).toMatchObject({ reason });
    await edge.resume();
    expect(await edge.halted()).toMatchObject({ reason });
    await edge.resume({ acceptGap: true });
    await edge.caughtUp(mysql);
    const { messages } = await edge.drain({});
    expect([ids(messages), messages.at(-1).code]).toEqual([[1], "data_gap"]);
    expect(ids(await expectSameFeed(edge, publisher, { from: messages.at(-1).resumeFrom }))).toEqual([3]);
  });

  it("halts on a stream that has been given another history", async () => {
    const { mysql, client, stream, insert, startPublisher, launchEdge } = await newFeed();
    const [publisher, edge] = await Promise.all([startPublisher(), launchEdge()]);
    await insert();
    await edge.caughtUp(mysql);
    await publisher.stop();
    await client.streams.delete(stream);
    await mysql.sql(mysql.version < 8.4 ? "RESET MASTER" : "RESET BINARY LOGS AND GTIDS");
    await insert();
    await startPublisher();
    expect(await edge.halted()).toMatchObject({ reason: "source_identity_mismatch" });
    await edge.resume({ acceptGap: true });
    await edge.reaches(({ upToDate }) => upToDate);
  });

  it("rides out a restart of the publisher, and halts on one that stays silent", async () => {
    const { mysql, insert, startPublisher, launchEdge } = await newFeed();
    const [publisher, edge] = await Promise.all([startPublisher(), launchEdge()]);
    await edge.reaches(({ upToDate }) => upToDate);
    await publisher.stop("SIGKILL");
    await edge.reaches(({ upToDate }) => !upToDate);
    await publisher.start();
    await insert();
    await edge.caughtUp(mysql);
    const { budgets } = await edge.reaches(({ upToDate }) => upToDate);
    expect([budgets.commandRetries.used, budgets.reconnectCycles.used]).toEqual([0, 0]);

    const hasty = await launchEdge({ "heartbeat-period-ms": 250, "max-command-retries": 2 });
    await hasty.streaming();
    await publisher.stop("SIGKILL");
    expect(await hasty.halted()).toMatchObject({ reason: "stream_stalled" });
  });
});
