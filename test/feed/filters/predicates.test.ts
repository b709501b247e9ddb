import { beforeAll, describe, expect, test } from "vitest";
import { digestOf } from "../../../src/feed/filters/filter-digest.ts";
import { Filter } from "../../../src/feed/filters/filter.ts";
import { consumerOn } from "../../consumers/shop.ts";
import { SECRET, follow, mint, useStage } from "../../server/access/stage.ts";
import { changesOf, toQuery } from "../../support/gateway.ts";
import { TRANSPORTS } from "../../support/subscriber.ts";

const stage = useStage({ token: "reader", "admin-token": "administrator", "jwt-secret": SECRET });
const UUID = "3e11fa47-71ca-11e1-9e33-c80aa9429562";
let from;

beforeAll(async () => {
  await stage.run(`CREATE TABLE tasks (id INT PRIMARY KEY, tenant INT NOT NULL, state ENUM('open', 'done'), due DATETIME,
      urgent BOOLEAN, price DECIMAL(30, 20), uuid BINARY(16), name VARCHAR(9), doc JSON);
    CREATE TABLE users (id INT PRIMARY KEY, tenant INT, name VARCHAR(9), salary INT, starts TIME(3));
    CREATE TABLE audit (id INT PRIMARY KEY, tenant INT)`);
  from = await stage.run(`INSERT INTO tasks VALUES
      (1, 7, 'open', '2027-01-01', TRUE, 9.5, UUID_TO_BIN('${UUID}'), 'Z', '"a"'),
      (2, 7, 'done', '2027-01-31 23:59:59', FALSE, 0.12345678901234567891, NULL, 'a', '1.0'),
      (3, 8, NULL, NULL, NULL, 10, NULL, 'é', 'true');
    INSERT INTO users VALUES (11, 7, 'a', 100, '09:00'), (12, 8, 'b', 200, '-27:00'); INSERT INTO audit VALUES (21, 7)`);
});

const ask = async (parameters: object, token = "reader") =>
  (await stage.gateway.request("GET", `/v1/changes?${toQuery(parameters)}`, { token })).body;
const idsIn = ({ messages, message }) => message ?? changesOf(messages).map(({ key }) => key.id);

describe("the stream and a snapshot", () => {
  test.each<[object, number[]]>([
    [{ where: { urgent: true } }, [1]],
    [{ where: { price: 9.5 } }, [1]],
    [{ where: { price: { $gt: "9.50" } } }, [3]],
    [{ where: '{"price":0.12345678901234567891}' }, [2]],
    [{ where: { due: "2027-01-01" } }, [1]],
    [{ where: { due: { $lt: "2027-02-01T00:59:59+01:00" } } }, [1]],
    [{ where: { tenant: 7, state: { $ne: "done" }, due: { $gte: "2027-01-01", $lt: "2027-02-01" } } }, [1]],
    [{ where: { state: { $ne: "done" } } }, [1, 3]],
    [{ where: { state: { $nin: [null, "done"] } } }, [1]],
    [{ where: { due: { $gte: null } } }, []],
    [{ where: { name: { $gt: "Z" } }, tables: "shop.tasks" }, [2, 3]],
    [{ where: { starts: ["09:00", "-27:00:00"] } }, [11, 12]],
    [{ where: { doc: [1, true] } }, [2, 3]],
    [{ where: { $or: [{ urgent: 1 }, { salary: { $gt: 100 } }] }, tables: "shop.tasks,shop.users" }, [1, 12]],
    [{ where: { "shop.tasks.tenant": 8 } }, [3, 11, 12, 21]],
    [{ where: { $and: [{ "shop.tasks.tenant": 8 }, { "`shop`.`users`.name": "a" }] } }, [3, 11, 21]],
    [{ where: { $or: [{ "shop.tasks.tenant": 8 }, { "shop.users.id": 11 }] } }, [3, 11]],
    [{ tables: "!shop.audit,!shop.t*" }, [11, 12]],
    [{ tables: "shop.*, !shop.users", where: { tenant: 7 } }, [1, 2, 21]],
  ])("give for %j the rows %j", async (parameters, expected) => {
    for (const start of [from, "snapshot"]) {
      expect(idsIn(await ask({ ...parameters, from: start })).toSorted((a, b) => a - b)).toEqual(expected);
    }
  });

  test("a column of one table narrows that table only", async () => {
    for (const start of [from, "snapshot"]) {
      const { messages } = await ask({ from: start, columns: "shop.users.name", where: { id: [11, 21] } });
      expect(
        changesOf(messages)
          .map(({ after }) => after)
          .toSorted((a, b) => a.id - b.id),
      ).toEqual([
        { id: 11, name: "a" },
        { id: 21, tenant: 7 },
      ]);
    }
  });
});

