import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { remedyOf } from "../../src/model/halts.ts";
import { startFaultLink } from "../support/fault-link.ts";
import { until } from "../support/gateway.ts";
import {
  SABOTAGED,
  STALL_MS,
  expectFeed,
  expectHalt,
  follow,
  idsOf,
  launch,
  linked,
  logLines,
  sabotage,
  sharedShop,
  write,
  writeAsStatement,
} from "../support/rig.ts";
import { TRANSPORTS } from "../support/subscriber.ts";

const ERROR_LEVEL = 50;

const mysql = sharedShop();

test("a halt is loud, and only the operator ends it", async () => {
  const { gateway, link } = await linked(mysql);
  const subscribers = TRANSPORTS.map((transport) => follow(transport, gateway, { from: "earliest" }));
  const ids = await write(mysql, 3);
  const gtidSet = await mysql.executed();
  await writeAsStatement(mysql);
  await write(mysql);

  const reason = "statement_logged";
  const halt = await expectHalt(gateway, reason, ids);
  expect(halt).toMatchObject({ gtidSet, remedy: remedyOf(reason) });
  for (const subscriber of subscribers) {
    await subscriber.ends();
    expect(idsOf(subscriber.messages)).toEqual(ids);
    expect(subscriber.messages.at(-1)).toEqual({ type: "halted", reason, checkpoint: halt.checkpoint });
  }
  const errors = () => logLines(gateway).filter(({ level }) => level >= ERROR_LEVEL);
  await expect.poll(errors).toMatchObject([{ reason }]);
  expect((await gateway.request("GET", "/metrics")).text).toContain(`tailrace_halted{reason="${reason}"} 1`);
  await until(() => link.open === 0, "the connections to close");

  const { connects } = link;
  for (const signal of ["SIGKILL", "SIGTERM"] as const) {
    await gateway.stop(signal);
    await gateway.start();
    expect(await expectHalt(gateway, reason, ids)).toEqual(halt);
  }
  expect(await gateway.request("GET", "/health")).toMatchObject({
    status: 503,
    body: { state: "halted", terminal: true, reason },
  });
  for (const probe of ["/livez", "/readyz"]) expect((await gateway.request("GET", probe)).status).toBe(200);
  // A hundred times the back-off.
  await sleep(1000);
  expect(link.connects).toBe(connects);

  await gateway.stop();
  writeFileSync(join(gateway.dataDir, "halt.json"), '{"reason":"statem');
  await gateway.start();
  await expectHalt(gateway, "storage_failed", ids);
  rmSync(join(gateway.dataDir, "halt.json"));
  const answers = await Promise.all([gateway.resume(), gateway.resume()]);
  expect(answers.filter(({ body }) => body.resumed)).toHaveLength(1);
  await expectHalt(gateway, reason, ids);
  expect(link.dumps).toBe(2);
});

test("a receiver that dies stops the connection, and the host lives", async () => {
  const { gateway, link } = await linked(mysql, {}, SABOTAGED);
  const ids = [];
  for (const name of ["assembly-throws", "thread-exits", "log-throws", "timer-throws"]) {
    const fault = sabotage(gateway, name);
    // This one needs no write to set it off.
    if (name === "timer-throws") await gateway.halted();
    const undelivered = await write(mysql);
    await expectHalt(gateway, "receiver_down", ids);
    await until(() => link.open === 0, "the connections to close");
    fault.end();
    await gateway.resume();
    ids.push(...undelivered);
    await expectFeed(gateway, mysql, ids);
  }
  expect(gateway.output).not.toContain("canary");
});

