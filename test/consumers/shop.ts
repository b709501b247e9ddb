import { afterAll, beforeAll, expect } from "vitest";
import { changesOf, startGateway } from "../support/gateway.ts";
import type { Gateway } from "../support/gateway.ts";
import { startMysql } from "../support/mysql.ts";
import type { Mysql } from "../support/mysql.ts";

export const idsOf = (messages) => changesOf(messages).map(({ key }) => key.id);

/** The routes of one named consumer. */
export function consumerOn(gateway: Gateway, name: string) {
  const path = `/v1/consumers/${name}`;
  return {
    name,
    put: (body = {}) => gateway.request("PUT", path, { body }),
    get: () => gateway.get(path),
    remove: () => gateway.request("DELETE", path),
    seek: (from) => gateway.request("POST", `${path}/seek`, { body: { from } }),
    ack: ({ checkpoint, lease }) => gateway.request("POST", `${path}/ack`, { body: { checkpoint, lease } }),
    nack: ({ lease }, error?) => gateway.request("POST", `${path}/nack`, { body: { lease, error } }),
    letters: (query = "") => gateway.get(`${path}/dead-letters${query}`),
    retry: (id) => gateway.request("POST", `${path}/dead-letters/${id}/retry`),
    discard: (id) => gateway.request("DELETE", `${path}/dead-letters/${id}`),
    pull: (parameters = {}) => gateway.page({ consumer: name, ...parameters }),
    page: async (parameters = {}) => (await gateway.page({ consumer: name, ...parameters })).body,
  };
}

/** For one test file: a server with `shop.orders` and `shop.other`, and a gateway on it. */
export function useShop(flags = {}) {
  let [nextId, consumers] = [1, 0];
  const shop = {
    mysql: undefined as unknown as Mysql,
    gateway: undefined as unknown as Gateway,
    /** Commits one-row transactions, waits until the gateway has them, and gives their ids. */
    async write(count: number, { table = "orders", tenant = 1, note = "é", gateway = shop.gateway } = {}) {
      const ids = Array.from({ length: count }, () => nextId++);
      for (const id of ids) await shop.mysql.sql("INSERT INTO shop.?? VALUES (?, ?, ?)", [table, id, tenant, note]);
      await gateway.caughtUp(shop.mysql);
      return ids;
    },
    now: async (): Promise<string> => (await shop.gateway.caughtUp(shop.mysql)).checkpoint,
    newConsumer: async (settings = {}, gateway = shop.gateway) => {
      await gateway.caughtUp(shop.mysql);
      const consumer = consumerOn(gateway, `consumer-${++consumers}`);
      expect(await consumer.put(settings)).toMatchObject({ status: 200 });
      return consumer;
    },
    async crash(gateway = shop.gateway) {
      await gateway.stop("SIGKILL");
      await gateway.start();
    },
    /** Halts the feed with a write that is logged as a statement. */
    async halt(gateway = shop.gateway) {
      await shop.mysql.sql("SET binlog_format = STATEMENT; DELETE FROM shop.orders WHERE id < 0");
      await shop.mysql.sql("SET binlog_format = ROW");
      await gateway.halted();
    },
    async acceptGap(gateway = shop.gateway) {
      await gateway.resume({ acceptGap: true });
      await gateway.caughtUp(shop.mysql);
    },
  };
  beforeAll(async () => {
    shop.mysql = await startMysql();
    await shop.mysql.newDatabase("shop");
    await shop.mysql.sql(
      "CREATE TABLE orders (id INT PRIMARY KEY, tenant INT, note LONGTEXT); CREATE TABLE other LIKE orders",
    );
    shop.gateway = await startGateway(shop.mysql, flags);
  });
  afterAll(() => Promise.all([shop.gateway?.destroy(), shop.mysql?.destroy()]));
  return shop;
}