test.each([
  ['{"a":{}}', "empty object for a"],
  ['{"$or":[]}', "one or more objects"],
  ['{"$or":[{"a":1},{}]}', "none of them empty"],
  ['{"$not":{"a":1}}', 'Unknown operator "$not"'],
  ['{"$gt":1}', "belongs under a column"],
  ['{"a":{"$in":1}}', "takes a list"],
  ['{"a":{"$gt":[1]}}', "takes one value"],
  ['{"a":[{"$gt":1}]}', "a value must be"],
  ['{"$or":[{"a":1}],"$or":[{"b":1}]}', "twice"],
  ['{"shop.*.a":1}', "has a wildcard"],
  [`${'{"$or":['.repeat(2000)}{"a":1}${"]}".repeat(2000)}`, "at most 8 deep"],
])("malformed where %# is refused, and says why", async (where, words) => {
  expect(await ask({ where })).toMatchObject({ code: "invalid_request", message: expect.stringContaining(words) });
});

test("two `where` parameters may bound one column from both sides", async () => {
  const query = `from=${from}&where={"id":{"$gt":1}}&where={"id":{"$lt":3}}`;
  expect(idsIn((await stage.gateway.request("GET", `/v1/changes?${query}`)).body)).toEqual([2]);
});

describe("warnings", () => {
  test.each([
    [{ tables: "shop.task" }, /shop\.task\. Did you mean shop\.tasks\?/],
    [{ tables: "shp.*" }, /Did you mean shop\.\*\?/],
    [{ tables: "shop.*,!shop.adit" }, /!shop\.adit\. Did you mean shop\.audit\?/],
    [{ columns: "nmae" }, /^columns: .* nmae\. Did you mean name\?/],
    [{ changed: "State" }, /^changed: .* Did you mean state\?/],
    [{ where: { "tasks.state": "open" } }, /Did you mean shop\.tasks\.state\?/],
    [{ where: { uuid: UUID } }, /binary\(16\).*base64: "PhH6R3HKEeGeM8gKqUKVYg=="/],
    [{ where: { uuid: UUID.replaceAll("-", "") } }, /"PhH6R3HKEeGeM8gKqUKVYg=="/],
    [{ where: { state: ["open", "Done"] } }, /"Done" matches no value of state.*Did you mean "done"\?/],
    [{ where: { due: { $gt: "01/02/2027" } } }, /takes a date/],
    [{ where: { urgent: "yes" } }, /takes a number/],
    [{ where: { id: 1.5 } }, /1\.5 matches no value of id/],
    [{ where: { tenant: null }, tables: "shop.tasks" }, /NOT NULL/],
  ])("%j gets one", async (parameters, warning) => {
    expect((await ask(parameters)).warnings).toEqual([expect.stringMatching(warning)]);
  });

  test("a filter that can match gets none", async () => {
    const where = { urgent: true, tenant: [null, "7"], state: { $ne: "done" }, price: { $lt: 1e-7 } };
    expect(await ask({ tables: "shop.*,!shop.audit", columns: "name,shop.users.salary", where })).not.toHaveProperty(
      "warnings",
    );
  });

  test("they open a stream and a run of pages, and are not repeated", async () => {
    const parameters = { token: "reader", columns: "nmae" };
    for (const transport of ["ws", "sse"] as const) {
      const subscriber = follow(transport, stage.gateway, { ...parameters, from });
      await subscriber.receives(({ upToDate }) => upToDate);
      expect(subscriber.messages.filter(({ warnings }) => warnings)).toEqual([subscriber.messages[0]]);
    }
    for (const start of ["now", "earliest", "snapshot"]) {
      expect((await ask({ columns: "nmae", from: start })).warnings).toHaveLength(1);
    }
    expect(await ask({ columns: "nmae", from })).not.toHaveProperty("warnings");
  });

  test("they name nothing outside the token's scope", async () => {
    const token = await mint({ tables: ["shop.user*"], columns: ["name", "salry"], where: { salary: "much" } });
    const { warnings } = await ask({ tables: "shop.*s,shop.*task" }, token);
    expect(warnings).toEqual([
      "tables: no known table matches shop.*task. Did you mean shop.users?",
      'where: "much" matches no value of salary.',
    ]);
    expect((await ask({}, token)).warnings[0]).toBe(
      "columns: no subscribed table has the column salry. Did you mean name?",
    );
  });
});

