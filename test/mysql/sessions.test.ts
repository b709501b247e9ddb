import { once } from "node:events";
import { connect, createServer } from "node:net";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { readCommitting } from "../../src/mysql/gtid-variables.ts";
import { Session } from "../../src/mysql/session.ts";
import { follow } from "../feed/snapshot/follow.ts";
import { changesOf } from "../support/gateway.ts";
import { launch, sharedShop } from "../support/rig.ts";

const mysql = sharedShop();

/** An account that is no administrator, since `init_connect` passes those over. */
async function accountUnder(globals: Record<string, unknown>) {
  await mysql.sql(`CREATE USER IF NOT EXISTS feed;
    GRANT REPLICATION SLAVE, REPLICATION CLIENT, SELECT ON *.* TO feed`);
  for (const [name, value] of Object.entries(globals)) {
    const before = await mysql.value(`@@global.${name}`);
    await mysql.sql(`SET GLOBAL ${name} = ?`, [value]);
    onTestFinished(() => mysql.sql(`SET GLOBAL ${name} = ?`, [/^\d+$/.test(before) ? BigInt(before) : before]));
  }
  return { host: "127.0.0.1", port: mysql.port, user: "feed", tls: "off" } as const;
}

test.each([
  { autocommit: 0 },
  { init_connect: "START TRANSACTION WITH CONSISTENT SNAPSHOT", completion_type: "CHAIN" },
])("under %o a session sees each commit, and holds no view open", async (globals) => {
  const session = await Session.open(await accountUnder(globals), 20_000);
  onTestFinished(() => session.close());
  const count = async () => (await session.query("SELECT COUNT(*) AS n FROM shop.orders"))[0].n as number;
  const before = await count();
  await mysql.sql("INSERT INTO shop.orders VALUES (?, '')", [before]);
  expect(await count()).toBe(before + 1);
  const open = "SELECT trx_id FROM information_schema.INNODB_TRX WHERE trx_mysql_thread_id = ?";
  expect(await mysql.sql(open, [session.connection.threadId])).toEqual([]);
});

test("neither the stream nor a snapshot depends on the server's defaults", async () => {
  await mysql.sql(`CREATE DATABASE übung; CREATE TABLE übung.订单 (id INT PRIMARY KEY, c CHAR(3));
    INSERT INTO übung.订单 VALUES (1, 'é'), (2, '订'), (3, '')`);
  await accountUnder({
    init_connect: "SET NAMES latin1",
    sql_mode: "ANSI,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH",
    sql_select_limit: 1,
    max_join_size: 1,
    max_execution_time: 1,
    sql_buffer_result: 1,
    sql_quote_show_create: 0,
    lc_messages: "de_DE",
  });
  const gateway = await launch(`mysql://feed@127.0.0.1:${mysql.port}`);
  await gateway.streaming();
  const { changes, checkpoint } = await follow(gateway, { tables: "übung.*" });
  expect(changes.map(({ after }) => after.c)).toEqual(["é", "订", ""]);
  await mysql.sql("DELETE FROM übung.订单 WHERE id = 2");
  await gateway.caughtUp(mysql);
  const { messages } = await gateway.drain({ from: checkpoint });
  expect(changesOf(messages)).toMatchObject([{ op: "delete", table: "订单" }]);
});

test("a login asks for none of the protocol's options that the snapshot's result reader does not know", async () => {
  const sent: Buffer[] = [];
  const relay = createServer((client) => {
    const server = connect(mysql.port, "127.0.0.1");
    for (const socket of [client, server]) socket.on("error", () => {});
    client.on("data", (chunk) => sent.push(chunk)).on("close", () => server.destroy());
    client.pipe(server).pipe(client);
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void relay.close());
  const { port } = relay.address() as AddressInfo;
  (await Session.open({ ...(await accountUnder({})), port }, 20_000)).close();

  // The client's first packet begins with its capabilities, after a header of four bytes.
  const capabilities = Buffer.concat(sent).readUInt32LE(4);
  const bits = {
    COMPRESS: 5,
    PROTOCOL_41: 9,
    DEPRECATE_EOF: 24,
    OPTIONAL_RESULTSET_METADATA: 25,
    ZSTD_COMPRESSION: 26,
    QUERY_ATTRIBUTES: 27,
  };
  expect(Object.keys(bits).filter((name) => capabilities & (1 << bits[name]))).toEqual(["PROTOCOL_41"]);
});

test("transactions of several GTID series that commit at once, as on a parallel replica, are all seen", async () => {
  const [first, second] = ["11111111-1111-1111-1111-111111111111", "2222222b-2222-2222-2222-222222222222"];
  for (const gtid of [`${first}:5`, `${first}:7`, `${second}:9`]) {
    const applier = await mysql.connect();
    onTestFinished(() => applier.destroy());
    await applier.query("SET gtid_next = ?", [gtid]);
  }
  expect(String(await readCommitting(mysql.sql))).toBe(`${first}:5:7,${second}:9`);
});
