// Random predicates, each as a `where` and as SQL that says the same. The SQL shares no code with the gateway's.
import { expect } from "vitest";
import { changesOf } from "../../support/gateway.ts";
import { selectAsWire, shortestFloat } from "../../support/oracle.ts";
import { LAX_SESSION, randomTable } from "../../support/random-table.ts";
import { hex } from "../../support/random-values.ts";
import { Random } from "../../support/random.ts";
import { apply, follow } from "../snapshot/follow.ts";

type Pair = [json: any, sql: string];

const SIGNS = { $gt: ">", $gte: ">=", $lt: "<", $lte: "<=" };
const pad = (value: number) => String(value).padStart(2, "0");

/** The column as an expression that SQL compares as the manual says, and operands at or near one of its values. */
function comparable(random: Random, { name, type }: any): [expression: string, near?: (value: any) => Pair] {
  if (/int$|^(decimal|bit|year)$/.test(type)) {
    return [
      type === "bit" ? `CAST(${name} AS UNSIGNED)` : `(${name} + 0)`,
      (value) => {
        const [whole, fraction = ""] = String(value).split(".");
        const finer = String(value).length < 60 && fraction.length < 29 ? `${whole}.${fraction}5` : value;
        const far = random.pick([0, 1, -1, 27, 300, -0.5, "18446744073709551616", "-9223372036854775809"]);
        const number = random.pick([value, value, String(value), finer, String(BigInt(whole) + 1n).slice(0, 65), far]);
        return [number === 1 && random.oneIn(2) ? true : number, String(number)];
      },
    ];
  }
  if (/^(float|double)$/.test(type)) {
    return [
      `CAST(${name} AS DOUBLE)`,
      (value) => {
        const near = random.pick([value, value, value * (1 - 2 ** -23), value * (1 - 2 ** -52), 0, -value]);
        const stored = type === "float" ? Math.fround(near) : near;
        const shown = type === "float" ? shortestFloat(stored) : stored;
        return [Math.abs(shown) > 2 ** 52 || random.oneIn(3) ? String(shown) : shown, stored.toExponential()];
      },
    ];
  }
  if (/^(date|datetime|timestamp)$/.test(type)) {
    return [
      `CAST(DATE_FORMAT(${name}, '%Y-%m-%d %H:%i:%s.%f') AS BINARY)`,
      (value) => {
        const [date, clock = "00:00:00", fraction = ""] = value.replace("Z", "").split(/[T.]/);
        const micros = fraction.padEnd(6, "0");
        const far = random.pick(["1900-01-01", "1970-01-01", "2000-02-30", "2038-01-20", "9999-12-31"]);
        return random.pick<Pair>([
          [value, `'${date} ${clock}.${micros}'`],
          [`${date} ${clock}.${micros}Z`, `'${date} ${clock}.${micros}'`],
          [`${date}T${clock}.${micros.slice(0, 5)}7`, `'${date} ${clock}.${micros.slice(0, 5)}7'`],
          [date, `'${date} 00:00:00.000000'`],
          [far, `'${far} 00:00:00.000000'`],
        ]);
      },
    ];
  }
  if (type === "time") {
    return [
      `(${name} + 0)`,
      (value) => {
        const [whole] = value.split(".");
        const time = random.pick([value, value, whole, `${whole}.5`, `${pad(random.int(0, 900))}:00:00`]);
        return [time, time.replaceAll(":", "")];
      },
    ];
  }
  if (/binary$|blob$/.test(type)) {
    return [
      `CONCAT(${name}, '')`,
      (value) => {
        const held = Buffer.from(value, "base64");
        const bytes = random.pick([held, held, held.subarray(0, -1), Buffer.concat([held, Buffer.of(0)])]);
        return [bytes.toString("base64"), hex(bytes)];
      },
    ];
  }
  if (/char$|text$|^(enum|set)$/.test(type)) {
    return [
      `CAST(CONVERT(${name} USING utf8mb4) AS BINARY)`,
      (value) => {
        const held = String(value);
        const shorter = Array.from(held).slice(0, -1).join("");
        const text = random.pick([held, held, held, held.toUpperCase(), `${held} `, shorter, `${held}😀`]);
        return [text, hex(Buffer.from(text))];
      },
    ];
  }
  return [type === "json" ? `NULLIF(JSON_TYPE(${name}), 'NULL')` : `LENGTH(${name})`];
}

function randomComparison(random: Random, column: any, rows: any[]): Pair {
  const [expression, near] = comparable(random, column);
  const operand = (): Pair => {
    const value = random.pick(rows)[column.name];
    return near === undefined || value === null ? [null, "NULL"] : near(value);
  };
  const operator = random.pick(["=", "=", "$in", "$ne", "$nin", ...Object.keys(SIGNS)]);
  const operands = random.list(operator.endsWith("in") ? random.int(1, 4) : 1, operand);
  const json = operator.endsWith("in") ? operands.map(([value]) => value) : operands[0][0];
  const among = `(${operands.map(([, sql]) => `${expression} <=> ${sql}`).join(" OR ")})`;
  const sql = operator in SIGNS ? `(${expression} ${SIGNS[operator]} ${operands[0][1]})` : among;
  return [
    { [column.name]: operator === "=" ? json : { [operator]: json } },
    operator.startsWith("$n") ? `(NOT ${sql})` : sql,
  ];
}

