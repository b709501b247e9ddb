import { createServer } from "mysql2";
import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { expectFeed, expectHalt, launch, linked, ownShop, write } from "../support/rig.ts";

test("each setting is checked at every connect, and nothing is lost once it is put right", async () => {
  const mysql = await ownShop();
  const { gateway, link } = await linked(mysql);
  const ids = [];
  for (const [variable, wrong, right, reason] of [
    ["binlog_format", "MIXED", "ROW", "binlog_format_not_row"],
    ["binlog_row_image", "NOBLOB", "FULL", "binlog_row_image_not_full"],
    ["binlog_row_metadata", "MINIMAL", "FULL", "binlog_row_metadata_not_full"],
    ["binlog_row_value_options", "PARTIAL_JSON", "", "binlog_row_value_options_not_empty"],
    ["gtid_mode", "ON_PERMISSIVE", "ON", "gtid_mode_not_on"],
  ]) {
    await mysql.sql(`SET GLOBAL ${variable} = '${wrong}'`);
    link.cut();
    const { details } = await expectHalt(gateway, reason, ids);
    expect(details.unmet).toEqual([expect.stringContaining(`SET PERSIST ${variable} = `)]);
    await mysql.sql(`SET GLOBAL ${variable} = '${right}'`);
    ids.push(...(await write(mysql)));
    await gateway.resume();
    await expectFeed(gateway, mysql, ids);
  }
});

test("a server with no binary log is refused, and a restart after the fix just works", async () => {
  const mysql = await ownShop(["--skip-log-bin", "--binlog-row-metadata=MINIMAL"]);
  const gateway = await launch(mysql.url);
  const halt = await expectHalt(gateway, "binlog_disabled", []);
  expect(halt).toMatchObject({ checkpoint: null, details: { unmet: { length: 2 } } });

  await gateway.stop();
  // It is no replica, so it has no updates to log.
  await mysql.restart("SIGKILL", ["--log-replica-updates=OFF"]);
  await gateway.start();
  await gateway.streaming();
  await expectFeed(gateway, mysql, await write(mysql));
});

test.each([
  ["--binlog-ignore-db=private", { exclude: "private.*" }],
  ["--binlog-do-db=shop", { capture: "shop.*" }],
])("%s is refused until the capture leaves out what it hides", async (filter, narrowed) => {
  const mysql = await ownShop([filter]);
  const gateway = await launch(mysql.url);
  const { details } = await expectHalt(gateway, "binlog_filtered");
  expect(details.unmet[0]).toContain(Object.values(narrowed)[0]);
  await gateway.stop();
  await gateway.start(narrowed);
  await gateway.streaming();
  await expectFeed(gateway, mysql, await write(mysql));
});

test("MariaDB and old releases of MySQL are refused by name, and not retried", async () => {
  const versions = ["11.4.2-MariaDB-log", "5.7.44-log", "8.0.21"];
  let connections = 0;
  const server: any = createServer((connection: any) => {
    const version = versions[connections++];
    const column = (name) => ({
      catalog: "def",
      schema: "",
      table: "",
      orgTable: "",
      name,
      orgName: name,
      characterSet: 33,
      columnLength: 99,
      columnType: 253,
      flags: 0,
      decimals: 0,
    });
    connection.on("error", () => {});
    connection.serverHandshake({
      protocolVersion: 10,
      serverVersion: version,
      connectionId: 1,
      statusFlags: 2,
      characterSet: 8,
      capabilityFlags: 0xff_f7_df,
      authCallback: (_login, done) => {
        done(null);
        connection.sequenceId = 0;
      },
    });
    const answer = (sql) => {
      if (sql === "SELECT @@character_set_client") connection.writeTextResult([{ name: "utf8mb4" }], [column("name")]);
      else if (!sql.startsWith("SHOW")) connection.writeOk();
      else
        connection.writeTextResult(
          [{ Variable_name: "version", Value: version }],
          ["Variable_name", "Value"].map(column),
        );
      connection.sequenceId = 0;
    };
    // mysql2's server takes a SET for a prepared statement.
    connection.on("query", answer).on("stmt_prepare", answer);
  });
  const port = await freePort();
  await new Promise((resolve) => server.listen(port, "127.0.0.1", resolve));
  onTestFinished(() => server.close());

  const gateway = await launch(`mysql://root@127.0.0.1:${port}`);
  for (const [tried, version] of versions.entries()) {
    if (tried > 0) await gateway.resume();
    expect((await expectHalt(gateway, "unsupported_server")).message).toContain(version);
    expect(connections).toBe(tried + 1);
  }
});
