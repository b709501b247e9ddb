import { spawnSync } from "node:child_process";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { CLI, changesOf, startGateway } from "../support/gateway.ts";
import { startMysql } from "../support/mysql.ts";

let mysql;
let nextId = 1;

beforeAll(async () => {
  mysql = await startMysql();
  await mysql.newDatabase("shop");
  await mysql.sql("CREATE TABLE orders (id INT PRIMARY KEY, note TEXT)");
});
afterAll(() => mysql?.destroy());

async function gatewayWith(flags = {}, source = mysql) {
  const gateway = await startGateway(source, flags);
  onTestFinished(() => gateway.destroy());
  return gateway;
}

async function write(count, note = "") {
  const ids = Array.from({ length: count }, () => nextId++);
  for (const id of ids) await mysql.sql("INSERT INTO orders VALUES (?, ?)", [id, note]);
  return ids;
}

const idsAfter = async (gateway, from) => changesOf((await gateway.drain({ from })).messages).map(({ key }) => key.id);
const refusalOf = async (gateway, from) => gateway.page({ from }).then(({ status, body }) => [status, body.code]);

test("a checkpoint resumes on a gateway rebuilt from an earlier GTID set, and is refused by one that began later", async () => {
  const [first, start] = [await gatewayWith(), await mysql.executed()];
  await write(5);
  const { checkpoint, gtidSet } = await first.caughtUp(mysql);
  const later = await write(5);
  await first.caughtUp(mysql);
  expect(await first.get(`/v1/checkpoints/${checkpoint}`)).toEqual({ gtidSet });

  for (const from of [start.toUpperCase(), gtidSet, "earliest"]) {
    const rebuilt = await gatewayWith({ start: from });
    await rebuilt.caughtUp(mysql);
    expect(await idsAfter(rebuilt, checkpoint)).toEqual(later);
    expect(await rebuilt.drain({ from: checkpoint })).toEqual(await first.drain({ from: checkpoint }));
  }
  expect(await refusalOf(await gatewayWith(), checkpoint)).toEqual([410, "checkpoint_expired"]);
  const narrower = await gatewayWith({ start, capture: "shop.*" });
  await narrower.caughtUp(mysql);
  expect(await refusalOf(narrower, checkpoint)).toEqual([410, "checkpoint_unknown"]);
});

test("a checkpoint that a gateway has yet to reach is refused as retryable", async () => {
  const behind = await gatewayWith();
  await behind.stop();
  await behind.start({ "mysql-url": `mysql://root@127.0.0.1:${behind.port}`, "max-command-retries": 1000 });
  await write(1);
  const { checkpoint } = await (await gatewayWith()).caughtUp(mysql);
  expect(await behind.page({ from: checkpoint })).toMatchObject({
    status: 503,
    body: { code: "checkpoint_ahead", retryable: true },
  });
});

test("a checkpoint from before a reset is refused where the source has reused its GTIDs", async () => {
  const source = await startMysql();
  onTestFinished(() => source.destroy());
  const checkpoints = [];
  await source.sql("CREATE DATABASE a; CREATE DATABASE b");
  const old = await gatewayWith({}, source);
  checkpoints.push((await old.caughtUp(source)).checkpoint);
  await source.sql("CREATE DATABASE c; CREATE DATABASE d; CREATE DATABASE e");
  checkpoints.push((await old.caughtUp(source)).checkpoint);

  await source.sql(
    `${source.version < 8.4 ? "RESET MASTER" : "RESET BINARY LOGS AND GTIDS"}; DROP DATABASE a; DROP DATABASE b`,
  );
  const fromNow = await gatewayWith({}, source);
  await source.sql("DROP DATABASE c");
  const fromEarliest = await gatewayWith({ start: "earliest" }, source);
  await Promise.all([fromNow.caughtUp(source), fromEarliest.caughtUp(source)]);
  const refusals = await Promise.all(
    [fromNow, fromEarliest].flatMap((gateway) => checkpoints.map((from) => refusalOf(gateway, from))),
  );
  expect(refusals).toEqual(Array.from({ length: 4 }, () => [410, "checkpoint_unknown"]));
});

test("retention by size expires old checkpoints and keeps the newest changes", async () => {
  const gateway = await gatewayWith({ "retention-size": "200KB" });
  const { checkpoint } = await gateway.caughtUp(mysql);
  const ids = await write(60, "x".repeat(10_000));
  await gateway.caughtUp(mysql);
  await gateway.reaches(({ log }) => log.bytes <= 200_000);
  expect(await refusalOf(gateway, checkpoint)).toEqual([410, "checkpoint_expired"]);
  const kept = await idsAfter(gateway, "earliest");
  expect(kept.length).toBeGreaterThan(5);
  expect(kept).toEqual(ids.slice(-kept.length));
});

test("retention by age empties an idle log, whose position survives a restart all the same", async () => {
  const gateway = await gatewayWith({ retention: "1s" });
  const before = await gateway.caughtUp(mysql);
  await write(3);
  const { checkpoint } = await gateway.caughtUp(mysql);
  await expect.poll(() => idsAfter(gateway, "earliest")).toEqual([]);
  expect(await refusalOf(gateway, before.checkpoint)).toEqual([410, "checkpoint_expired"]);

  await gateway.stop("SIGKILL");
  const missed = await write(2);
  await gateway.start({ retention: "1d" });
  await gateway.caughtUp(mysql);
  expect(await idsAfter(gateway, checkpoint)).toEqual(missed);
});

test("a second process is refused the data directory", async () => {
  const { dataDir } = await gatewayWith();
  const { status, stderr } = spawnSync(
    process.execPath,
    [CLI, "serve", "--mysql-url", mysql.url, "--data-dir", dataDir],
    { encoding: "utf8" },
  );
  expect(status).toBe(78);
  expect(stderr).toContain("data_dir_locked");
});
