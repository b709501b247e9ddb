import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { owned, published, useServers } from "../../cluster/rig.ts";
import { serve } from "../../consumers/endpoint.ts";
import { start } from "../../support/command.ts";
import { changesOf, until } from "../../support/gateway.ts";
import { findProgram } from "../../support/programs.ts";
import { follow } from "../../support/rig.ts";
import { TRANSPORTS } from "../../support/subscriber.ts";
import { CANARY, filesWithCanary, restart } from "./canary.ts";

const newFeed = useServers();

/** What is said on every subject from now on. */
function overhear({ client }) {
  const heard: Buffer[] = [];
  const subscription = client.connection.subscribe(">", { callback: (_, { data }) => heard.push(Buffer.from(data)) });
  owned({ destroy: async () => subscription.unsubscribe() });
  return () => Buffer.concat(heard).toString();
}

/** All that each transport gives from the start of the log, up to the row with this id. */
async function servedUpTo(gateway, id: number) {
  const subscribers = TRANSPORTS.map((transport) => follow(transport, gateway, { from: "earliest" }));
  await until(() => subscribers.every(({ changes }) => changes.some(({ key }) => key?.id === id)));
  return subscribers.map(({ changes }) => changes);
}

test("a canary is in no message, file or subject after an online schema change, XA and a compressed transaction", async () => {
  const feed = await newFeed();
  const { mysql, stream } = feed;
  const heard = overhear(feed);
  await mysql.sql(`
    CREATE TABLE users (id INT PRIMARY KEY, password_hash LONGTEXT, name TEXT);
    INSERT INTO users VALUES (1, '${CANARY}', 'ann'), (2, '${CANARY}', 'bo'); SET binlog_rows_query_log_events = ON`);
  const publisher = await feed.startPublisher({ "exclude-columns": `${stream}.users.password_hash` });
  const edge = await feed.launchEdge();

  const target = `S=${join(mysql.server.directory, "socket")},u=root,D=${stream},t=users`;
  const options = [
    "--alter=ADD age INT",
    "--execute",
    "--no-version-check",
    "--recursion-method=none",
    "--no-check-alter",
  ];
  const migration = await start(findProgram("pt-online-schema-change"), [...options, target]).ended;
  expect(migration.code, migration.stderr).toBe(0);

  // The first is large enough to go to its file before it is prepared.
  await mysql.sql(`
    XA START 'large'; INSERT INTO users VALUES (3, REPEAT('${CANARY}', 500000), 'cy', 1); XA END 'large'; XA PREPARE 'large'`);
  const other = await mysql.connect({ database: stream });
  await other.query(`
    SET binlog_transaction_compression = ON, binlog_rows_query_log_events = ON;
    UPDATE users SET password_hash = '${CANARY}2', age = 2 WHERE id = 1;
    XA START 'compressed'; INSERT INTO users VALUES (4, '${CANARY}', 'di', 1); XA END 'compressed'; XA PREPARE 'compressed'`);
  await publisher.caughtUp(mysql);
  expect(readdirSync(join(publisher.dataDir, "xa"))).toHaveLength(2);
  expect(filesWithCanary(publisher.dataDir)).toEqual([]);
  await mysql.sql("XA COMMIT 'large'");
  await other.query("XA COMMIT 'compressed'");
  other.destroy();

  const snapshot = changesOf((await publisher.drain({ from: "snapshot", tables: `${stream}.users` })).messages);
  expect(snapshot.slice(0, 4).map(({ after }) => after.name)).toEqual(["ann", "bo", "cy", "di"]);
  const served = [...(await servedUpTo(publisher, 4)), ...(await servedUpTo(edge, 4))];
  for (const changes of served) {
    const rows = changes.filter(({ after }) => after).map(({ table, after }) => `${table} ${after.name}`);
    expect(rows).toEqual(["_users_new ann", "_users_new bo", "users ann", "users cy", "users di"]);
  }
  await until(() => heard().includes('"di"'));
  expect(JSON.stringify([served, snapshot]) + heard() + publisher.output + edge.output).not.toContain(CANARY);
  expect([publisher.dataDir, edge.dataDir].flatMap(filesWithCanary)).toEqual([]);
});

test("a new exclusion holds for older changes on every transport, on old and new edges, and in a new stream", async () => {
  const feed = await newFeed();
  const { mysql, stream } = feed;
  const publisher = await feed.startPublisher();
  const oldEdge = await feed.launchEdge();
  await mysql.sql(
    `INSERT INTO t VALUES (1, '${CANARY}'); INSERT INTO t VALUES (2, REPEAT('${CANARY}', 200000)), (3, '${CANARY}')`,
  );
  expect(JSON.stringify(await servedUpTo(oldEdge, 3))).toContain(CANARY);

  await restart(publisher, { "exclude-columns": `${stream}.t.body` });
  await mysql.sql(`INSERT INTO t VALUES (4, '${CANARY}')`);
  await publisher.caughtUp(mysql);
  await published(publisher);
  await oldEdge.caughtUp(mysql);
  const expectConcealed = async (gateway) => {
    for (const changes of await servedUpTo(gateway, 4)) {
      expect(changes.map(({ after }) => after)).toEqual([{ id: 1 }, { id: 2 }, { id: 3 }, { id: 4 }]);
    }
    expect((await gateway.get("/v1/tables")).tables.find(({ schema }) => schema === stream).columns).toHaveLength(1);
  };
  for (const gateway of [publisher, oldEdge, await feed.launchEdge()]) await expectConcealed(gateway);

  const heard = overhear(feed);
  await restart(publisher, { "nats-stream": `${stream}_new` });
  await until(() => heard().includes('"after":{"id":4}'));
  expect(heard()).toContain('"after":{"id":2}');
  expect(heard()).not.toContain(CANARY);
});

