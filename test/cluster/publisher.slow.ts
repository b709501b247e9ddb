import { execFileSync } from "node:child_process";
import { crc32 } from "node:zlib";
import { DiscardPolicy } from "@nats-io/jetstream";
import { describe, expect, it } from "vitest";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { consumerOn } from "../consumers/shop.ts";
import { tailrace } from "../support/command.ts";
import { changesOf, launchGateway, until } from "../support/gateway.ts";
import { startMysql } from "../support/mysql.ts";
import { connectNats, startNats } from "../support/nats.ts";
import { owned, publisherReaches, published, useServers } from "./rig.ts";

const newFeed = useServers();

/** Reads a stream to its end as docs/nats-stream.md says to, with nothing of Tailrace's. */
async function readStream({ api }, stream: string) {
  const lines: any[] = [];
  let [pieces, checkpoint]: [Uint8Array[], string | undefined] = [[], undefined];
  for await (const { headers, data, info } of await (await api.jetstream().consumers.get(stream)).consume()) {
    if (headers?.has("Tailrace-Format")) {
      expect([headers.get("Tailrace-Format"), headers.get("Tailrace-Crc")]).toEqual(["2", String(crc32(data))]);
      if (checkpoint) expect(headers.get("Tailrace-From")).toBe(checkpoint);
      checkpoint = headers.get("Tailrace-To");
      const [piece, count] = (headers.get("Tailrace-Piece") || "1/1").split("/").map(Number);
      pieces = piece === 1 ? [data] : [...pieces, data];
      if (piece === count)
        for (const line of String(Buffer.concat(pieces)).trimEnd().split("\n")) lines.push(JSON.parse(line));
    }
    if (info.pending === 0) break;
  }
  return lines;
}

const ids = (lines) => changesOf(lines).map(({ key }) => key.id);

