import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { hasPassed } from "../../../src/client/barrier.ts";
import { JWT_SECRET, mint } from "../../client/jwt.ts";
import { startHook } from "../../consumers/hook.ts";
import { consumerOn } from "../../consumers/shop.ts";
import { tailrace } from "../../support/command.ts";
import { changesOf, startGateway, until } from "../../support/gateway.ts";
import { startMysql } from "../../support/mysql.ts";
import { follow } from "../../support/rig.ts";
import { TRANSPORTS } from "../../support/subscriber.ts";
import { Copy, WAYS, assertEqualsSelect, barrier, keep, pageFor, pageInto, reloadOf } from "./copy.ts";

const TOKEN = "an-admin-token-of-good-length";
let mysql, gateway;

beforeAll(async () => {
  mysql = await startMysql();
  gateway = await startGateway(mysql, { "admin-token": TOKEN, "jwt-secret": JWT_SECRET });
});
afterAll(() => Promise.all([gateway?.destroy(), mysql?.destroy()]));

const numbers = (count: number) =>
  `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count}) SELECT /*+ SET_VAR(cte_max_recursion_depth = 1000000) */ i, i % 2, 'x' FROM n`;

/** A schema with the tables `a` and `b`, and a copy of it. */
async function newShop(rows = 3) {
  const schema = await mysql.newDatabase();
  await mysql.sql(`CREATE TABLE a (id INT PRIMARY KEY, tenant INT NOT NULL, note VARCHAR(20)); CREATE TABLE b LIKE a;
    INSERT INTO a ${numbers(rows)}; INSERT INTO b ${numbers(3)}`);
  const [copy, tables] = [new Copy(), `${schema}.*`];
  /** Brings the copy up to date, compares it with SELECT, and gives what it was told. */
  const sync = async (parameters = {}, selection = {}) => {
    await pageInto(copy, gateway, { tables, ...parameters });
    await assertEqualsSelect(copy, mysql, schema, selection);
    return copy.news();
  };
  return { schema, tables, copy, sync };
}

test.each(TRANSPORTS)(
  "a copy over %s begins with every table, and is told when it is stale and current",
  async (transport) => {
    const { schema, tables, copy } = await newShop();
    const subscriber = follow(transport, gateway, { sync: true, tables, token: TOKEN });
    const current = async () => {
      const last = await subscriber.receives(
        ({ upToDate }) =>
          upToDate && subscriber.changes.at(-1)?.op === "reloaded" && subscriber.messages.at(-1).upToDate,
      );
      expect(last.type).toBe("checkpoint");
      for (const message of subscriber.messages.splice(0)) copy.apply(message);
      await assertEqualsSelect(copy, mysql, schema);
      return copy.news();
    };
    expect(await current()).toEqual(reloadOf("a", "b"));
    await mysql.sql("ALTER TABLE a ADD COLUMN extra INT DEFAULT 7");
    expect(await current()).toEqual(reloadOf("a"));
  },
);

test("a reload has the key and the columns of /v1/tables, or those that the filter keeps", async () => {
  const { schema, tables } = await newShop();
  await barrier(gateway);
  const described = await until(async () =>
    (await gateway.get("/v1/tables")).tables.find((one) => one.schema === schema),
  );
  const first = async (parameters) =>
    changesOf((await gateway.page({ sync: true, tables, ...parameters })).body.messages)[0];
  expect(await first({})).toEqual({ op: "reload", ...described });
  expect((await first({ columns: "note" })).columns.map(({ name }) => name)).toEqual(["id", "note"]);
});

test("only the tables concerned are read again, and once", async () => {
  const { schema, sync } = await newShop();
  await sync();
  const steps = {
    "CREATE INDEX by_note ON a (note); UPDATE a SET note = 'y'": [],
    "ALTER TABLE a ADD c INT; UPDATE a SET c = 1; ALTER TABLE a ADD d INT; ALTER TABLE a DROP c": reloadOf("a"),
    "TRUNCATE b": reloadOf("b"),
    "CREATE TABLE c LIKE a; INSERT INTO c SELECT * FROM a": reloadOf("c"),
    "DELETE FROM c WHERE id = 1; RENAME TABLE a TO old, c TO a; DROP TABLE old": [
      ...reloadOf("a"),
      "drop old",
      "drop c",
    ],
    "RENAME TABLE b TO d": [...reloadOf("d"), "drop b"],
    "ALTER TABLE a DROP PRIMARY KEY; INSERT INTO a (id, tenant) VALUES (2, 2)": ["drop a"],
    "DELETE FROM a WHERE id = 2; ALTER TABLE a ADD PRIMARY KEY (id, tenant)": reloadOf("a"),
    [`DROP DATABASE ${schema}`]: [`drop ${schema}.*`],
  };
  for (const [sql, expected] of Object.entries(steps)) {
    await mysql.sql(sql);
    await barrier(gateway);
    expect(await sync(), sql).toEqual(expected);
  }
});

