import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { decodeCheckpoint, encodeCheckpoint } from "../../../src/model/checkpoint.ts";
import { tailrace } from "../../support/command.ts";
import { changesOf, launchGateway, startGateway } from "../../support/gateway.ts";
import { startMysql } from "../../support/mysql.ts";

let mysql;
/** The gateway whose checkpoints subscribers hold. */
let lost;
let nextId = 1;

beforeAll(async () => {
  mysql = await startMysql();
  await mysql.newDatabase("shop");
  await mysql.sql("CREATE TABLE orders (id INT PRIMARY KEY, note MEDIUMTEXT)");
  lost = await startGateway(mysql);
});
afterAll(async () => {
  await lost?.destroy();
  await mysql?.destroy();
});

async function write() {
  const id = nextId++;
  await mysql.sql("INSERT INTO orders VALUES (?, '')", [id]);
  return id;
}
const rotate = () => mysql.source.sql("FLUSH BINARY LOGS");
const checkpointNow = async () => (await lost.caughtUp(mysql)).checkpoint;
const idsAfter = async (gateway, from) => changesOf((await gateway.drain({ from })).messages).map(({ key }) => key.id);

async function launch(start, flags = {}) {
  const gateway = await launchGateway({ "mysql-url": mysql.url, start, ...flags });
  onTestFinished(() => gateway.destroy());
  return gateway;
}

async function replacement(start) {
  const gateway = await launch(start);
  await Promise.all([gateway.caughtUp(mysql), lost.caughtUp(mysql)]);
  return gateway;
}

test("a log begins exactly at a checkpoint: within a binary log, at its end, and at the very end", async () => {
  await Promise.all([write(), rotate(), write()]);
  const within = await checkpointNow();
  await write();
  const atEnd = await checkpointNow();
  await Promise.all([rotate(), rotate(), write(), rotate()]);
  for (const from of [within, atEnd, await checkpointNow()]) {
    const gateway = await replacement(from);
    expect(await gateway.drain({ from })).toEqual(await lost.drain({ from }));
    expect(await idsAfter(gateway, "earliest")).toEqual(await idsAfter(lost, from));
    expect(gateway.output).not.toContain("ignored");
  }
});

test("a checkpoint within a transaction of several parts is served", async () => {
  const before = await checkpointNow();
  const rows = Array.from({ length: 4 }, () => `(${nextId++}, REPEAT('x', 1100000))`);
  await mysql.sql(`INSERT INTO orders VALUES ${rows.join()}`);
  await lost.caughtUp(mysql);
  const from = (await lost.drain({ from: before })).messages[1].checkpoint;
  expect(await idsAfter(await replacement(from), from)).toEqual([nextId - 2, nextId - 1]);
  await mysql.sql("DELETE FROM orders WHERE note <> ''");
});

test("a snapshot that was under way is finished", async () => {
  await Promise.all([write(), write(), checkpointNow()]);
  const { checkpoint: from } = (await lost.page({ from: "snapshot", limit: 1 })).body;
  expect(from).toMatch(/^s/);
  const later = await write();
  expect(await idsAfter(await replacement(`"${from}"`), from)).toContain(later);
});

test("a copy that is kept in sync goes on with no reload", async () => {
  const { checkpoint: from } = await lost.drain({ sync: true, from: "snapshot" });
  const later = await write();
  const { messages } = await (await replacement(from)).drain({ sync: true, from });
  expect(changesOf(messages)).toMatchObject([{ op: "insert", key: { id: later } }]);
});

test("a log begins with the first transaction at or after a time, and can be read from that time", async () => {
  await Promise.all([write(), rotate()]);
  const now = await mysql.value("UTC_TIMESTAMP(6)");
  const later = [await write(), await write()];
  const gateway = await replacement(now);
  expect([await idsAfter(gateway, "earliest"), await idsAfter(gateway, now)]).toEqual([later, later]);
});

test("a log begins before the XA transactions that were prepared at the checkpoint", async () => {
  const session = await mysql.connect({ database: "shop" });
  onTestFinished(() => session.destroy());
  const prepared = nextId++;
  await session.query(`XA START 'a'; INSERT INTO orders VALUES (${prepared}, ''); XA END 'a'; XA PREPARE 'a'`);
  await write();
  const from = await checkpointNow();
  await session.query("XA COMMIT 'a'");
  expect(await idsAfter(await replacement(from), from)).toEqual([prepared]);
});

test("the log says when --start is ignored", async () => {
  const gateway = await replacement("now");
  await gateway.stop();
  await gateway.start({ start: "earliest" });
  await expect.poll(() => gateway.output).toContain("--start is ignored");
  expect(await idsAfter(gateway, "earliest")).toEqual([]);
});

test("a start that cannot be served halts and says why, and a corrected one resumes", async () => {
  const checkpoint = await checkpointNow();
  const position = decodeCheckpoint(checkpoint);
  const haltOf = async (start, flags = {}) => (await launch(start, flags)).halted();
  for (const other of [{ committedAt: position.committedAt + 1 }, { digest: 1n }, { count: 1_000_000n }]) {
    expect((await haltOf(encodeCheckpoint({ ...position, ...other }))).reason).toBe("source_identity_mismatch");
  }
  expect(await haltOf(checkpoint, { capture: "shop.*" })).toMatchObject({
    reason: "start_unusable",
    message: expect.stringContaining("--capture"),
  });

  const gateway = await launch("2100-01-01");
  expect(await gateway.halted()).toMatchObject({
    reason: "start_unusable",
    message: expect.stringContaining("future"),
  });
  await gateway.stop();
  await gateway.start({ start: checkpoint });
  await gateway.resume();
  expect((await gateway.caughtUp(mysql)).checkpoint).toBe(checkpoint);
});

test("a value that is no start is refused at once", async () => {
  const checkpoint = await checkpointNow();
  const starts = ["yesterday", checkpoint.slice(0, -1), `${checkpoint.slice(0, -6)}AAAAAA`];
  for (const ended of starts.map((start) => tailrace(["serve", "--mysql-url", mysql.url, "--start", start]))) {
    expect(await ended).toMatchObject({ code: 78, stderr: expect.stringMatching(/--start: .*checkpoint/) });
  }
});

test("after a purge, only what the binary logs still reach is served, unless the gap is accepted", async () => {
  const [purged, then] = [await checkpointNow(), new Date().toISOString()];
  await write();
  const oldest = await checkpointNow();
  await rotate();
  const kept = await write();
  await lost.caughtUp(mysql);
  const files = await mysql.source.sql("SHOW BINARY LOGS");
  await expect
    .poll(() => mysql.source.sql("PURGE BINARY LOGS TO ?; SHOW BINARY LOGS", [files.at(-1).Log_name]))
    .toMatchObject([{}, [{}]]);

  expect(await idsAfter(await replacement(oldest), oldest)).toEqual([kept]);
  for (const start of [purged, then]) {
    const gateway = await launch(start);
    expect(await gateway.halted()).toMatchObject({ reason: "data_gap", message: expect.stringContaining("oldest") });
    await gateway.resume({ acceptGap: true });
    await gateway.caughtUp(mysql);
    expect(await idsAfter(gateway, "earliest")).toEqual([kept]);
  }
});
