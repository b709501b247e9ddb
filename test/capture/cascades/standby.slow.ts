import { DiscardPolicy } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { published, publisherReaches, useServers } from "../../cluster/rig.ts";
import { changesOf } from "../../support/gateway.ts";
import { CARTS, numbers, settled } from "./rig.ts";

const newFeed = useServers();
const LINES = 10_000;

test("a standby goes on with a half-published cascade only if it resolved it alike", async ({ skip }) => {
  const { mysql, client, stream, startPublisher, launchEdge } = await newFeed();
  skip(mysql.version >= 9.6, "The server logs the rows itself.");
  await mysql.sql(
    `${CARTS}; INSERT INTO cart VALUES (1, '', 1); INSERT INTO line SELECT n, 1, 1, REPEAT('x', 400) FROM ${numbers(LINES)}`,
  );
  const quick = { "heartbeat-period-ms": 200, "stream-timeout-ms": 3000 };
  const first = await startPublisher(quick);
  await published(first);
  const [alike, other] = await Promise.all([
    startPublisher(quick),
    startPublisher({ ...quick, "cascade-store-size": 0 }),
  ]);
  for (const gateway of [first, alike, other]) await settled(gateway, mysql);
  await alike.stop();

  await client.streams.update(stream, { discard: DiscardPolicy.New, max_bytes: 3_000_000 });
  await mysql.sql("DELETE FROM cart");
  await publisherReaches(first, "stuck");
  await first.stop();
  await client.streams.update(stream, { max_bytes: 64_000_000 });
  await expect
    .poll(async () => (await other.get("/v1/status")).publisher.problem)
    .toContain("another source, history or capture");

  await alike.start();
  await alike.caughtUp(mysql);
  await published(alike);
  const edge = await launchEdge();
  await edge.caughtUp(mysql);
  const changes = changesOf((await edge.drain({})).messages);
  expect(changes.map(({ op, key }) => `${op} ${key.id}`)).toEqual([
    ...Array.from({ length: LINES }, (_, i) => `delete ${i + 1}`),
    "delete 1",
  ]);
});
