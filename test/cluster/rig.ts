import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { consumerOn } from "../consumers/shop.ts";
import { launchGateway, startGateway, until } from "../support/gateway.ts";
import type { Gateway } from "../support/gateway.ts";
import { startMysql } from "../support/mysql.ts";
import type { Mysql } from "../support/mysql.ts";
import { connectNats, startNats } from "../support/nats.ts";
import type { Nats } from "../support/nats.ts";

/** Destroys it when the test ends. */
export function owned<T extends { destroy(): Promise<void> }>(thing: T) {
  onTestFinished(() => thing.destroy());
  return thing;
}

export const publisherReaches = (gateway: Gateway, state: string) =>
  until(async () => {
    const { publisher } = await gateway.get("/v1/status");
    return publisher.state === state && publisher;
  }, `a publisher that is ${state}`);

/** Waits until the stream holds all that the gateway's log does. */
export const published = (gateway: Gateway) =>
  until(async () => {
    const { checkpoint, publisher } = await gateway.get("/v1/status");
    return (
      publisher.state === "publishing" && publisher.checkpoint === checkpoint && publisher.lagBytes === 0 && publisher
    );
  }, "the log to be published");

export const filesOf = ({ dataDir }: Gateway) =>
  readdirSync(join(dataDir, "consumers")).filter((file) => file.endsWith(".consumer"));

/** For `startHook`. */
export const consumerMaker = (gateway: Gateway) => async (settings) => {
  const consumer = consumerOn(gateway, "hook");
  expect(await consumer.put(settings)).toMatchObject({ status: 200 });
  return consumer;
};

/** One MySQL and one NATS for a file, and for each test a table `t` and a stream of its own. */
export function useServers() {
  const servers = {} as { mysql: Mysql; nats: Nats; client: Awaited<ReturnType<typeof connectNats>> };
  beforeAll(async () => {
    [servers.mysql, servers.nats] = await Promise.all([startMysql(), startNats()]);
    servers.client = await connectNats(servers.nats);
  });
  afterAll(() => Promise.all([servers.client.close(), servers.mysql.destroy(), servers.nats.destroy()]));

  return async function newFeed(url = servers.nats.url) {
    const { mysql } = servers;
    const stream = await mysql.newDatabase();
    await mysql.sql("CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, body LONGTEXT)");
    const common = { "nats-stream": stream, "reconnect-backoff-ms": 20 };
    return {
      ...servers,
      stream,
      insert: (bytes = 1) => mysql.sql("INSERT INTO t (body) VALUES (REPEAT('x', ?))", [bytes]),
      startPublisher: async (flags = {}, source = mysql) =>
        owned(await startGateway(source, { "publish-url": url, "nats-max-bytes": "64MB", ...common, ...flags })),
      launchEdge: async (flags = {}) => owned(await launchGateway({ "follow-url": url, ...common, ...flags })),
    };
  };
}