describe("a token", () => {
  const tables = ["shop.tasks", "shop.users"];

  test("joins its `where`, its `filter` and the request", async () => {
    const token = await mint({
      tables,
      where: { tenant: 7 },
      filter: { "shop.tasks.state": { $ne: "done" } },
      snapshot: true,
    });
    for (const start of [from, "snapshot"]) {
      expect(idsIn(await ask({ from: start }, token))).toEqual([1, 11]);
      expect(idsIn(await ask({ from: start, where: { $or: [{ tenant: 8 }, { id: { $gt: 1 } }] } }, token))).toEqual([
        11,
      ]);
    }
  });

  test.each([
    { where: {} },
    { where: { tenant: { $ne: 0 } } },
    { where: { $or: [{ tenant: 1 }] } },
    { filter: {} },
    { filter: '{"tenant":7}' },
    { filter: null },
    { filter: { tenant: {} } },
    { filter: { $and: [] } },
    { filter: { $or: [{ tenant: 7 }, {}] } },
    { filter: { $or: [{ tenant: { $nin: [] } }] } },
    { tables: ["!shop.audit"] },
    { tables: ["shop.tasks", "shop.u*"], where: { "shop.tasks.tenant": 7 } },
    { filter: { "shop.task.tenant": 7 } },
    { tables: ["shop.*"], columns: ["shop.tasks.name"] },
  ])("with %j is refused", async (claims) => {
    const claim = Object.keys(claims).at(-1);
    expect(await ask({}, await mint({ tables, ...claims }))).toMatchObject({
      code: "unauthorized",
      message: expect.stringContaining(`\`${claim}\``),
    });
  });

  test.each([
    { changed: "salary" },
    { where: { $or: [{ tenant: 7 }, { $and: [{ salary: { $gt: 1 } }] }] } },
    { where: { "shop.users.name": "a" } },
    { where: { name: "a" } },
    { where: { "shop.audit.tenant": 7 } },
    { columns: "shop.users.salary" },
  ])("forbids %j, which would tell of what it hides", async (parameters) => {
    const token = await mint({ tables, columns: ["tenant", "shop.tasks.name"] });
    expect((await ask(parameters, token)).code).toBe("forbidden");
  });

  test("shows a column of one table in that table only, and leaves tables out", async () => {
    const token = await mint({ tables, columns: ["shop.tasks.name"] });
    const rows = changesOf((await ask({ from }, token)).messages).map(({ after }) => after);
    expect([rows[0], rows.at(-1)]).toEqual([{ id: 1, name: "Z" }, { id: 12 }]);
    expect(idsIn(await ask({ from, tables: "shop.tasks", where: { name: "a" } }, token))).toEqual([2]);

    const most = await mint({ tables: ["shop.*", "!shop.users"] });
    expect(idsIn(await ask({ from, tables: "*,!shop.tasks" }, most))).toEqual([21]);
    expect((await ask({ tables: "shop.users" }, most)).code).toBe("forbidden");
  });

  test("that leaves a table out is warned only if the name is wrong, and cannot probe for hidden names", async () => {
    const warnings = async (left: string, parameters = {}) =>
      (await ask(parameters, await mint({ tables: ["shop.*", left] }))).warnings;
    expect(await warnings("!shop.users")).toBeUndefined();
    expect(await warnings("!shop.user")).toEqual([expect.stringContaining("Did you mean shop.users?")]);
    for (const probe of ["!shop.users", "!shop.unheard"]) {
      expect(await warnings("!shop.u*", { tables: `shop.*,${probe}` })).toEqual([expect.stringContaining(probe)]);
    }
  });
});

test("a filter's digest is the one in checkpoints that the first release gave out", () => {
  const request = { tables: ["shop.b", "shop.a"], columns: ["`x, y`", "n"], where: { tenant: [2, "1"], s: null } };
  const scope = { tables: ["shop.*"], columns: ["x, y", "n", "tenant", "s"], where: { tenant: 2 } };
  const filters = [
    new Filter({}),
    new Filter({ where: {}, ops: ["insert"] }),
    new Filter(request),
    new Filter({}, scope),
    new Filter(request, scope),
  ];
  expect(filters.map(digestOf)).toEqual([2243031612, 3407790388, 3580403277, 3056726890, 3863975702]);
  expect(digestOf(new Filter({ ...request, changed: ["n"] }))).not.toBe(digestOf(filters[2]));
  expect(digestOf(new Filter({}, { ...scope, filter: { n: { $gt: 1 } } }))).not.toBe(digestOf(filters[3]));
});

