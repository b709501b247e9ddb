import type { Random } from "../../support/random.ts";

const IDS = 14;
const CODES = ["a", "A", "á", "b", "B", "ss", "ß", "c d", "订单", "e", "É", "f", "g", "h"];

/** What a key may refer to: its columns in the parent, their types, and how to make values for them. */
const TARGETS = {
  id: { columns: ["id"], types: ["BIGINT"], values: (random: Random) => [random.int(1, IDS)] },
  code: { columns: ["code"], types: ["VARCHAR(8)"], values: (random: Random) => [`'${random.pick(CODES)}'`] },
  pair: {
    columns: ["a", "b"],
    types: ["INT", "INT"],
    values: (random: Random) => [random.int(1, 4), random.int(1, 4)],
  },
  team: { columns: ["team"], types: ["INT"], values: (random: Random) => [random.int(1, 5)] },
};
type Target = (typeof TARGETS)[keyof typeof TARGETS];

interface Key {
  columns: string[];
  target: Target;
  onDelete: string;
}

interface Table {
  name: string;
  keys: Key[];
  sql: string;
}

/**
 * Tables whose keys make generations, diamonds and self-references, on integer, text, composite and repeated values.
 * @param isPlain Leaves out what MySQL 9.6 runs otherwise than InnoDB does, or refuses.
 */
export function randomSchema(random: Random, isPlain = false): Table[] {
  const collation = random.pick(["utf8mb4_0900_ai_ci", "utf8mb4_general_ci", "utf8mb4_unicode_ci", "utf8mb4_bin"]);
  const tables: Table[] = [];
  for (let count = random.int(4, 6); tables.length < count;) {
    const name = `t${tables.length}`;
    const isLast = tables.length === count - 1;
    const keys: Key[] = [];
    const clauses = random.list(random.int(tables.length === 0 ? 0 : 1, 2), (i) => {
      const parent =
        tables.length === 0 || (!isPlain && !isLast && random.oneIn(6)) ? undefined : random.pick(tables.slice(-3));
      // A key may refer to the parent's own foreign key, so that an update passes through it.
      // With SET NULL there, a row could meet two rules whose order decides, and then a notice is right.
      const chained =
        !isPlain && parent?.keys.length === 1 && parent.keys[0].onDelete !== "SET NULL" && random.oneIn(3)
          ? parent.keys[0]
          : undefined;
      const target =
        chained?.target ??
        random.pick([TARGETS.id, TARGETS.id, TARGETS.code, TARGETS.pair, isPlain ? TARGETS.id : TARGETS.team]);
      const columns = target.columns.map((column) => `k${i}_${column}`);
      const rule = () => random.pick(["CASCADE", "CASCADE", "CASCADE", "SET NULL", "SET NULL", "RESTRICT"]);
      const onDelete = rule();
      keys.push({ columns, target, onDelete });
      return `${columns.map((column, n) => `${column} ${target.types[n]}`).join()}, FOREIGN KEY (${columns.join()})
        REFERENCES ${parent?.name ?? name} (${(chained?.columns ?? target.columns).join()}) ON DELETE ${onDelete} ON UPDATE ${rule()}`;
    });
    const indexes = isLast && random.oneIn(2) ? [] : ["PRIMARY KEY (id), UNIQUE (code), UNIQUE (a, b), KEY (team)"];
    const columns = "id BIGINT, tenant INT, code VARCHAR(8), a INT, b INT, team INT, note JSON";
    tables.push({
      name,
      keys,
      sql: `CREATE TABLE ${name} (${[columns, ...indexes, ...clauses].join()}) COLLATE ${collation}`,
    });
  }
  return tables;
}

const orNull = (random: Random, values: unknown[]) => values.map((value) => (random.oneIn(6) ? "NULL" : value));

function randomRow(random: Random, { keys }: Table) {
  const own = [TARGETS.code, TARGETS.pair, TARGETS.team].flatMap((target) => orNull(random, target.values(random)));
  const note = `JSON_OBJECT('said', '"}, ${random.int(1, 3)}')`;
  const links = keys.flatMap(({ target }) => orNull(random, target.values(random)));
  return `(${[random.int(1, IDS), random.int(1, 2), ...own, note, ...links].join()})`;
}

export const randomInsert = (random: Random, table: Table) =>
  `INSERT IGNORE INTO ${table.name} VALUES ${random.list(8, () => randomRow(random, table)).join()}`;

function randomStatement(random: Random, tables: Table[]) {
  const table = random.pick(tables);
  const { name } = table;
  const where = random.pick([
    `id = ${random.int(1, IDS)}`,
    `id = ${random.int(1, IDS)}`,
    `id % 5 = ${random.int(0, 4)} ORDER BY id`,
  ]);
  const { columns, target } = random.pick([
    ...Object.values(TARGETS).map((own) => ({ ...own, target: own })),
    ...table.keys,
  ]);
  const values = target.values(random);
  const changed = columns.map((column, i) => `${column} = ${values[i]}`).slice(random.int(0, columns.length - 1));
  return random.pick([
    randomInsert(random, table),
    randomInsert(random, table),
    randomInsert(random, table),
    `DELETE FROM ${name} WHERE ${where}`,
    `UPDATE ${name} SET ${changed.join()} WHERE ${where}`,
    `UPDATE ${name} SET ${changed.join()}, tenant = 3 - tenant WHERE ${where}`,
    `REPLACE INTO ${name} VALUES ${randomRow(random, table)}`,
    `INSERT INTO ${name} VALUES ${randomRow(random, table)} ON DUPLICATE KEY UPDATE ${changed.join()}`,
  ]);
}

export const randomStatements = (random: Random, tables: Table[]) =>
  random.list(random.int(1, 4), () => randomStatement(random, tables));

/** The statements of one transaction, or of a few under one setting. Any of the writes may be refused. */
export function randomTransaction(random: Random, tables: Table[]): string[] {
  const statements = randomStatements(random, tables);
  return random.pick([
    ["BEGIN", ...statements, "COMMIT"],
    ["BEGIN", ...statements, "COMMIT"],
    ["BEGIN", statements[0], "SAVEPOINT s", ...statements.slice(1), "ROLLBACK TO s", statements.at(-1), "COMMIT"],
    [
      "XA START 'x'",
      ...statements,
      "XA END 'x'",
      "XA PREPARE 'x'",
      random.oneIn(4) ? "XA ROLLBACK 'x'" : "XA COMMIT 'x'",
    ],
    ["SET foreign_key_checks = 0", statements[0], "SET foreign_key_checks = 1"],
    ["SET binlog_transaction_compression = 1", ...statements, "SET binlog_transaction_compression = 0"],
  ]);
}

/** A duplicate, a missing or a remaining relative, or a cascade that goes too deep. */
const REFUSALS = [1062, 1451, 1452, 1761, 1762, 3008, 6575];

export async function run(sql: (text: string) => Promise<unknown>, statements: string[]) {
  for (const statement of statements)
    await sql(statement).catch((error) => REFUSALS.includes(error.errno) || Promise.reject(error));
}
