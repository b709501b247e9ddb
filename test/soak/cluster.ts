import assert from "node:assert/strict";
import { launchGateway, startGateway, until } from "../support/gateway.ts";
import { startMysql } from "../support/mysql.ts";
import { startNatsCluster } from "../support/nats.ts";
import { selectAsWire } from "../support/oracle.ts";
import { Random } from "../support/random.ts";
import { CLUSTER_FAULTS } from "./cluster-faults.ts";
import { ConsumerCopy } from "./consumer-copy.ts";
import { strike } from "./deck.ts";
import { SCHEMA, startWriting } from "./workload.ts";

const RECOVERY_MS = 120_000;

/** Three NATS servers, two publishers and an edge, each killed and paused in turn under pulls and webhooks. */
export async function soakCluster(seconds: number, seed: number) {
  const [source, nodes] = await Promise.all([startMysql(), startNatsCluster()]);
  await source.sql(SCHEMA);
  const url = nodes.map((node) => node.url).join();
  const flags = { "heartbeat-period-ms": 1000, "reconnect-backoff-ms": 20, "max-reconnect-cycles": 100 };
  const publishing = { ...flags, "publish-url": url, start: await source.executed() };
  const [edge, ...publishers] = await Promise.all([
    launchGateway({ ...flags, "follow-url": url }),
    startGateway(source, publishing),
    startGateway(source, publishing),
  ]);
  const gateways = [edge, ...publishers];
  process.on("uncaughtExceptionMonitor", () => gateways.forEach(({ output }) => console.error(output.slice(-3000))));

  const random = new Random(seed);
  const copies = ["pull-1", "pull-2", "webhook-1", "webhook-2"].map((name) => new ConsumerCopy(name));
  const pulling: Promise<void>[] = [];
  for (const [index, copy] of copies.entries()) {
    const own = new Random(seed + 2 + index);
    const webhook = copy.name.startsWith("webhook") ? await copy.listen(own) : undefined;
    const put = () =>
      random.pick(gateways).request("PUT", `/v1/consumers/${copy.name}`, { body: { leaseMs: 1000, webhook } });
    await until(async () => (await put()).status === 200, `${copy.name} to be made`);
    if (!webhook) pulling.push(copy.pull(gateways, own));
  }

  const stopWriting = startWriting(source, new Random(seed + 1));
  const struck = await strike(CLUSTER_FAULTS, seconds, random, async (fault) => {
    await fault({ nodes, publishers, edge, random });
    const before = copies.map(({ mirror }) => mirror.gtids.size);
    for (const gateway of gateways) await gateway.caughtUp(source);
    await until(
      () => copies.every(({ mirror }, i) => mirror.gtids.size > before[i]),
      "every consumer to go on",
      RECOVERY_MS,
    );
  });
  await stopWriting();

  const { checkpoint: end } = await edge.caughtUp(source);
  const positions = async () => (await edge.get("/v1/status")).consumers.map(({ checkpoint }) => checkpoint);
  await until(
    async () => (await positions()).every((at) => at === end),
    "every consumer to reach the end",
    RECOVERY_MS,
  );
  for (const copy of copies) copy.stop();
  await Promise.all(pulling);
  const rows = await selectAsWire(source, "soak", "items");
  assert.ok(rows.length > 0, "Nothing was written");
  for (const { mirror } of copies) mirror.assertHolds(rows);
  for (const { mirror } of copies) assert.deepEqual([...mirror.gtids], [...copies[0].mirror.gtids]);
  const repeats = copies.map((copy) => `${copy.name} ${copy.repeats}`).join(", ");
  console.log(`${struck} faults, ${copies[0].mirror.gtids.size} transactions: every consumer's copy matches SELECT.`);
  console.log(`Messages that came again before their acknowledgement: ${repeats}.`);
}