test("a waiting webhook page and a dead letter lose a column that is excluded later, though the log has lost their table's rename", async () => {
  const { mysql, stream, startPublisher } = await newFeed();
  const gateway = await startPublisher({
    "publish-url": undefined,
    "nats-stream": undefined,
    "nats-max-bytes": undefined,
  });
  const posts: string[] = [];
  const url = await serve(async (request, response) => {
    posts.push(Buffer.concat(await request.toArray()).toString());
    response.writeHead(500).end();
  });
  await gateway.request("PUT", "/v1/consumers/hook", {
    body: { webhook: { url, secret: `whsec_${Buffer.alloc(32).toString("base64")}` } },
  });
  await gateway.request("PUT", "/v1/consumers/puller", { body: { maxAttempts: 1 } });
  await mysql.sql(`INSERT INTO t VALUES (1, '${CANARY}')`);
  await until(() => posts.some((post) => post.includes(CANARY)));
  const letters = async () => (await gateway.get("/v1/consumers/puller/dead-letters")).deadLetters;
  await until(async () => {
    const { lease } = (await gateway.page({ consumer: "puller" })).body;
    if (lease) await gateway.request("POST", "/v1/consumers/puller/nack", { body: { lease } });
    return (await letters()).length > 0;
  });

  await mysql.sql("RENAME TABLE t TO renamed");
  await gateway.caughtUp(mysql);
  await gateway.stop();
  // Each change of capture begins a segment, so the one with the rename can go as it would by retention.
  await gateway.start({ exclude: "other.*" });
  await gateway.caughtUp(mysql);
  await gateway.stop();
  const log = join(gateway.dataDir, "log");
  rmSync(join(log, readdirSync(log)[0]));
  expect(filesWithCanary(gateway.dataDir).some((path) => path.includes("puller"))).toBe(true);
  posts.length = 0;
  await gateway.start({ "exclude-columns": `${stream}.renamed.body` });
  const afters = (messages) => changesOf(messages).map(({ after }) => after);
  expect(afters(JSON.parse(await until(() => posts[0])).messages)).toEqual([{ id: 1 }]);
  const consumers = join(gateway.dataDir, "consumers");
  await expect.poll(() => filesWithCanary(consumers)).toEqual([]);
  expect(afters((await letters())[0].messages)).toEqual([{ id: 1 }]);
});

test("a canary in a table that a foreign key cascades into is in no message or file", async () => {
  const { mysql, stream, startPublisher } = await newFeed();
  await mysql.sql(`
    CREATE TABLE cards (id INT PRIMARY KEY, t INT, number TEXT, FOREIGN KEY (t) REFERENCES t (id) ON DELETE CASCADE);
    INSERT INTO t VALUES (1, 'a'), (2, 'b'); INSERT INTO cards VALUES (1, 1, '${CANARY}'), (2, 2, '${CANARY}')`);
  const gateway = await startPublisher({ capture: `${stream}.*`, "exclude-columns": `${stream}.cards.number` });
  await gateway.reaches(({ cascades }) => cascades?.ready !== false);
  await mysql.sql(`INSERT INTO cards VALUES (3, 2, '${CANARY}'); DELETE FROM t WHERE id = 1`);
  await gateway.caughtUp(mysql);
  const changes = changesOf((await gateway.drain({ tables: `${stream}.cards` })).messages);
  expect(changes).toHaveLength(2);
  expect(JSON.stringify(changes)).not.toContain(CANARY);
  await gateway.stop();
  expect(filesWithCanary(gateway.dataDir)).toEqual([]);
});

test("a cascade notice does not name an excluded column, whether it was excluded before or after", async () => {
  const { mysql, stream, startPublisher } = await newFeed();
  await mysql.sql(`
    CREATE TABLE cards (id INT PRIMARY KEY, ${CANARY} INT, FOREIGN KEY (${CANARY}) REFERENCES t (id) ON DELETE CASCADE);
    INSERT INTO t VALUES (1, 'a'), (2, 'b'); INSERT INTO cards VALUES (1, 1), (2, 2)`);
  const gateway = await startPublisher({ capture: `${stream}.*`, "cascade-store-size": 0 });
  await mysql.sql("DELETE FROM t WHERE id = 1");
  await gateway.caughtUp(mysql);
  await restart(gateway, { "exclude-columns": `${stream}.cards.${CANARY}` });
  await mysql.sql("DELETE FROM t WHERE id = 2");
  await gateway.caughtUp(mysql);
  const changes = changesOf((await gateway.drain({ tables: `${stream}.cards` })).messages);
  expect(changes).toHaveLength(2);
  expect(JSON.stringify(changes)).not.toContain(CANARY);
});
