import { mkdirSync, readFileSync, readdirSync, rmdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startGateway, until } from "../support/gateway.ts";
import { consumerOn, idsOf, useShop } from "./shop.ts";

const shop = useShop();

const directory = () => join(shop.gateway.dataDir, "consumers");
const fileOf = ({ name }) => join(directory(), `${name}.consumer`);

async function gatewayWith(flags) {
  const gateway = await startGateway(shop.mysql, flags);
  onTestFinished(() => gateway.destroy());
  return gateway;
}

test("settings, acks, leases and deletions survive kill -9", async () => {
  const consumer = await shop.newConsumer({ tables: "shop.orders", columns: "note,`odd, name`", leaseMs: 80_000 });
  const deleted = await shop.newConsumer();
  const ids = await shop.write(5);
  const first = await consumer.page({ limit: 2 });
  await consumer.ack(first);
  const second = await consumer.page({ limit: 2 });
  await deleted.remove();
  await shop.crash();

  expect(await consumer.get()).toMatchObject({ checkpoint: first.checkpoint, columns: ["note", "`odd, name`"] });
  expect([(await consumer.pull()).status, (await deleted.pull()).status]).toEqual([409, 404]);
  expect((await consumer.ack(first)).status).toBe(200);
  expect((await consumer.ack({ ...second.messages[0], lease: second.lease })).status).toBe(200);
  await shop.crash();
  expect(idsOf((await consumer.page()).messages)).toEqual(ids.slice(3));
});

test("each consumer has a private file, even where names differ only in case", async () => {
  for (const name of ["Search", "search"]) await consumerOn(shop.gateway, name).put();
  await shop.crash();
  expect((await shop.gateway.get("/v1/consumers")).consumers.map(({ name }) => name)).toEqual(
    expect.arrayContaining(["Search", "search"]),
  );
  const files = readdirSync(directory());
  expect(new Set(files.map((file) => file.toLowerCase())).size).toBe(files.length);
  expect(new Set(files.map((file) => statSync(join(directory(), file)).mode & 0o777))).toEqual(new Set([0o600]));
});

test("a damaged file is reported, stops only its consumer, and is never reset by a PUT", async () => {
  const damages = [
    (text) => text.replace("30000", "30001"),
    (text) => text.slice(0, -9),
    () => "",
    (text) => text.replace("consumer 2", "consumer 3"),
  ];
  const damaged = await Promise.all(damages.map(() => shop.newConsumer()));
  const sound = await shop.newConsumer();
  await shop.gateway.stop();
  damaged.forEach((one, i) => writeFileSync(fileOf(one), damages[i](readFileSync(fileOf(one), "utf8"))));
  await shop.gateway.start();

  expect((await sound.pull()).status).toBe(200);
  const { consumers } = await shop.gateway.get("/v1/status");
  for (const consumer of damaged) {
    const { message } = consumers.find(({ name }) => name === consumer.name).lastError;
    expect(message).toMatch(consumer === damaged[3] ? /later release/ : /is damaged/);
    expect(shop.gateway.output).toContain(message);
    for (const answer of [await consumer.pull(), await consumer.put(), await consumer.seek("now")]) {
      expect(answer).toMatchObject({ status: 500, body: { message } });
    }
    await consumer.remove();
    expect((await consumer.put()).status).toBe(200);
  }
});

test("an ack that cannot be stored fails, and moves nothing", async () => {
  const consumer = await shop.newConsumer();
  const start = await shop.now();
  await shop.write(1);
  const page = await consumer.page();
  mkdirSync(`${fileOf(consumer)}.draft`);
  expect((await consumer.ack(page)).status).toBe(500);
  expect(await consumer.get()).toMatchObject({ checkpoint: start, leased: true });
  rmdirSync(`${fileOf(consumer)}.draft`);
  expect((await consumer.ack(page)).body.checkpoint).toBe(page.checkpoint);
});

test("retention by age waits for a consumer with changes to take, and not for a quiet one", async () => {
  const gateway = await gatewayWith({ retention: "1s" });
  const waiting = await shop.newConsumer({ tables: "shop.orders" }, gateway);
  const quiet = await shop.newConsumer({ tables: "shop.orders", where: { tenant: 99 } }, gateway);
  const start = (await waiting.get()).checkpoint;
  const ids = await shop.write(1, { gateway });
  await until(async () => {
    await shop.write(1, { table: "other", gateway });
    return (await gateway.get("/v1/status")).log.ageMs > 2500;
  });
  await shop.crash(gateway);
  const page = await waiting.page();
  expect(idsOf(page.messages)).toEqual(ids);
  await waiting.ack(page);

  await expect.poll(async () => (await gateway.page({ from: start })).status).toBe(410);
  expect(await quiet.pull()).toMatchObject({ status: 200, body: { messages: [] } });
});

test("retention by size overtakes a consumer, whose headroom shows it coming", async () => {
  const gateway = await gatewayWith({ "retention-size": "1MB" });
  const consumer = await shop.newConsumer({}, gateway);
  const write = (count) => shop.write(count, { note: "x".repeat(100_000), gateway });
  await write(5);
  expect((await consumer.get()).headroomBytes).toSatisfy((bytes) => bytes > 400_000 && bytes < 500_000);
  for (let i = 0; i < 10; i++) await write(1);
  await expect
    .poll(consumer.get)
    .toMatchObject({ headroomBytes: 0, lastError: { message: expect.stringContaining("checkpoint_expired") } });
  expect((await consumer.pull()).status).toBe(410);
  expect((await consumer.seek("now")).body).toMatchObject({ lagBytes: 0, lastError: null });
});
