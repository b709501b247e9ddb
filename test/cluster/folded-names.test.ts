import { afterAll, expect, test } from "vitest";
import { follow } from "../feed/snapshot/follow.ts";
import { SECRET, mint } from "../server/access/stage.ts";
import { tailrace } from "../support/command.ts";
import { changesOf, launchGateway, startGateway, toQuery, until } from "../support/gateway.ts";
import type { Gateway } from "../support/gateway.ts";
import { startMysql } from "../support/mysql.ts";
import { startNats } from "../support/nats.ts";
import { owned } from "./rig.ts";

// 2 needs a file system that ignores case.
const [mysql, nats] = await Promise.all([
  startMysql([`--lower-case-table-names=${process.platform === "darwin" ? 2 : 1}`]),
  startNats(),
]);
await mysql.sql(`CREATE DATABASE Shop; USE SHOP; CREATE TABLE Orders (id INT PRIMARY KEY, Note INT);
  CREATE TABLE Cards LIKE orders; CREATE TABLE ÉTÉ LIKE orders`);

const ACCESS = { token: "t".repeat(32), "admin-token": "a".repeat(32), "jwt-secret": SECRET };
const CAPTURE = { capture: "SHOP.*", exclude: "Shop.Cards" };
const gateway = await startGateway(mysql, { ...ACCESS, ...CAPTURE, "publish-url": nats.url, "nats-max-bytes": "64MB" });
afterAll(() => Promise.all([gateway.destroy(), mysql.destroy(), nats.destroy()]));
await mysql.sql("INSERT Orders VALUES (1, 1); INSERT Cards VALUES (1, 1); INSERT été VALUES (1, 1)");
await gateway.caughtUp(mysql);

const namesIn = (messages: any[]) => changesOf(messages).map(({ schema, table }) => `${schema}.${table}`);

async function expectAnyCaseToMatch(server: Gateway) {
  const names = async (parameters: object, token?: string) => {
    const query = toQuery({ from: "earliest", ...parameters });
    const { body, text } = await server.request("GET", `/v1/changes?${query}`, { token });
    return body.messages ? namesIn(body.messages) : text;
  };
  expect(await names({})).toEqual(["shop.orders", "shop.été"]);
  expect(await names({ tables: "Shop.Orders" })).toEqual(["shop.orders"]);
  expect(await names({ tables: "*.Ét*" })).toEqual(["shop.été"]);
  expect(await names({ tables: "shop.*,!Shop.ORDERS" })).toEqual(["shop.été"]);
  expect(await names({ where: { "Shop.Orders.Note": 2 } })).toEqual(["shop.été"]);
  expect(await names({ tables: "SHOP.CARDS" })).toContain("does not capture");
  expect(await names({}, await mint({ tables: ["SHOP.orders"] }))).toEqual(["shop.orders"]);
  expect(await names({ tables: "Shop.*" }, await mint({ tables: ["shop.*", "!Shop.Orders"] }))).toEqual(["shop.été"]);
}

test("flags, requests and tokens name a table in any case", () => expectAnyCaseToMatch(gateway));

test("a snapshot spells names as the stream does", async () => {
  expect(namesIn((await follow(gateway, {})).messages)).toEqual(["shop.orders", "shop.été"]);
  expect(namesIn((await follow(gateway, { tables: "Shop.ORDERS" })).messages)).toEqual(["shop.orders"]);
});

test("a consumer names a table in any case", async () => {
  await gateway.request("PUT", "/v1/consumers/billing", { body: { tables: ["Shop.Orders"], from: "earliest" } });
  expect(namesIn((await gateway.page({ consumer: "billing" })).body.messages)).toEqual(["shop.orders"]);
});

test("`check` finds the tables", async () => {
  const { stdout } = await tailrace([
    "check",
    "--mysql-url",
    mysql.url,
    "--capture",
    "SHOP.*",
    "--exclude",
    "Shop.Cards",
  ]);
  expect(stdout).toMatch(/is ready/);
  expect(stdout).not.toContain("matches");
});

test("an edge matches names as its publisher's source does", async () => {
  const edge = owned(await launchGateway({ ...ACCESS, "follow-url": nats.url }));
  await edge.caughtUp(mysql);
  await expectAnyCaseToMatch(edge);
});

test("an excluded column is named in any case from the first start, for snapshots and on edges", async () => {
  const stream = { ...ACCESS, "nats-stream": "private" };
  const flags = {
    ...CAPTURE,
    "exclude-columns": "Shop.Orders.NOTE",
    "publish-url": nats.url,
    "nats-max-bytes": "64MB",
  };
  const publisher = owned(await startGateway(mysql, { ...stream, ...flags }));
  const edge = owned(await launchGateway({ ...stream, "follow-url": nats.url, "mysql-url": mysql.url }));
  for (const server of [publisher, edge]) {
    await server.caughtUp(mysql);
    const rows = changesOf((await follow(server, { tables: "shop.orders" })).messages);
    expect(rows.map(({ after }) => after)).toEqual([{ id: 1 }]);
  }
});

test("a gateway that starts while MySQL is down still matches any case, at the same checkpoint", async () => {
  const { checkpoint } = await gateway.get("/v1/status");
  await Promise.all([gateway.stop(), mysql.server.stop()]);
  await gateway.start();
  expect(await until(async () => (await gateway.get("/v1/status")).checkpoint)).toBe(checkpoint);
  await expectAnyCaseToMatch(gateway);
});