test("another filter or token reloads just the tables whose rows differ", async () => {
  const { schema, sync } = await newShop();
  const [a, b] = [`${schema}.a`, `${schema}.b`];
  const only = (name) => ({ tables: (table) => table === name });
  await sync({ tables: a }, only("a"));
  expect(await sync()).toEqual(reloadOf("b"));
  expect(await sync({ tables: `${b},${a}` })).toEqual([]);
  expect(await sync({ where: { [`${a}.id`]: { $lt: 9 } } })).toEqual(reloadOf("a"));
  expect(await sync({ where: { tenant: 1 } }, { rows: ({ tenant }) => tenant === 1 })).toEqual(reloadOf("a", "b"));
  expect(await sync({ columns: "note" }, { columns: ["id", "note"] })).toEqual(reloadOf("a", "b"));

  const scoped = async (claims) => ({ tables: undefined, token: await mint({ snapshot: true, ...claims }) });
  // The copy may hold tables that this token must not name.
  expect(await sync(await scoped({ tables: [a, b] }))).toEqual(["reload *", ...reloadOf("a", "b"), "reloaded *"]);
  expect(await sync(await scoped({ tables: [b, a] }))).toEqual([]);
  expect(await sync(await scoped({ tables: [b] }), only("b"))).toEqual(["drop a"]);
  const narrowed = await scoped({ tables: [b], where: { tenant: 0 } });
  expect(await sync(narrowed, { ...only("b"), rows: ({ tenant }) => tenant === 0 })).toEqual(reloadOf("b"));
});

test.each(WAYS)("every checkpoint within a reload resumes, for a copy that %s, through DDL", async (way) => {
  const { schema, tables } = await newShop(2500);
  const copy = await pageInto(new Copy(way), gateway, { tables });
  await mysql.sql("ALTER TABLE a ADD c INT; DELETE FROM a WHERE id % 7 = 0");
  const meanwhile = [
    "UPDATE a SET id = -id WHERE id > 2400",
    "ALTER TABLE a MODIFY id BIGINT",
    "DELETE FROM a WHERE id < 50",
  ];
  await until(async () => {
    const { body } = await pageFor(copy, gateway, { tables, limit: 1 });
    copy.applyPage(body);
    if (body.messages[0]?.type === "snapshot" && meanwhile.length > 0) await mysql.sql(meanwhile.shift());
    return meanwhile.length === 0;
  });
  await assertEqualsSelect(await pageInto(copy, gateway, { tables, limit: 1 }), mysql, schema);
  expect(copy.events).not.toContain("drop a");
});

test("a reader that never reaches the tip gets its reload, and no row of the shape before it", async () => {
  const { tables, copy, sync } = await newShop();
  await sync();
  await mysql.sql("TRUNCATE a; INSERT INTO a VALUES (1, 1, 'old'); UPDATE b SET tenant = 5; UPDATE b SET tenant = 6");
  await until(async () => {
    await mysql.sql("UPDATE b SET tenant = tenant + 1; UPDATE b SET tenant = tenant + 1");
    await barrier(gateway);
    const { body } = await pageFor(copy, gateway, { tables, limit: 1 });
    expect(body.upToDate).toBe(false);
    copy.applyPage(body);
    return copy.events.includes("reloaded a");
  });
  await mysql.sql("INSERT INTO a VALUES (2, 1, 'old'); ALTER TABLE a RENAME COLUMN note TO remark");
  await sync();
});

test("a table that goes stale faster than it is read is named, and the copy is never called current", async () => {
  const { schema, tables, copy, sync } = await newShop(1000);
  await sync();
  await until(async () => {
    await mysql.sql("RENAME TABLE a TO away, away TO a");
    await barrier(gateway);
    const { body } = await pageFor(copy, gateway, { tables, limit: 1 });
    expect(body.upToDate).toBe(false);
    copy.applyPage(body);
    return copy.warnings.size > 0;
  });
  expect([...copy.warnings]).toContainEqual(expect.stringContaining(`${schema}.a goes stale faster`));
  await sync();
});

test("a table that is current between its migrations gets no warning", async () => {
  const { tables, copy } = await newShop();
  const keeper = keep(copy, "ws", gateway, { tables, token: TOKEN });
  onTestFinished(keeper.close);
  for (const sql of ["DO 0", "TRUNCATE a", "TRUNCATE a", "TRUNCATE a", "TRUNCATE a"]) {
    await mysql.sql(sql);
    await keeper.pass();
  }
  expect([...copy.warnings]).toEqual([]);
});

test("a table without a key is left out under a wildcard, and refused by name", async () => {
  const { schema, copy, sync } = await newShop();
  await mysql.sql("CREATE TABLE loose (n INT); INSERT INTO loose VALUES (1)");
  expect(await sync()).toEqual(reloadOf("a", "b"));
  expect([...copy.warnings]).toEqual([expect.stringContaining(`${schema}.loose`)]);
  await mysql.sql("BEGIN; INSERT INTO loose VALUES (2); DELETE FROM a WHERE id = 1; COMMIT");
  expect(await sync()).toEqual([]);
  expect((await gateway.page({ sync: true, tables: `${schema}.loose` })).body.message).toContain("primary key");
});

