import { expect, test } from "vitest";
import { useServers } from "../../cluster/rig.ts";
import { changesOf, until } from "../../support/gateway.ts";

const newFeed = useServers();

test("a lost where column is an error with no row ever seen: across restarts and retention, and on a late edge", async () => {
  const { mysql, stream, insert, startPublisher, launchEdge } = await newFeed();
  await mysql.sql("ALTER TABLE t ADD tenant INT DEFAULT 7");
  const gateway = await startPublisher({ "retention-size": "200KB" });
  const filter = { tables: `${stream}.*`, where: { tenant: 7 } };
  const { body: created } = await gateway.request("PUT", "/v1/consumers/c", { body: filter });
  await gateway.stop("SIGKILL");
  await mysql.sql("ALTER TABLE t RENAME COLUMN tenant TO org");
  await insert();

  for (let restarts = 0; restarts < 2; restarts++) {
    await gateway.start();
    await gateway.caughtUp(mysql);
    const refusal = await until(async () => {
      const { status, body } = await gateway.page({ consumer: "c" });
      if (status !== 200) return body;
      expect(changesOf(body.messages).map(({ op }) => op)).not.toContain("insert");
      const { checkpoint, lease } = body;
      if (lease) await gateway.request("POST", "/v1/consumers/c/ack", { body: { checkpoint, lease } });
      return undefined;
    });
    expect(refusal.message).toContain("tenant");
    await gateway.stop("SIGKILL");
  }

  await gateway.start();
  await until(async () => {
    await insert(30_000);
    return (await gateway.page({ from: created.checkpoint })).body.code === "checkpoint_expired";
  });
  await gateway.stop("SIGKILL");
  await gateway.start();
  const edge = await launchEdge();
  await insert();
  for (const server of [gateway, edge]) {
    await server.caughtUp(mysql);
    const { messages } = await server.drain({ ...filter, from: "earliest" });
    expect(messages.at(-1)).toMatchObject({ type: "error", message: expect.stringContaining("tenant") });
  }
});