function randomPredicate(random: Random, columns: any[], rows: any[], depth = 2): Pair {
  if (depth === 0 || !random.oneIn(3)) return randomComparison(random, random.pick(columns), rows);
  const parts = random.list(2, () => randomPredicate(random, columns, rows, depth - 1));
  const junction = random.pick(["and", "or"]);
  return [{ [`$${junction}`]: parts.map(([json]) => json) }, `(${parts.map(([, sql]) => sql).join(` ${junction} `)})`];
}

const idsOf = (rows: any[]) => rows.map(({ id }) => id).toSorted((a, b) => a - b);

/** Makes the table `shop.<table>` with an index on most columns, and puts random predicates to all three judges. */
async function expectAgreement(stage: any, random: Random, table: string, statements: any, predicatesFor: any) {
  const { mysql, gateway } = stage;
  await mysql.sql(`${LAX_SESSION}; ${statements.create}`);
  const columns = await mysql.sql(
    `SELECT COLUMN_NAME AS name, DATA_TYPE AS type, COLUMN_TYPE AS spelling, COLLATION_NAME AS collation,
       CHARACTER_OCTET_LENGTH AS bytes
     FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = 'shop' AND TABLE_NAME = ? ORDER BY ORDINAL_POSITION`,
    [table],
  );
  const indexes = columns
    .filter(({ type, bytes }) => !/json|geom|vector/.test(type) && Number(bytes ?? 1) > 0 && !random.oneIn(5))
    .map(({ name, type, bytes }) => {
      const needsPrefix = /text|blob/.test(type) || (/char|binary/.test(type) && bytes > 700);
      return `ADD INDEX (${name}${needsPrefix ? "(5)" : ""})`;
    });
  await mysql.sql(`ALTER TABLE ${table} ${indexes.join()}`);
  const from = await stage.run(`${statements.insert}; ${statements.change}`);
  const rows = await selectAsWire(mysql, "shop", table);

  const counts = { matched: 0, refused: 0 };
  for (const [where, sql] of predicatesFor(columns, rows)) {
    const parameters = { tables: `shop.${table}`, columns: "id", where };
    const [selected, snapshot, stream] = await Promise.all([
      mysql.sql(`SELECT id FROM ${table} USE INDEX () WHERE ${sql}`),
      follow(gateway, parameters),
      follow(gateway, { ...parameters, from }),
    ]);
    const involved = columns.filter(({ name }) => JSON.stringify(where).includes(`"${name}"`));
    expect(
      {
        snapshot: snapshot.last?.code ? snapshot.last : idsOf(changesOf(snapshot.messages).map(({ key }) => key)),
        stream: stream.last?.code ? stream.last : idsOf(apply(stream.changes)),
      },
      JSON.stringify({ table, where, involved }).slice(0, 2000),
    ).toEqual({ snapshot: idsOf(selected), stream: idsOf(selected) });
    counts.matched += selected.length;
    counts.refused += rows.length - selected.length;
  }
  expect(Math.min(counts.matched, counts.refused)).toBeGreaterThan(0);
}

export async function expectAgreementOnRandomTable(stage: any, seed: number, predicates: number) {
  const random = new Random(seed);
  await expectAgreement(stage, random, `t${seed}`, await randomTable(stage.mysql, `t${seed}`, seed), (columns, rows) =>
    random.list(predicates, () => randomPredicate(random, columns, rows)),
  );
}

/** Texts that collations take for equal, or sort in an order of their own. */
const TEXTS = "| |a|A|a |a\t|a\0|ab|aB|á|ä|ae|ß|ss|ch|cz|b|b\n|?|-|a-b|\\|~|¥|水|ｶ|😀|\x7f|é\x7f".split("|");

export async function expectAgreementOnCollations(stage: any, seed: number, collations: string[], each: number) {
  const random = new Random(seed);
  const table = `collated${seed}`;
  const definitions = collations.map((name, i) => `c${i} ${random.pick(["CHAR", "VARCHAR"])}(4) COLLATE \`${name}\``);
  const cells = (text: string) =>
    collations.map((name) => `CONVERT(_utf8mb4 ${hex(Buffer.from(text))} USING \`${name.split("_")[0]}\`)`);
  const statements = {
    create: `CREATE TABLE ${table} (id INT PRIMARY KEY, ${definitions.join()})`,
    insert: `INSERT INTO ${table} VALUES ${TEXTS.map((text, id) => `(${id}, ${cells(text).join()})`).join()}`,
    change: `UPDATE ${table} SET c0 = NULL WHERE id = 3`,
  };
  await expectAgreement(stage, random, table, statements, (columns, rows) =>
    columns.slice(1).flatMap((column) => random.list(each, () => randomComparison(random, column, rows))),
  );
}