test("what a copy cannot go with is refused", async () => {
  const { tables, copy, sync } = await newShop();
  await sync({ where: { tenant: 1 } }, { rows: ({ tenant }) => tenant === 1 });
  const codeOf = async (parameters) => (await pageFor(copy, gateway, { tables, ...parameters })).body.code;
  for (const wrong of [{ ops: "insert" }, { changed: "note" }, { sync: "perhaps" }, { sync: false }]) {
    expect(await codeOf(wrong), JSON.stringify(wrong)).toBe("invalid_request");
  }
  expect(await codeOf({ from: copy.checkpoint!.slice(0, -9) })).toBe("checkpoint_invalid");
  expect(await codeOf({ token: await mint({ tables: [tables] }) })).toBe("forbidden");
  for (const wrong of [{ maxAttempts: 3 }, { ops: ["insert"] }]) {
    expect((await consumerOn(gateway, "refused").put({ sync: true, tables, ...wrong })).status).toBe(400);
  }
  await mysql.sql("ALTER TABLE a DROP tenant");
  expect(await until(() => codeOf({ where: { tenant: 1 }, waitMs: 5000 }))).toBe("invalid_request");
  // Only a status other than 200 stops an EventSource.
  await until(async () => {
    const parameters = { sync: true, tables, where: { tenant: 1 }, from: copy.checkpoint, token: TOKEN };
    const subscriber = follow("sse", gateway, parameters);
    const status = await subscriber.ends();
    for (const message of subscriber.messages) copy.apply(message);
    return status === 400;
  });
});

test("a copy passes a barrier at once, even where its filter left the write out", async () => {
  const { tables } = await newShop();
  const keeper = keep(new Copy(), "ws", gateway, { tables, where: { tenant: 1 }, token: TOKEN });
  onTestFinished(keeper.close);
  const { checkpoint } = await keeper.pass();
  await mysql.sql("INSERT INTO a VALUES (100, 0, 'hidden')");
  const token = await mint({ tables: [tables] });
  const written = (await gateway.request("POST", "/v1/barrier", { token })).body.checkpoint;
  expect(hasPassed(checkpoint!, written)).toBe(false);
  const { body } = await pageFor(keeper.copy, gateway, {
    tables,
    where: { tenant: 1 },
    until: written,
    waitMs: 300_000,
  });
  expect([body.messages, hasPassed(body.checkpoint, written)]).toEqual([[], true]);
});

test("a named consumer keeps a copy by pulls, through DDL and a new filter", async () => {
  const { schema, tables, copy } = await newShop();
  const consumer = consumerOn(gateway, "puller");
  const pullAll = async (selection = {}) => {
    await barrier(gateway);
    await until(async () => {
      const page = await consumer.page();
      copy.applyPage(page);
      if (page.lease) await consumer.ack(page);
      return page.upToDate;
    });
    await assertEqualsSelect(copy, mysql, schema, selection);
    return copy.news();
  };
  expect((await consumer.put({ sync: true, tables })).body).toMatchObject({ sync: true });
  expect(await pullAll()).toEqual(reloadOf("a", "b"));
  await mysql.sql("ALTER TABLE b ADD c INT");
  expect(await pullAll()).toEqual(reloadOf("b"));
  await consumer.put({ sync: true, tables: `${schema}.a` });
  expect(await pullAll({ tables: (table) => table === "a" })).toEqual(["drop b"]);
  await mysql.sql("DELETE FROM b");
  await barrier(gateway);
  await until(async () => (await consumer.get()).lagBytes === 0, "the idle consumer to skip what it does not want");
  expect(await pullAll({ tables: (table) => table === "a" })).toEqual([]);
  await consumer.remove();
});

test("`tail --sync` prints what a copy needs", async () => {
  const { schema, tables, copy } = await newShop();
  const flags = ["--url", gateway.url, "--token", TOKEN, "--tables", tables, "--until-up-to-date"];
  const { stdout } = await tailrace(["tail", "--sync", ...flags]);
  for (const line of stdout.trim().split("\n")) copy.apply(JSON.parse(line));
  await assertEqualsSelect(copy, mysql, schema);
  expect(copy.news()).toEqual(reloadOf("a", "b"));
});

test("a webhook keeps a copy through DDL", async () => {
  const { schema, tables, copy } = await newShop();
  const consumer = consumerOn(gateway, "hook");
  const answer = (response, page) => {
    copy.applyPage(page);
    response.end();
  };
  await startHook((settings) => consumer.put(settings).then(() => consumer), answer, { sync: true, tables });
  await until(() => copy.events.includes("reloaded b"));
  await mysql.sql("RENAME TABLE a TO c");
  await until(() => copy.events.includes("drop a"));
  await assertEqualsSelect(copy, mysql, schema);
});
