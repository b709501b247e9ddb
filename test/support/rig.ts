import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { startFaultLink } from "./fault-link.ts";
import { changesOf, launchGateway, until } from "./gateway.ts";
import type { Gateway } from "./gateway.ts";
import { startMysql } from "./mysql.ts";
import type { Mysql } from "./mysql.ts";
import { subscribe } from "./subscriber.ts";

/** Quick to retry, and slow to call a stall, so that a busy machine causes none. */
const PATIENT = { "heartbeat-period-ms": 100, "stream-timeout-ms": 20_000, "reconnect-backoff-ms": 10 };
/** For tests of stalls. */
export const STALL_MS = 1000;
export const WATCHFUL = { "stream-timeout-ms": STALL_MS };

let nextId = 1;

async function startShop(flags: string[] = []) {
  const mysql = await startMysql(flags);
  await mysql.sql("CREATE DATABASE shop; CREATE TABLE shop.orders (id INT PRIMARY KEY, note LONGTEXT)");
  return mysql;
}

/** A server for one test. */
export async function ownShop(flags: string[] = []) {
  const mysql = await startShop(flags);
  onTestFinished(() => mysql.destroy());
  return mysql;
}

/** A server for all the tests of a file. It is filled in before the first. */
export function sharedShop(flags: () => string[] = () => []) {
  const mysql = {} as Mysql;
  beforeAll(async () => void Object.assign(mysql, await startShop(flags())));
  afterAll(() => mysql.destroy());
  return mysql;
}

/** Commits so many transactions of one insert, and gives their ids. */
export async function write(mysql: Pick<Mysql, "sql">, transactions = 1, note = "plain") {
  const ids = Array.from({ length: transactions }, () => nextId++);
  for (const id of ids) await mysql.sql("INSERT INTO shop.orders VALUES (?, ?)", [id, note]);
  return ids;
}

/** Commits a write that no feed can deliver. */
export async function writeAsStatement(mysql: Mysql, note = "plain") {
  await mysql.sql("SET SESSION binlog_format = STATEMENT");
  await write(mysql, 1, note);
  await mysql.sql("SET SESSION binlog_format = ROW");
}

export const resetLogs = (mysql: Mysql) =>
  mysql.sql(mysql.version < 8.2 ? "RESET MASTER" : "RESET BINARY LOGS AND GTIDS");

/** A file that a departed reader still holds is spared, so this tries until all but the newest have gone. */
export async function purgeLogs(mysql: Mysql) {
  await mysql.sql("FLUSH BINARY LOGS");
  await until(async () => {
    const logs = await mysql.sql("SHOW BINARY LOGS");
    await mysql.sql("PURGE BINARY LOGS TO ?", [logs.at(-1).Log_name]);
    return logs.length === 1;
  });
}

/** A gateway for one test, which may never stream. */
export async function launch(url: string, flags = {}, options = {}) {
  const gateway = await launchGateway({ "mysql-url": url, ...PATIENT, ...flags }, options);
  onTestFinished(() => gateway.destroy());
  return gateway;
}

/** A gateway that streams from the server through a link of its own. */
export async function linked(mysql: Mysql, flags = {}, options = {}) {
  const link = await startFaultLink(mysql);
  onTestFinished(() => link.close());
  const gateway = await launch(link.url, flags, options);
  await gateway.streaming();
  return { link, gateway };
}

/** Launch options that load sabotage.mjs into the gateway. */
export const SABOTAGED = { env: { NODE_OPTIONS: `--import=${new URL("sabotage.mjs", import.meta.url).href}` } };

/** Switches on one fault of sabotage.mjs. */
export function sabotage({ dataDir }: Gateway, fault: string) {
  const path = join(dataDir, `sabotage-${fault}`);
  writeFileSync(path, "");
  return { struck: () => until(() => existsSync(`${path}.struck`)), end: () => rmSync(path) };
}

export function follow(transport: Parameters<typeof subscribe>[0], gateway: Gateway, parameters = {}) {
  const subscriber = subscribe(transport, gateway, parameters);
  onTestFinished(subscriber.close);
  return subscriber;
}

export const idsOf = (messages: any[]) =>
  changesOf(messages)
    .filter(({ op }) => op === "insert")
    .map(({ key }) => key.id);

export const cyclesOf = async (gateway: Gateway) => (await gateway.get("/v1/status")).budgets.reconnectCycles.used;

export const logLines = ({ output }: Gateway) =>
  output
    .split("\n")
    .filter((line) => line.startsWith("{"))
    .map((line) => JSON.parse(line));

/** The gateway catches up, and its feed is then exactly these inserts. */
export async function expectFeed(gateway: Gateway, mysql: Mysql, ids: number[], from = "earliest") {
  await gateway.streaming();
  await gateway.caughtUp(mysql);
  const { messages } = await gateway.drain({ from });
  expect(messages.filter(({ type }) => type !== "transaction")).toEqual([]);
  expect(idsOf(messages)).toEqual(ids);
}

/** The gateway halts for the reason, and its feed is these inserts and then `halted`. */
export async function expectHalt(gateway: Gateway, reason: string, ids?: number[], from = "earliest") {
  const halt = await gateway.halted();
  expect(halt, JSON.stringify(halt)).toMatchObject({ halted: true, reason });
  if (ids === undefined) return halt;
  const { messages } = await gateway.drain({ from });
  expect(idsOf(messages)).toEqual(ids);
  expect(messages.at(-1)).toMatchObject({ type: "halted", reason });
  return halt;
}

/** Accepts a gap, which a subscriber must meet right after these inserts. Gives the checkpoint past it. */
export async function acceptGap(gateway: Gateway, ids: number[], { from = "earliest", toNow = false } = {}) {
  await gateway.resume({ acceptGap: true, toNow });
  await until(async () => (await gateway.get("/v1/status")).state !== "starting");
  const { messages } = await gateway.drain({ from });
  expect(idsOf(messages)).toEqual(ids);
  expect(messages.at(-1)).toMatchObject({ type: "error", code: "data_gap", retryable: false });
  return messages.at(-1).resumeFrom as string;
}
