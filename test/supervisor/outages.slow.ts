import { once } from "node:events";
import { cpSync, mkdtempSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createConnection } from "mysql2/promise";
import { describe, expect, onTestFinished, test } from "vitest";
import { until } from "../support/gateway.ts";
import { cyclesOf, expectFeed, follow, launch, linked, sharedShop, write } from "../support/rig.ts";

const mysql = sharedShop();

function scratch() {
  const directory = mkdtempSync(join(tmpdir(), "tailrace-outage-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true, maxRetries: 3 }));
  return directory;
}

const hasProblem = (gateway, text) => gateway.reaches(({ problem }) => problem?.includes(text));

async function killSessionsOf(user, condition = "TRUE") {
  const sql = `SELECT id FROM information_schema.PROCESSLIST WHERE user = ? AND ${condition}`;
  for (const { id } of await mysql.sql(sql, [user])) await mysql.sql(`KILL ${id}`).catch(() => {});
}

async function account(user, password) {
  await mysql.sql(`CREATE USER ${user} IDENTIFIED BY '${password}'`);
  await mysql.sql(`GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO ${user}`);
}

describe("with the default budgets, no operator is needed", () => {
  test("for eight cut connections, or forty refused ones in a row", async () => {
    const { gateway, link } = await linked(mysql, { "reconnect-backoff-ms": 1 });
    const ids = [];
    for (let cuts = 0; cuts < 8; cuts++) {
      link.cut();
      await until(async () => (await cyclesOf(gateway)) > cuts);
      ids.push(...(await write(mysql)));
      await expectFeed(gateway, mysql, ids);
    }
    link.refusing = true;
    link.cut();
    await gateway.reaches(({ budgets }) => budgets.commandRetries.used > 40);
    link.heal();
    await expectFeed(gateway, mysql, ids);
  });

  test("for a password file that lags the password", async () => {
    const path = join(scratch(), "password");
    writeFileSync(path, "old");
    await account("rotated", "old");
    const flags = { "mysql-password-file": path, "reconnect-backoff-ms": undefined };
    const gateway = await launch(mysql.url.replace("root", "rotated"), flags);
    await gateway.streaming();
    await mysql.sql("ALTER USER rotated IDENTIFIED BY 'new'");
    await killSessionsOf("rotated");
    await hasProblem(gateway, "password file");
    writeFileSync(path, "new");
    await expectFeed(gateway, mysql, await write(mysql));
  });

  test("for max_connections that is full at a rotation", async () => {
    await account("crowded", "secret");
    const url = mysql.url.replace("root", "crowded:secret");
    const gateway = await launch(url);
    await gateway.streaming();
    const crowd = await Promise.all([1, 2, 3].map(() => createConnection(mysql.url)));
    await mysql.sql("SET GLOBAL max_connections = 2");
    await killSessionsOf("crowded", "command NOT LIKE 'Binlog%'");
    await mysql.sql("FLUSH BINARY LOGS");
    const ids = await write(mysql);
    await hasProblem(gateway, "max_connections");
    await mysql.sql("SET GLOBAL max_connections = DEFAULT");
    for (const connection of crowd) connection.destroy();
    await expectFeed(gateway, mysql, ids);
  });

  test("for more idle sockets than there are descriptors", async () => {
    const options = { wrapper: ["prlimit", "--nofile=256:256"] };
    const { gateway, link } = await linked(mysql, { "retention-size": "200KB" }, options);
    const subscribers = [follow("ws", gateway), follow("sse", gateway)];
    for (const subscriber of subscribers) await subscriber.opened();
    const sockets = Array.from({ length: 300 }, () => connect(gateway.port, "127.0.0.1").on("error", () => {}));
    onTestFinished(() => sockets.forEach((socket) => socket.destroy()));
    await Promise.all(sockets.map((socket) => once(socket, "connect")));

    link.cut();
    // Enough to need new segments.
    await write(mysql, 6, "x".repeat(10_000));
    await until(() => subscribers.every(({ transactions }) => transactions.length === 6));
    expect((await gateway.request("GET", "/health")).status).toBe(200);
    expect(gateway.output).not.toContain("descriptors");
  });

  test("for a copy of the data directory that is started beside the original", async () => {
    const { gateway, link } = await linked(mysql);
    const dataDir = scratch();
    cpSync(gateway.dataDir, dataDir, { recursive: true });
    const copy = await launch(mysql.url, {}, { dataDir });
    await copy.streaming();
    const ids = await write(mysql, 2);
    for (const one of [copy, gateway]) await expectFeed(one, mysql, ids);
    expect(link.dumps).toBe(1);

    const identity = () => readFileSync(join(dataDir, "tailrace.json"), "utf8");
    const before = identity();
    await copy.stop();
    await copy.start();
    expect(identity()).toBe(before);
  });

  test("for installed files that are replaced during a reconnect", async () => {
    const root = scratch();
    for (const name of ["dist", "package.json"]) cpSync(name, join(root, name), { recursive: true });
    symlinkSync(join(createRequire(import.meta.url).resolve("commander"), "../.."), join(root, "node_modules"));
    // Drops the two words that name node and the command, and runs the copy in their place.
    const wrapper = ["sh", "-c", `node=$1; shift 2; exec "$node" ${join(root, "dist/src/cli/main.js")} "$@"`, "sh"];
    const { gateway, link } = await linked(mysql, {}, { wrapper });
    const [thread, manifest] = [join(root, "dist/src/capture"), join(root, "package.json")];

    renameSync(thread, `${thread}.away`);
    link.cut();
    await hasProblem(gateway, "cannot start");
    renameSync(`${thread}.away`, thread);
    const ids = await write(mysql);
    await expectFeed(gateway, mysql, ids);

    writeFileSync(manifest, JSON.stringify({ ...JSON.parse(readFileSync(manifest, "utf8")), version: "99.0.0" }));
    link.cut();
    await hasProblem(gateway, "restart");
    await gateway.stop();
    await gateway.start();
    await expectFeed(gateway, mysql, [...ids, ...(await write(mysql))]);
  });
});
