import { afterAll, expect, test } from "vitest";
import { textWriter } from "../../src/encode/charsets/collations.ts";
import { startMysql } from "../support/mysql.ts";
import { selectAsWire } from "../support/oracle.ts";
import { hex, utf8 } from "../support/random-values.ts";
import { Random } from "../support/random.ts";
import { changesOf, decode, logged } from "./binlog-file.ts";
import { written } from "./written.ts";

const mysql = await startMysql();
afterAll(() => mysql.destroy());
const schema = await mysql.newDatabase();
await mysql.sql("SET sql_mode = '', group_concat_max_len = 1 << 26");
await mysql.sql("CREATE TABLE byte (n INT PRIMARY KEY); INSERT INTO byte VALUES ?", [
  Array.from({ length: 256 }, (_, n) => [n]),
]);

const charsets: { name: string; longest: number }[] = await mysql.sql(
  `SELECT CHARACTER_SET_NAME AS name, MAXLEN AS longest FROM information_schema.CHARACTER_SETS
   WHERE CHARACTER_SET_NAME <> 'binary' ORDER BY 1`,
);

/** Byte sequences made of every `a.n` and `b.n`. Between them they hold every character, or every kind of one. */
function sequences(name: string, longest: number): string[] {
  const pairs = "a.n, b.n";
  if (longest === 1) return [name === "ascii" ? "b.n % 128" : "b.n"];
  if (name === "utf32") return [0, 1, 16, 17].map((plane) => `0, ${plane}, ${pairs}`);
  if (name === "utf16") return [pairs, `0xd8, 0x3c, ${pairs}`, `${pairs}, 0xdf, 0xff`];
  if (name === "utf16le") return [pairs, `0x3c, 0xd8, ${pairs}`, `${pairs}, 0xff, 0xdf`];
  if (name.startsWith("utf8")) {
    return [pairs, ...["0xe0", "0xed", "0xef", "0xf0, 0x9f", "0xf4, 0x8f"].map((lead) => `${lead}, ${pairs}`)];
  }
  if (name !== "gb18030") return longest === 3 ? [pairs, `0x8f, ${pairs}`] : [pairs];
  // The first 40,000 of its four-byte characters hold the rest of the basic plane. From 0x90 to 0xE3 are the others.
  const n = "(a.n * 256 + b.n)";
  const tail = `0x30 + ${n} DIV 1260 % 10, 0x81 + ${n} DIV 10 % 126, 0x30 + ${n} % 10`;
  return [pairs, ...[0x81, 0x8e, 0xe0].map((lead) => `${lead} + ${n} DIV 12600, ${tail}`)];
}

async function expectServersConversion(table: string, statements: string) {
  const changes = decode(await logged(mysql, statements));
  const rows = await selectAsWire(mysql, schema, table);
  expect(changes).toHaveLength(rows.length);
  rows.forEach((after, i) => {
    expect(changes[i]).toBe(JSON.stringify({ op: "insert", schema, table, key: null, after }));
  });
  return rows;
}

test.each(charsets)("every character of $name converts as the server converts it", async ({ name, longest }) => {
  const inserts = sequences(name, longest).map(
    (bytes) => `INSERT INTO all_${name} SELECT GROUP_CONCAT(CONVERT(CHAR(${bytes}) USING ${name}) SEPARATOR '')
                FROM byte a, byte b WHERE a.n < ${longest === 1 ? 1 : 256} GROUP BY a.n DIV 64;`,
  );
  const create = `CREATE TABLE all_${name} (v MEDIUMTEXT CHARACTER SET ${name});`;
  const rows = await expectServersConversion(`all_${name}`, create + inserts.join(""));
  expect(new Set(rows.map(({ v }) => v).join("")).size).toBeGreaterThan(longest === 1 ? 120 : 1900);
});

test.each(charsets)("stray bytes stored as $name come out as SELECT gives them", async ({ name }) => {
  const random = new Random(1);
  const stray = () => hex(Buffer.from(random.list(random.int(0, 8), () => random.pick([0, 0x20, random.int(0, 255)]))));
  const tuples = random.list(200, () => `(${stray()}, ${stray()})`);
  await expectServersConversion(
    `stray_${name}`,
    `CREATE TABLE stray_${name} (v VARCHAR(9), c CHAR(9)) CHARACTER SET ${name};
     INSERT INTO stray_${name} VALUES ${tuples.join()}`,
  );
});

test("every collation of the server is known, as its own character set", async () => {
  const collations = await mysql.sql("SHOW COLLATION WHERE Charset <> 'binary'");
  expect(collations.length).toBeGreaterThan(250);
  await expectServersConversion(
    "samples",
    `CREATE TABLE samples (${collations.map(({ Collation }) => `${Collation} TINYTEXT COLLATE ${Collation}`).join()})
       ENGINE = MyISAM;
     INSERT INTO samples VALUES (${collations.map(() => "'aé€Щ水산🌵'").join()})`,
  );
});

test("a collation with a conversion of its own converts by that", async () => {
  const singleByte = charsets.filter(({ longest }) => longest === 1).map(({ name }) => name);
  const collations = await mysql.sql("SHOW COLLATION WHERE Charset IN (?)", [singleByte]);
  const everyByte = hex(Buffer.from(Array.from({ length: 256 }, (_, n) => n)));
  await expectServersConversion(
    "collations",
    `CREATE TABLE collations (${collations.map(({ Collation }) => `${Collation} TEXT COLLATE ${Collation}`).join()});
     INSERT INTO collations VALUES (${collations.map(() => everyByte).join()})`,
  );
});

// The server copies the ASCII that a text begins with, and consults its tables only from the first other byte on.
test("ASCII converts alike after other characters, but for the DEL that one collation then loses", async () => {
  const collations = await mysql.sql("SHOW COLLATION WHERE Charset <> 'binary'");
  const names: string[] = collations.map(({ Collation }) => Collation);
  const text = utf8(`éЩشשΩก水산Ա ა${String.fromCharCode(...Array(128).keys())}`);
  const [change] = await changesOf(
    mysql,
    `CREATE TABLE late (${names.map((name) => `${name} TEXT COLLATE ${name}`).join()}) ENGINE = MyISAM;
     INSERT INTO late VALUES (${collations.map(({ Charset }) => `CONVERT(${text} USING ${Charset})`).join()})`,
  );
  const [row] = await selectAsWire(mysql, schema, "late");
  expect(change.after).toEqual({ ...row, latin2_czech_cs: row.latin2_czech_cs.replace(/\?$/, "\x7f") });
});

test.each(charsets)("any bytes at all, read as $name, give a valid JSON string", async ({ name }) => {
  const [{ Id }] = await mysql.sql("SHOW COLLATION WHERE Charset = ?", [name]);
  const random = new Random(2);
  for (const size of [...random.list(200, (i) => i % 9), 40_000]) {
    const json = new TextDecoder("utf-8", { fatal: true }).decode(written(textWriter(Id), random.bytes(size)));
    expect(JSON.stringify(JSON.parse(json))).toBe(json);
  }
});