describe("a publisher", () => {
  it("writes a stream that a plain client can read, within the server's limits", async () => {
    const small = owned(await startNats("max_payload: 64KB", "max_file_store: 100MB"));
    const { mysql, stream, insert, startPublisher } = await newFeed(small.url);
    const publisher = await startPublisher({ "nats-max-bytes": undefined });
    for (const bytes of [1, 200_000, 1]) await insert(bytes);
    await publisher.caughtUp(mysql);
    await published(publisher);
    const { messages } = await publisher.drain({});
    await mysql.sql("SET binlog_format = STATEMENT; DELETE FROM t; SET binlog_format = ROW");
    await publisher.halted();

    const client = await connectNats(small);
    const lines = await until(async () => {
      const read = await readStream(client, stream);
      return read.at(-1).type === "halted" ? read : undefined;
    });
    expect(lines[0]).toMatchObject({ type: "position", gtidSet: expect.any(String) });
    expect(lines.filter(({ type }) => type === "transaction")).toEqual(messages);
    expect(lines.at(-1)).toMatchObject({ checkpoint: messages.at(-1).checkpoint, reason: "statement_logged" });
    const { config } = await client.streams.info(stream).finally(client.close);
    expect(config).toMatchObject({ max_bytes: 78_125_000, max_age: 7 * 86_400e9, num_replicas: 1, storage: "file" });
  });

  it("only lags while NATS is down, and repeats nothing when either side is killed", async () => {
    const nats = owned(await startNats());
    const { mysql, stream, insert, startPublisher, launchEdge } = await newFeed(nats.url);
    const [publisher, edge] = await Promise.all([startPublisher(), launchEdge()]);
    await insert();
    await edge.caughtUp(mysql);
    await nats.kill();
    await publisherReaches(publisher, "connecting");
    await insert();
    expect((await publisher.caughtUp(mysql)).publisher.lagBytes).toBeGreaterThan(0);
    expect((await publisher.get("/health")).state).toBe("streaming");
    await publisher.stop("SIGKILL");
    await publisher.start();
    await nats.start();
    await insert();
    await edge.caughtUp(mysql);

    const client = await connectNats(nats);
    expect(ids(await readStream(client, stream).finally(client.close))).toEqual([1, 2, 3]);
    expect(ids((await edge.drain({})).messages)).toEqual([1, 2, 3]);
  });

  it("goes on from any message of a large transaction, which edges show only with its commit", async () => {
    const { mysql, client, stream, startPublisher, launchEdge } = await newFeed();
    const publisher = await startPublisher();
    const { sequence: before } = await published(publisher);
    await mysql.sql("INSERT INTO t (body) SELECT REPEAT('y', 400000) FROM information_schema.collations LIMIT 7");
    const { checkpoint } = await publisher.caughtUp(mysql);
    const { sequence: last } = await published(publisher);
    await publisher.stop();
    // As if it had died after the first piece of the second part, and something else had then written.
    for (let seq = before + 4; seq <= last; seq++) await client.streams.deleteMessage(stream, seq, false);
    const cut = await client.streams.getMessage(stream, { seq: before + 3 });
    expect(cut!.header.get("Tailrace-Piece")).toBe("1/2");
    await client.connection.request(`tailrace.${stream}.feed`, "noise");

    const edge = await launchEdge();
    expect((await edge.streaming()).totals.changes).toBe(0);
    await publisher.start();
    await edge.reaches((status) => status.checkpoint === checkpoint);
    expect(ids((await edge.drain({})).messages)).toEqual([1, 2, 3, 4, 5, 6, 7]);
    expect(ids(await readStream(client, stream))).toEqual([1, 2, 3, 4, 5, 6, 7]);
  });

  it("is fenced by another, takes over from a silent one, and fences that one in turn", async () => {
    const { mysql, client, stream, insert, startPublisher } = await newFeed();
    const start = await mysql.executed();
    const first = await startPublisher();
    await published(first);
    const second = await startPublisher({ start, "heartbeat-period-ms": 2000 });
    expect((await publisherReaches(second, "fenced")).problem).toContain("Another publisher");
    expect(second.output).toContain("Another publisher");
    await insert();
    await first.caughtUp(mysql);
    await published(first);

    process.kill(first.pid, "SIGSTOP");
    await insert();
    await publisherReaches(second, "publishing");
    process.kill(first.pid, "SIGCONT");
    await publisherReaches(first, "fenced");
    await insert();
    await second.caughtUp(mysql);
    await published(second);
    expect(ids(await readStream(client, stream))).toEqual([1, 2, 3]);
  });

  it("never skips what its log has lost, and tells its edges", async () => {
    const { mysql, client, stream, insert, startPublisher, launchEdge } = await newFeed();
    const [publisher, edge] = await Promise.all([startPublisher({ "retention-size": "100KB" }), launchEdge()]);
    await insert();
    await edge.caughtUp(mysql);
    await publisher.stop();
    await publisher.start({ "nats-stream": `${stream}-elsewhere` });
    for (let i = 0; i < 6; i++) await insert(40_000).then(() => publisher.caughtUp(mysql));
    await publisher.reaches(({ log }) => log.bytes < log.maxBytes);
    await publisher.stop();
    await publisher.start({ "nats-stream": stream });

    expect((await publisherReaches(publisher, "stuck")).problem).toContain("tailrace resume --accept-gap");
    expect(await edge.halted()).toMatchObject({ reason: "data_gap", details: { origin: "publisher" } });
    expect(ids(await readStream(client, stream))).toEqual([1]);

    await client.streams.purge(stream);
    await until(async () => (await edge.get("/halt")).details?.sequence);
    await edge.resume({ acceptGap: true });
    await edge.caughtUp(mysql);
    expect((await edge.drain({})).messages.at(-1).code).toBe("data_gap");
  });

  it("goes on across a gap once an operator accepts it, and keeps the stream", async () => {
    const { mysql, client, stream, insert, startPublisher, launchEdge } = await newFeed();
    const [first, edge] = await Promise.all([startPublisher(), launchEdge()]);
    await insert();
    await edge.caughtUp(mysql);
    await first.destroy();
    await insert();
    const replacement = await startPublisher({ "heartbeat-period-ms": 300 });
    await insert();
    await publisherReaches(replacement, "stuck");
    expect((await tailrace(["resume", "--url", replacement.url])).code).toBe(1);
    expect((await tailrace(["resume", "--accept-gap", "--url", replacement.url])).code).toBe(0);

    await edge.caughtUp(mysql);
    const { code, resumeFrom } = (await edge.drain({})).messages.at(-1);
    expect([code, ids((await edge.drain({ from: resumeFrom })).messages)]).toEqual(["data_gap", [3]]);
    expect(ids(await readStream(client, stream))).toEqual([1, 3]);
  });

  it("takes over from one whose disk is full, before any edge halts, but passes on a halt of the source", async () => {
    const { mysql, insert, startPublisher, launchEdge } = await newFeed();
    const start = await mysql.executed();
    const first = await startPublisher({ start });
    await published(first);
    const [standby, edge] = await Promise.all([startPublisher({ start }), launchEdge()]);
    await standby.reaches(({ upToDate, publisher }) => upToDate && publisher.state === "fenced");
    await consumerOn(edge, "billing").put({ from: "earliest" });
    execFileSync("prlimit", [`--pid=${first.pid}`, "--fsize=20000:unlimited"]);
    await insert(100_000);
    expect((await first.halted()).reason).toBe("storage_failed");
    await edge.caughtUp(mysql);
    await publisherReaches(first, "fenced");
    expect(edge.output).not.toContain("storage_failed");
    expect((await consumerOn(first, "billing").pull()).body).toMatchObject({ code: "unavailable", retryable: true });

    await mysql.sql("SET binlog_format = STATEMENT; DELETE FROM t; SET binlog_format = ROW");
    expect((await edge.halted()).reason).toBe("statement_logged");
  });

  it("is stuck on a full stream that discards new messages, and goes on when there is room", async () => {
    const { mysql, client, stream, insert, startPublisher } = await newFeed();
    const publisher = await startPublisher();
    await published(publisher);
    await client.streams.update(stream, { discard: DiscardPolicy.New, max_msgs: 1 });
    await insert();
    expect((await publisherReaches(publisher, "stuck")).problem).toContain("is full");
    await client.streams.update(stream, { max_msgs: -1 });
    await publisher.caughtUp(mysql);
    await published(publisher);
    expect(ids(await readStream(client, stream))).toEqual([1]);
  });

  it("makes its stream on a leaf node that stands alone", async () => {
    const port = await freePort();
    owned(await startNats(`leafnodes { listen: "127.0.0.1:${port}" }`, "domain: hub"));
    const leaf = owned(await startNats(`leafnodes { remotes: [{ url: "nats://127.0.0.1:${port}" }] }`, "domain: leaf"));
    const publisher = await (await newFeed(leaf.url)).startPublisher();
    await published(publisher);
    expect((await consumerOn(publisher, "billing").put()).status).toBe(200);
  });

  it("refills a stream that is purged or deleted, at no cost to edges", async () => {
    const { mysql, client, stream, insert, startPublisher, launchEdge } = await newFeed();
    const publisher = await startPublisher();
    await published(publisher);
    await client.streams.purge(stream);
    const edge = await launchEdge();
    await edge.streaming();
    await client.streams.delete(stream);
    await insert();
    await edge.caughtUp(mysql);
    expect(ids((await edge.drain({})).messages)).toEqual([1]);

    await insert();
    await publisher.caughtUp(mysql);
    const { sequence } = await published(publisher);
    await client.streams.deleteMessage(stream, sequence, false);
    await until(async () => (await published(publisher)).sequence > sequence);
    expect(ids(await readStream(client, stream))).toEqual([1, 2]);
  });

  it("leaves alone a stream of another history", async () => {
    const { client, stream, startPublisher } = await newFeed();
    const first = await startPublisher();
    const { sequence } = await published(first);
    await first.stop();
    const stranger = await startPublisher({ "heartbeat-period-ms": 300 }, owned(await startMysql()));
    expect((await publisherReaches(stranger, "stuck")).problem).toContain("another source, history or capture");
    expect((await stranger.request("GET", "/metrics")).text).toMatch(
      /^tailrace_publisher_state\{state="stuck"\} 1$[^]*^tailrace_publisher_lag_bytes \d+$/m,
    );
    expect((await tailrace(["status", "--url", stranger.url])).stdout).toMatch(
      /^Publisher .*: stuck, .*another source/m,
    );
    expect((await client.streams.info(stream)).state.last_seq).toBe(sequence);
  });

  it("passes on a halt from before it ever streamed", async () => {
    const { mysql, nats, stream, launchEdge } = await newFeed();
    const flags = { "mysql-url": mysql.url.replace("root", "nobody"), "publish-url": nats.url, "nats-stream": stream };
    const [publisher, edge] = await Promise.all([launchGateway(flags).then(owned), launchEdge()]);
    expect(await edge.halted()).toMatchObject({ reason: "auth_failed", checkpoint: null });
    await publisher.stop();
    await publisher.start({ "mysql-url": mysql.url });
    await until(async () => (await edge.get("/v1/status")).upToDate);
  });
});
