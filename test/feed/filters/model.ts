import type { Random } from "../../support/random.ts";

export const TABLES = `
  CREATE TABLE orders (id INT PRIMARY KEY, tenant INT, status VARCHAR(20), note MEDIUMTEXT, doc JSON) COLLATE utf8mb4_0900_bin;
  CREATE TABLE order_lines (doc JSON, note MEDIUMTEXT, status VARCHAR(20), tenant BIGINT, id INT, shelf INT DEFAULT 1,
    PRIMARY KEY (shelf, id)) COLLATE utf8mb4_0900_bin;
  CREATE TABLE notes (id INT PRIMARY KEY, note MEDIUMTEXT, doc JSON)`;

const NAMES = ["orders", "order_lines", "notes"];
const TENANTS = [1, 2, 3, 12, null];
const STATUSES = ["paid", "Paid", "paid ", "null", null, "", 'a"b\\', "é😀\u2028", "\n\t\u0001\u007f", '","tenant":1'];
const COLUMNS = ["id", "tenant", "status", "note", "doc"];
/** Holds the names that filters look for, where they must not be found. */
const DECOY = `'{"tenant": 1, "status": "paid", "x": ["}", {"id": 0}]}'`;

const some = <Item>(random: Random, items: Item[]) => [
  ...new Set(random.list(random.int(1, 3), () => random.pick(items))),
];

/** A few statements on random rows. A large one rewrites a run of rows with enough text to need parts. */
export function randomWrites(random: Random, escape: (value: unknown) => string, isLarge: boolean): string[] {
  const [tenant, status] = [() => escape(random.pick(TENANTS)), () => escape(random.pick(STATUSES))];
  const note = (length: number) => `REPEAT('${random.int(1000, 9999)}', ${length / 4})`;
  const insert = (table: string, ids: number[], length: number, owner = tenant) =>
    table === "notes"
      ? `REPLACE INTO notes VALUES ${ids.map((id) => `(${id}, ${note(length)}, ${DECOY})`).join()}`
      : `REPLACE INTO ${table} (id, tenant, status, note, doc) VALUES ${ids.map((id) => `(${id}, ${owner()}, ${status()}, ${note(length)}, ${DECOY})`).join()}`;
  if (isLarge) {
    return random.list(4, () => {
      const [table, owner, ids] = [random.pick(NAMES), tenant(), random.list(12, (i) => 1000 + i)];
      return `${insert(table, ids, 40_000, () => owner)}; DELETE FROM ${table} WHERE id > 1000`;
    });
  }
  return random.list(random.int(1, 4), () => {
    const [table, id] = [random.pick(NAMES.slice(0, 2)), random.int(1, 30)];
    const rows = `id BETWEEN ${id} AND ${id + random.int(0, 3)}`;
    return random.pick([
      insert(random.pick(NAMES), [id, random.int(1, 30)], 8),
      insert(table, [id], 8),
      `UPDATE ${table} SET tenant = ${tenant()} WHERE ${rows}`,
      `UPDATE ${table} SET status = ${status()}, note = ${note(4)} WHERE ${rows}`,
      `UPDATE ${random.pick(NAMES)} SET note = ${note(4)} WHERE ${rows}`,
      `UPDATE IGNORE ${table} SET id = ${random.int(1, 30)}, tenant = ${tenant()} WHERE id = ${id}`,
      `DELETE FROM ${random.pick(NAMES)} WHERE id = ${id}`,
    ]);
  });
}

export function randomFilter(random: Random) {
  const where: Record<string, any[]> = {};
  if (!random.oneIn(3)) where.tenant = some(random, TENANTS).map((n) => (n && random.oneIn(2) ? String(n) : n));
  if (random.oneIn(3)) where.status = some(random, STATUSES);
  // To name a table that lacks a filtered column is an error, so a pattern stands for it.
  const [tables, names] = random.pick<any>([
    [undefined, NAMES],
    [["shop.order*"], ["orders", "order_lines"]],
    [["shop.orders"], ["orders"]],
    [
      ["shop.order_lines", "*.note*"],
      ["order_lines", "notes"],
    ],
  ]);
  const ops = random.oneIn(4) ? some(random, ["insert", "update", "delete"]) : undefined;
  return { tables, names, ops, where, columns: random.oneIn(2) ? some(random, COLUMNS) : undefined };
}

type Filter = ReturnType<typeof randomFilter>;

const keyColumns = (table: string) => (table === "order_lines" ? ["shelf", "id"] : ["id"]);

export const project = (row: object, table: string, { columns }: Filter) =>
  Object.fromEntries(
    Object.entries(row).filter(([name]) => !columns || columns.includes(name) || keyColumns(table).includes(name)),
  );

function filterChange({ op: _op, before, after, ...rest }: any, filter: Filter) {
  const text = (value: any) => (value === null ? null : String(value));
  const [was, is] = [before, after].map((row) =>
    row &&
    Object.entries(filter.where).every(([name, values]) => name in row && values.map(text).includes(text(row[name])))
      ? project(row, rest.table, filter)
      : undefined,
  );
  const op = was && is ? "update" : was ? "delete" : "insert";
  const passes = (was || is) && filter.names.includes(rest.table) && (filter.ops?.includes(op) ?? true);
  return passes ? [{ op, ...rest, before: was, after: is }] : [];
}

/** What a filter must leave of the unfiltered messages, worked out the slow and plain way. */
export function filtered(messages: any[], filter: Filter) {
  const kept = messages
    .map((message) => ({ ...message, changes: message.changes.flatMap((change) => filterChange(change, filter)) }))
    .filter(({ changes }) => changes.length > 0);
  return kept.map((message, i) => {
    if (!message.more || kept[i + 1]?.gtid === message.gtid) return message;
    return {
      ...message,
      more: undefined,
      checkpoint: messages.findLast(({ gtid }) => gtid === message.gtid).checkpoint,
    };
  });
}
