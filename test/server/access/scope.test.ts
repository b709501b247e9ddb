import { beforeAll, expect, test } from "vitest";
import { TRANSPORTS } from "../../support/subscriber.ts";
import { SECRET, endingOf, follow, mint, useStage } from "./stage.ts";

const stage = useStage({
  token: "reader",
  "jwt-secret": SECRET,
  exclude: "shop.hidden_uncaptured",
  "cascade-store-size": 0,
});
const SCOPE = { tables: ["shop.orders", "shop.item*"], columns: ["tenant", "note"], where: { tenant: [7, 8] } };
const orders = { schema: "shop", table: "orders" };
const nameless = { schema: null, table: null };

beforeAll(() =>
  stage.run(`CREATE TABLE orders (id INT PRIMARY KEY, tenant INT, note MEDIUMTEXT, hidden_column TEXT);
    CREATE TABLE hidden_table (id INT PRIMARY KEY, tenant INT)`),
);

/** What a token sees of some statements, which must be the same on every transport and hold nothing called hidden. */
async function seen(statements, claims: object = SCOPE) {
  const from = await stage.run(statements);
  const [token, end] = [await mint(claims), await stage.now()];
  const subscribers = TRANSPORTS.map((transport) => follow(transport, stage.gateway, { from, token }));
  for (const subscriber of subscribers) {
    await subscriber.receives(({ checkpoint }) => checkpoint === end);
    expect(JSON.stringify(subscriber.messages).match(/hidden\w*/)).toBeNull();
    expect(subscriber.transactions).toEqual(subscribers[0].transactions);
  }
  return subscribers[0];
}

test("a row that enters or leaves shows neither its other image nor its other key", async () => {
  const { changes } =
    await seen(`INSERT INTO orders VALUES (1, 9, 'hidden', 'hidden'); INSERT INTO hidden_table VALUES (1, 7);
    UPDATE orders SET tenant = 7, note = 'mine'; UPDATE orders SET tenant = 9, note = 'hidden';
    UPDATE orders SET id = 2, tenant = 8, note = 'ours'; UPDATE orders SET id = 3, tenant = NULL, note = 'hidden'`);
  expect(changes).toEqual([
    { op: "insert", ...orders, key: { id: 1 }, after: { id: 1, tenant: 7, note: "mine" } },
    { op: "delete", ...orders, key: { id: 1 }, before: { id: 1, tenant: 7, note: "mine" } },
    { op: "insert", ...orders, key: { id: 2 }, after: { id: 2, tenant: 8, note: "ours" } },
    { op: "delete", ...orders, key: { id: 2 }, before: { id: 2, tenant: 8, note: "ours" } },
  ]);
});

test("the parts of a large transaction hold only the token's rows, and the last that has any ends it", async () => {
  const rows = Array.from({ length: 50 }, (_, i) =>
    i === 2 || i === 25 ? `(${100 + i}, 7, 'mine', 'hidden')` : `(${100 + i}, 9, REPEAT('hidden', 17000), '')`,
  );
  const { transactions } = await seen(`INSERT INTO orders VALUES ${rows.join()}`);
  expect(transactions).toMatchObject([
    { changes: [{ key: { id: 102 } }], more: true },
    { changes: [{ key: { id: 125 } }] },
  ]);
  expect(transactions[1].more).toBeUndefined();
});

test("a name outside the scope is null in a rename, and other DDL there is not sent", async () => {
  const { changes } = await seen(`RENAME TABLE orders TO hidden_old, hidden_table TO hidden_new, hidden_old TO orders;
    TRUNCATE hidden_new; CREATE DATABASE hidden_schema; CREATE TABLE hidden_schema.orders (id INT); DROP DATABASE hidden_schema`);
  expect(changes).toEqual([
    { op: "rename", ...orders, to: nameless },
    { op: "rename", ...nameless, to: orders },
  ]);
});