test("a program that embeds the gateway hears of it all through diagnostics_channel", async () => {
  const { startGateway } = await import("../../dist/src/index.js");
  const heard = [];
  const hear = ({ reason }: any, name) => heard.push([name, reason].join(" ").trim());
  for (const name of ["connection:established", "stream:timeout", "connection:halt", "assembler:halt"]) {
    subscribe(`tailrace:${name}`, hear);
    onTestFinished(() => void unsubscribe(`tailrace:${name}`, hear));
  }
  const link = await startFaultLink(mysql);
  const dataDir = mkdtempSync(join(tmpdir(), "tailrace-data-"));
  const options = { mysqlUrl: link.url, dataDir, port: 0, logLevel: "silent", heartbeatPeriodMs: 100 };
  await expect(startGateway({ ...options, streamTimeoutMs: 100 })).rejects.toMatchObject({
    code: "invalid_liveness_config",
  });
  const halts = [];
  const gateway = await startGateway(
    { ...options, streamTimeoutMs: STALL_MS },
    { onHalt: ({ reason }) => halts.push(reason) },
  );
  onTestFinished(async () => {
    await Promise.all([gateway.close(), link.close()]);
    rmSync(dataDir, { recursive: true });
  });
  const reaches = (state) => until(() => gateway.status().state === state, state);

  await reaches("streaming");
  link.silence("dumps");
  await reaches("reconnecting");
  link.heal();
  await reaches("streaming");
  link.flipAt("fragile");
  await write(mysql, 1, "fragile");
  await writeAsStatement(mysql);
  await reaches("halted");
  await gateway.resume();
  await reaches("halted");

  expect(heard).toEqual([
    "tailrace:connection:established",
    "tailrace:stream:timeout",
    "tailrace:connection:established",
    "tailrace:connection:halt checksum_mismatch",
    "tailrace:connection:established",
    "tailrace:assembler:halt statement_logged",
  ]);
  expect(halts).toEqual(["checksum_mismatch", "statement_logged"]);
});

test("no value, SQL text, password or token reaches logs, metrics, halts or errors", async () => {
  await mysql.sql(
    "CREATE USER feed IDENTIFIED BY 'canary-password'; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO feed",
  );
  await mysql.sql("CREATE TABLE shop.documents (id VARCHAR(20) PRIMARY KEY, body JSON, more INT)");
  const link = await startFaultLink(mysql);
  onTestFinished(() => link.close());
  const url = link.url.replace("root", "feed:canary-password");
  const gateway = await launch(url, { "log-level": "debug", "admin-token": "canary-token" }, SABOTAGED);
  const inSession = (setting, statement) =>
    mysql.sql(`SET ${setting}; ${statement}; SET ${setting.split("=")[0]} = DEFAULT`);
  const faults = {
    statement_logged: () => writeAsStatement(mysql, "canary-statement"),
    binlog_row_image_not_full: () => inSession("binlog_row_image = MINIMAL", "UPDATE shop.documents SET more = 1"),
    binlog_row_value_options_not_empty: () =>
      inSession(
        "binlog_row_value_options = PARTIAL_JSON",
        "UPDATE shop.documents SET body = JSON_SET(body, '$.a', 'canary-edit')",
      ),
    checksum_mismatch: () => (link.flipAt("fragile"), write(mysql, 1, "canary-fragile")),
    receiver_down: () => (sabotage(gateway, "assembly-throws"), write(mysql, 1, "canary-row")),
    auth_failed: () => mysql.sql("ALTER USER feed IDENTIFIED BY 'canary-other'").then(() => link.cut()),
  };
  await gateway.streaming();
  await mysql.sql(
    `INSERT INTO shop.documents VALUES ('canary-key', JSON_OBJECT('a', REPEAT('canary', 50), 'b', REPEAT('canary', 50)), 0)`,
  );

  let said = "";
  for (const [reason, cause] of Object.entries(faults)) {
    await gateway.streaming();
    await cause();
    await expectHalt(gateway, reason);
    const paths = [
      "/halt",
      "/health",
      "/metrics",
      "/v1/status",
      "/v1/changes?from=now",
      "/v1/changes?from=x&token=canary-token",
      "/v1/changes?where={canary",
    ];
    for (const path of paths) said += (await gateway.request("GET", path)).text;
    said += (await gateway.request("GET", "/halt", { token: "canary-wrong" })).text;
    said += readFileSync(join(gateway.dataDir, "halt.json"), "utf8");
    await gateway.resume({ acceptGap: true });
  }
  await gateway.stop();
  expect(gateway.output).toContain("auth_failed");
  expect(said).toContain("tailrace_halts_total");
  expect((said + gateway.output).match(/.{0,80}(canary|INSERT INTO|UPDATE shop).{0,80}/g)).toBeNull();
});
