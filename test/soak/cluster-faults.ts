import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../support/gateway.ts";
import type { Gateway } from "../support/gateway.ts";
import { connectNats } from "../support/nats.ts";
import type { Nats } from "../support/nats.ts";
import type { Random } from "../support/random.ts";

export interface ClusterStage {
  readonly nodes: Nats[];
  readonly publishers: Gateway[];
  readonly edge: Gateway;
  readonly random: Random;
}

/** From too short for anything to be taken over, to long enough for all of it. */
const outage = (random: Random) => sleep(random.int(2000, 11_000));

const publisherIn = (state: string) => (stage: ClusterStage) =>
  until(async () => {
    const states = await Promise.all(
      stage.publishers.map(async (one) => (await one.get("/v1/status")).publisher.state),
    );
    return stage.publishers[states.indexOf(state)];
  }, `a publisher that is ${state}`);

const GATEWAYS: Record<string, (stage: ClusterStage) => Gateway | Promise<Gateway>> = {
  "active publisher": publisherIn("publishing"),
  "standby publisher": publisherIn("fenced"),
  edge: ({ edge }) => edge,
};

/** The server that leads the feed's stream, or the consumers' bucket. */
async function leader({ nodes, random }: ClusterStage) {
  const stream = random.pick(["tailrace", "KV_tailrace-consumers"]);
  const client = await connectNats(...nodes);
  const named = () =>
    client.streams.info(stream).then(
      ({ cluster }) => cluster?.leader,
      () => undefined,
    );
  const name = await until(named, `a leader of ${stream}`).finally(client.close);
  return nodes.find((node) => node.name === name)!;
}

async function pause({ pid }: { pid: number }, random: Random) {
  process.kill(pid, "SIGSTOP");
  await outage(random);
  process.kill(pid, "SIGCONT");
}

export const CLUSTER_FAULTS: Record<string, (stage: ClusterStage) => Promise<void>> = {
  async "NATS leader killed"(stage) {
    const node = await leader(stage);
    await node.kill();
    await outage(stage.random);
    await node.start();
  },
  "NATS leader paused": async (stage) => pause(await leader(stage), stage.random),
};

for (const [kind, find] of Object.entries(GATEWAYS)) {
  CLUSTER_FAULTS[`${kind} paused`] = async (stage) => pause(await find(stage), stage.random);
  CLUSTER_FAULTS[`${kind} killed`] = async (stage) => {
    const gateway = await find(stage);
    await gateway.stop("SIGKILL");
    if (stage.random.oneIn(2)) rmSync(gateway.dataDir, { recursive: true });
    await outage(stage.random);
    await gateway.start();
  };
}
