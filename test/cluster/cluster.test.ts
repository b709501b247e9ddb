import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { until } from "../support/gateway.ts";
import { connectNats, startNatsCluster } from "../support/nats.ts";
import { TRANSPORTS, subscribe } from "../support/subscriber.ts";
import { owned, useServers } from "./rig.ts";

const newFeed = useServers();

it("loses and repeats nothing for subscribers that hop between edges, as a leader, the publisher and an edge die", async () => {
  const nodes = (await startNatsCluster()).map(owned);
  const { mysql, stream, insert, startPublisher, launchEdge } = await newFeed(nodes.map(({ url }) => url).join());
  const [publisher, ...edges] = await Promise.all([startPublisher(), launchEdge(), launchEdge()]);
  const [{ checkpoint: start }] = await Promise.all(edges.map((edge) => edge.streaming()));
  const client = await connectNats(...nodes);
  const [writing, reading] = [new AbortController(), new AbortController()];
  onTestFinished(async () => {
    writing.abort();
    reading.abort();
    await client.close();
  });

  let written = 0;
  const writes = (async () => {
    for (; !writing.signal.aborted; await sleep(10)) await insert(++written % 300 === 0 ? 1_200_000 : 100);
  })();
  const refusals = new Set<string>();
  const seen = TRANSPORTS.map((transport, i) => {
    const ids: number[] = [];
    void (async () => {
      for (let [from, hop] = [start, i]; !reading.signal.aborted; hop++) {
        const subscriber = subscribe(transport, edges[hop % 2], { from, columns: "id" });
        await sleep(200);
        subscriber.close();
        ids.push(...subscriber.changes.map(({ key }) => key.id));
        from = subscriber.checkpoint ?? from;
        for (const { type, code, retryable } of subscriber.messages)
          if (type === "halted" || retryable === false) refusals.add(code ?? type);
      }
    })();
    return ids;
  });
  /** Everyone gets what was written after now. */
  const progress = (goal = written + 20) => until(() => seen.every((ids) => ids.length >= goal), `row ${goal}`, 80_000);

  await progress();
  const { cluster, config } = await client.streams.info(stream);
  expect(config.num_replicas).toBe(3);
  await nodes.find(({ name }) => name === cluster!.leader)!.kill();
  await progress();
  await publisher.stop("SIGKILL");
  await publisher.start();
  await progress();
  await edges[0].stop("SIGKILL");
  await progress();
  await edges[0].start();
  await progress();
  writing.abort();
  await writes;
  await progress(written);

  const all = Array.from({ length: written }, (_, i) => i + 1);
  expect([...refusals]).toEqual([]);
  expect(seen).toEqual([all, all, all]);
  for (const edge of edges) expect((await edge.caughtUp(mysql)).budgets.reconnectCycles.used).toBeLessThan(2);
}, 240_000);