describe("live", () => {
  test.each(TRANSPORTS)(
    "over %s, `changed` keeps the updates of its columns, and rows that enter or leave",
    async (transport) => {
      const schema = await stage.mysql.newDatabase();
      await stage.run("CREATE TABLE t (id INT PRIMARY KEY, tenant INT, state TEXT, n INT); CREATE TABLE u LIKE t");
      const parameters = { tables: `${schema}.*`, changed: `${schema}.t.state`, where: { tenant: 7, n: { $lt: 5 } } };
      const live = follow(transport, stage.gateway, { ...parameters, token: "reader" });
      await live.opened();
      await stage.run(`INSERT INTO t VALUES (1, 7, NULL, 0); UPDATE t SET n = 1; UPDATE t SET state = '', n = 2;
      UPDATE t SET n = 9; INSERT INTO u VALUES (1, 7, NULL, 3); UPDATE u SET n = 4`);
      await live.receives(({ changes }) => changes?.[0].after?.n === 4);
      expect(live.changes.map(({ op, before, after }) => `${op} ${(after ?? before).n}`)).toEqual([
        "insert 0",
        "update 2",
        "delete 2",
        "insert 3",
        "update 4",
      ]);
    },
  );

  test("an idle subscriber is woken by each kind of row that concerns it", async () => {
    const filters = [
      { where: { state: "open", price: 7.5 } },
      { where: { due: "2030-01-01", id: { $gt: 0 } } },
      { where: { $or: [{ tenant: 99 }, { urgent: true }] } },
      { where: { uuid: "AAAAAAAAAAAAAAAAAAAAAA==" } },
      { where: { "shop.users.tenant": 99 }, tables: "shop.users,shop.tasks" },
      { where: { "shop.tasks.name": "é\n" }, tables: "shop.tasks" },
      { tables: "shop.tasks" },
    ];
    const subscribers = filters.map((filter) => follow("ws", stage.gateway, { ...filter, token: "reader" }));
    for (const subscriber of subscribers) await subscriber.opened();
    await stage.run("INSERT INTO shop.tasks VALUES (4, 1, 'open', '2030-01-01', TRUE, 7.5, '', 'é\\n', NULL)");
    for (const subscriber of subscribers) {
      await subscriber.receives(({ changes }) => changes);
      expect(subscriber.changes).toMatchObject([{ key: { id: 4 } }]);
    }
  });
});

describe("`from` a time", () => {
  test("begins at the first transaction that committed then or later", async () => {
    const start = await stage.run([31, 32, 33].map((id) => `INSERT INTO shop.audit VALUES (${id}, 1)`).join(";"));
    const { committedAt } = (await ask({ from: start })).messages[1];
    expect(idsIn(await ask({ from: committedAt }))).toEqual([32, 33]);
    expect(idsIn(await ask({ from: committedAt.replace("Z", "001+00:00") }))).toEqual([33]);
    expect(idsIn(await ask({ from: new Date().toISOString() }))).toEqual([]);
  });

  test("begins a consumer too, which keeps its operators and `changed`", async () => {
    const start = await stage.run(
      "UPDATE shop.audit SET tenant = 2 WHERE id > 30; DELETE FROM shop.audit WHERE id = 33",
    );
    const { committedAt } = (await ask({ from: start })).messages[0];
    const consumer = consumerOn(stage.gateway, "timed");
    await consumer.put({ from: committedAt, changed: "id", where: { id: { $gt: 31 } } });
    expect(changesOf((await consumer.page()).messages)).toMatchObject([{ op: "delete", key: { id: 33 } }]);
  });

  test("is refused where the log does not reach, and for a day that does not exist", async () => {
    expect((await ask({ from: "2001-01-01" })).code).toBe("checkpoint_expired");
    expect((await ask({ from: "2027-02-30T00:00:00Z" })).code).toBe("checkpoint_invalid");
    expect(await ask({ from: "2200-01-01T00:00:00Z" })).toMatchObject({ code: "checkpoint_ahead", retryable: true });
  });
});