test("a cascade names its parent and columns only to a token that covers them", async () => {
  // From 9.6 on the server logs the rows themselves, unless it is told not to.
  if (stage.mysql.version >= 9.6) await stage.mysql.restart("SIGTERM", ["--innodb-native-foreign-keys"]);
  const child = (name, column, parent) =>
    `CREATE TABLE ${name} (${column} INT, FOREIGN KEY (${column}) REFERENCES ${parent} (id) ON DELETE CASCADE);`;
  await stage.run(`USE shop; CREATE TABLE hidden_parent (id INT PRIMARY KEY); INSERT INTO hidden_parent VALUES (1);
    ${child("items_a", "parent", "hidden_parent")} ${child("items_b", "hidden_link", "orders")}
    ${child("items_c", "parent", "orders")} ${child("hidden_child", "parent", "orders")}
    INSERT INTO orders VALUES (-1, 9, 'hidden', '')`);
  const { changes } = await seen("DELETE FROM hidden_parent; DELETE FROM orders WHERE id = -1", {
    ...SCOPE,
    columns: ["id", "parent"],
  });
  expect(changes.toSorted((a, b) => a.table.localeCompare(b.table))).toEqual([
    { op: "cascade", schema: "shop", table: "items_a" },
    { op: "cascade", schema: "shop", table: "items_b" },
    { op: "cascade", schema: "shop", table: "items_c", foreignKey: expect.objectContaining(orders) },
  ]);
});

test("an empty list in a token allows nothing", async () => {
  expect((await seen("INSERT INTO orders VALUES (10, 7, 'hidden', '')", { tables: [] })).changes).toEqual([]);
  expect((await seen("UPDATE orders SET tenant = 8 WHERE id = 10", { where: { tenant: [] } })).changes).toEqual([]);
  expect((await seen("DELETE FROM orders WHERE id = 10", { tables: ["shop.orders"], columns: [] })).changes).toEqual([
    { op: "delete", ...orders, key: { id: 10 }, before: { id: 10 } },
  ]);
});

test("a migration outside the scope is no error", async () => {
  const { messages } =
    await seen(`CREATE TABLE hidden_moved (id INT, tenant INT); INSERT INTO hidden_moved VALUES (1, 7);
    ALTER TABLE hidden_moved DROP tenant; INSERT INTO hidden_moved VALUES (2)`);
  expect(messages.filter(({ type }) => type !== "checkpoint")).toEqual([]);
});

test("a request narrows its token, and never widens it", async () => {
  const from = await stage.run(`INSERT INTO orders VALUES (21, 7, 'a', ''), (22, 8, 'b', ''), (23, 9, 'a', '');
    INSERT INTO hidden_new VALUES (24, 7)`);
  const token = await mint(SCOPE);
  const rows = async (parameters) =>
    (await stage.page({ from, token, ...parameters })).changes.map(({ after }) => after);
  const [first, second] = [
    { id: 21, tenant: 7, note: "a" },
    { id: 22, tenant: 8, note: "b" },
  ];
  // An unscoped reader goes first, and leaves its batch where others could take it.
  expect(await rows({ token: "reader", tables: "*", columns: "*" })).toHaveLength(4);
  expect(await rows({ tables: "*", columns: "*" })).toEqual([first, second]);
  expect(await rows({ tables: "", columns: "", where: {} })).toEqual([first, second]);
  expect(await rows({ where: { tenant: [8, 9] } })).toEqual([second]);
  expect(await rows({ where: { note: "a" }, columns: "note" })).toEqual([{ id: 21, note: "a" }]);
});

test.each([
  { tables: "shop.hidden_new" },
  { tables: "shop.orders,other.*" },
  { tables: "shop.hidden_uncaptured" },
  { columns: "note,hidden_column" },
  { where: { hidden_column: "x" } },
  { where: { tenant: 9 } },
  { from: "snapshot" },
])("%j is forbidden to the token on every transport", async (parameters) => {
  for (const transport of TRANSPORTS) {
    const refused = follow(transport, stage.gateway, { ...parameters, token: await mint(SCOPE) });
    expect(await refused.ends()).toBe(endingOf(transport, 403));
    expect(refused.messages).toMatchObject([{ code: "forbidden" }]);
  }
});

test("a table that the token leaves out stays out while an online migration copies it", async () => {
  await stage.run("CREATE TABLE hidden_cards (id INT PRIMARY KEY)");
  const { changes } = await seen(
    `CREATE TABLE _hidden_cards_new LIKE hidden_cards; INSERT INTO _hidden_cards_new VALUES (1);
     RENAME TABLE hidden_cards TO _hidden_cards_old, _hidden_cards_new TO hidden_cards; DROP TABLE _hidden_cards_old;
     CREATE TABLE shown (id INT PRIMARY KEY)`,
    { tables: ["shop.*", "!shop.hidden_cards"] },
  );
  expect(changes).toEqual([{ op: "create", schema: "shop", table: "shown" }]);
});
