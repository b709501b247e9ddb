import supertest from "supertest";
import { beforeAll, expect, test } from "vitest";
import { filterSpecSchema } from "../../../src/feed/filters/filter-spec.ts";
import { endingOf, follow, useStage } from "../../server/access/stage.ts";
import { changesOf } from "../../support/gateway.ts";
import { TRANSPORTS } from "../../support/subscriber.ts";

const stage = useStage({ exclude: "shop.private" });
let from;

beforeAll(async () => {
  await stage.run(`CREATE TABLE a (id INT PRIMARY KEY, tenant BIGINT, price DECIMAL(5,2), \`x, y\` INT, ratio DOUBLE);
    CREATE TABLE \`b.c, d\` (id INT, tenant INT)`);
  from = await stage.run(`INSERT INTO a VALUES (1, 7, 9.5, 0, 1e-7), (2, 9007199254740993, NULL, 0, 0.1);
    INSERT INTO \`b.c, d\` VALUES (3, 7); UPDATE a SET tenant = 8 WHERE id = 1`);
});

const get = (query) => supertest(stage.gateway.url).get(`/v1/changes?from=${from}&${query}`);
const changes = async (query) => changesOf((await get(query).expect(200)).body.messages);
const list = (length, item) => Array.from({ length }, (_, i) => item(i));

test.each([
  ["tables=shop.a", "insert 1, insert 2, update 1"],
  ["tables= shop.a , shop.`b.c, d`,", "insert 1, insert 2, insert 3, update 1"],
  ["tables=shop.nothing&tables=*.b*", "insert 3"],
  ["tables=&ops=&columns=&where=", "insert 1, insert 2, insert 3, update 1"],
  ["ops=UPDATE, delete,", "update 1"],
  ['where={"tenant":7}', "insert 1, insert 3, delete 1"],
  ['where={ "tenant": "8" }', "insert 1"],
  ['where={"tenant":[7,8]}&ops=update', "update 1"],
  ['where={"tenant":7}&ops=delete', "delete 1"],
  ['where={"tenant":7}&where={"id":3}', "insert 3"],
  ['where={"tenant":"9007199254740993"}', "insert 2"],
  ['where={"tenant":"9007199254740992"}', ""],
  ['where={"tenant":[]}', ""],
  ['where={"price":"9.50"}&ops=insert', "insert 1"],
  ['where={"price":null}', "insert 2"],
  ['where={"ratio":[1e-7,0.1]}&ops=insert', "insert 1, insert 2"],
])("%s selects: %s", async (query, expected) => {
  expect((await changes(query)).map(({ op, before, after }) => `${op} ${(after ?? before).id}`).join(", ")).toBe(
    expected,
  );
});

test.each([
  ["columns=tenant", ["id", "tenant"]],
  ["columns=price, `x, y`,&columns=absent", ["id", "price", "x, y"]],
  ["columns=*", ["id", "tenant", "price", "x, y", "ratio"]],
  ['columns=price&where={"tenant":7}', ["id", "price"]],
])("%s keeps %j", async (query, expected) => {
  expect(Object.keys((await changes(query))[0].after)).toEqual(expected);
});

test("a table without a key keeps only the columns asked for", async () => {
  expect(await changes("tables=*.b*&columns=absent")).toEqual([
    { op: "insert", schema: "shop", table: "b.c, d", key: null, after: {} },
  ]);
});

test("a filter that is stored and read again means the same", () => {
  const once = filterSpecSchema.parse({ tables: "shop.`b.c, d`", columns: "`x, y`, `*`", where: '{"a":[1]}' });
  expect(filterSpecSchema.parse(once)).toEqual(once);
});

test.each([
  ["a misspelt parameter", "tabels=shop.a", "Did you mean tables?"],
  ["a misspelt page limit", "waitms=5", "Did you mean waitMs?"],
  ["a misspelt operation", "ops=insrt", "Did you mean insert?"],
  ["a table with no schema", "tables=a", "Write schema.table"],
  ["an excluded table", "tables=shop.private", "does not capture shop.private"],
  ["a system table", "tables=mysql.user", "does not capture mysql.user"],
  ["two positions", "from=now", "more than once"],
  ["SQL for a filter", "where=tenant=7", "is not JSON"],
  ["a list for a filter", "where=[7]", "must be a JSON object"],
  ["a misspelt operator", 'where={"tenant":{"gt":7}}', "Did you mean $gt?"],
  ["an unsafe integer", 'where={"tenant":9007199254740993}', "put it in quotes"],
  ["an unsafe integer in a list", 'where={"tenant":[1,-9007199254740993]}', "put it in quotes"],
  ["one column in two filters", 'where={"id":1}&where={"id":2}', "names a column twice"],
  ["a column that JavaScript hides", 'where={"__proto__":1}', "__proto__"],
  ["too many patterns", `tables=${list(257, (i) => `shop.t${i}`).join()}`, "at most 256"],
  ["too many columns", `columns=${list(4097, (i) => i).join()}`, "at most 4096"],
  ["too many conditions", `where={${list(17, (i) => `"c${i}":1`).join()}}`, "at most 16"],
  ["too many values", `where={"id":[${list(1001, (i) => i).join()}]}`, "at most 1000"],
  ["too long a value", `where={"id":"${"x".repeat(4096)}"}`, "at most 4096 bytes"],
  ["too large a page", "maxBytes=1GB", "maxBytes"],
  ["too long a wait", "waitMs=300001", "waitMs"],
])("%s is a 400 that says so", async (_what, query, words) => {
  const { body } = await get(query).expect(400);
  expect(body).toEqual({
    type: "error",
    code: "invalid_request",
    message: expect.stringContaining(words),
    retryable: false,
  });
});

test("a filter at its limit works", async () => {
  expect(await changes(`ops=insert&where={"id":[${list(1000, (i) => i + 3).join()}]}`)).toHaveLength(1);
});

test.each(TRANSPORTS)("over %s a bad parameter is refused in the same words", async (transport) => {
  const refused = follow(transport, stage.gateway, { colums: "id" });
  expect(await refused.ends()).toBe(endingOf(transport, 400));
  expect(refused.messages).toMatchObject([{ message: 'Unknown parameter "colums". Did you mean columns?' }]);
});

test("on SSE Last-Event-ID beats from, and an event's id is its checkpoint, which an error lacks", async () => {
  const { text } = await supertest(stage.gateway.url)
    .get('/v1/sse?from=now&tables=shop.a,shop.`b.c, d`&where={"price":null}')
    .set("last-event-id", from)
    .expect(200);
  const events = text
    .replace(/^retry: \d+\n/, "")
    .trim()
    .split("\n\n");
  const messages = events.map((event) => JSON.parse(event.split("data: ")[1]));
  expect(messages.map(({ type }) => type)).toEqual(["checkpoint", "transaction", "checkpoint", "error"]);
  expect(events).toEqual(
    messages.map((message) => `${message.code ? "" : `id: ${message.checkpoint}\n`}data: ${JSON.stringify(message)}`),
  );
});

test.each(['["shop.orders"]', '"shop.orders"', "'shop.orders'", "shop.%"])(
  "tables=%s is refused, not matched with nothing",
  async (tables) => {
    const { status, body } = await stage.gateway.page({ tables });
    expect([status, body.message]).toEqual([400, expect.stringContaining("no quotes or brackets")]);
  },
);

test("a name that is like no valid one gets the list", async () => {
  expect((await stage.gateway.page({ ops: "truncate" })).body.message).toContain("one of insert, update, delete");
});
