import { afterAll, expect, test } from "vitest";
import { startMysql } from "../support/mysql.ts";
import { LAX_SESSION } from "../support/random-table.ts";
import { randomJson, randomReal, sqlReal } from "../support/random-values.ts";
import { Random } from "../support/random.ts";
import { decode, logged } from "./binlog-file.ts";

const mysql = await startMysql();
afterAll(() => mysql.destroy());
await mysql.sql(LAX_SESSION);

/** Compares the text, not its parsed value, so that every digit and the order of keys count. */
async function expectServersText(documents: string[], edits: string[] = []) {
  await mysql.newDatabase();
  await mysql.sql("CREATE TABLE docs (id INT PRIMARY KEY, doc JSON)");
  const rows = await logged(mysql, async () => {
    await mysql.sql(`INSERT INTO docs VALUES ${documents.map((document, i) => `(${i}, ${document})`).join()}`);
    for (const edit of edits) await mysql.sql(`UPDATE docs SET doc = ${edit}`);
  });
  const written = new Map<number, string>();
  for (const change of decode(rows)) {
    const [, id, document] = /"after":\{"id":(\d+),"doc":(.*)\}\}$/s.exec(change)!;
    written.set(Number(id), document);
  }
  const selected = await mysql.sql("SELECT id, CAST(doc AS CHAR) AS text FROM docs");
  expect(written.size).toBe(documents.length);
  for (const { id, text } of selected) expect(written.get(id)).toBe(withoutSpaces(text));
}

const withoutSpaces = (text: string) => text.replace(/("[^"\\]*(?:\\.[^"\\]*)*")| /gs, "$1").replaceAll("\n", "\\n");

test("random documents are written as the server prints them", async () => {
  const random = new Random(1);
  await expectServersText(random.list(600, () => randomJson(random)));
});

test("doubles keep the server's notation at every magnitude", async () => {
  const random = new Random(2);
  const powers = random.list(70, (i) => [`1e${i - 35}`, `-1.5e${i - 35}`, `-1.2345678901234567e${i - 35}`]).flat();
  const doubles = [...powers, "-0e0", "0e0", "5e-324", ...random.list(3000, () => sqlReal(randomReal(random, 64)))];
  await expectServersText(doubles.map((double) => `JSON_ARRAY(${double})`));
});

test("documents past 64 KB, whose offsets are wider, hold every kind of value", async () => {
  const random = new Random(3);
  const limits =
    "-32768, 65535, -2147483648, 2147483647, CAST(4294967295 AS UNSIGNED), CAST(7 AS UNSIGNED), TRUE, NULL";
  const array = `JSON_ARRAY(REPEAT('é', 40000), ${limits}, ${random.list(200, () => randomJson(random, 1)).join()})`;
  const members = random.list(7000, (i) => `'key ${i}', ${i * 99_991 - 1e6}`);
  await expectServersText([
    array,
    `JSON_OBJECT(${members.join()}, 'nested', ${array})`,
    `JSON_OBJECT(REPEAT('k', 65535), 1)`,
    ...[127, 128, 16_383, 16_384, 2_097_152].map((size) => `JSON_QUOTE(REPEAT('s', ${size}))`),
  ]);
});

test("documents as deep as the server allows are written", async () => {
  await expectServersText([`'${"[".repeat(100)}${"]".repeat(100)}'`, `'${'{"a":'.repeat(99)}1${"}".repeat(99)}'`]);
});

test("edits in place leave none of their dead bytes in the text", async () => {
  const document = (padding: number) =>
    `JSON_OBJECT('a', REPEAT('secret', 9), 'b', JSON_ARRAY(1, 'two', 3.5e0, 'four'), 'c', 1e0, 'z', REPEAT('z', ${padding}))`;
  await expectServersText(
    [document(5), document(70_000)],
    [
      "JSON_SET(doc, '$.a', 'short')",
      "JSON_REMOVE(doc, '$.b[1]')",
      "JSON_REPLACE(doc, '$.b[0]', 'grown', '$.c', 7)",
      "JSON_SET(doc, '$.b', JSON_OBJECT('k', 70000))",
      "JSON_REMOVE(doc, '$.c')",
    ],
  );
  expect(await mysql.value("(SELECT MIN(JSON_STORAGE_FREE(doc)) FROM docs)")).toBeGreaterThan(0);
});

test("values taken from columns of other types are written as the server prints them", async () => {
  const schema = await mysql.newDatabase();
  await mysql.sql(`
    CREATE TABLE t (a BIT(9), b YEAR, c BINARY(3), d VARBINARY(9), e TINYBLOB, f LONGBLOB, g ENUM('x'), h SET('y'),
      i TIMESTAMP(2), j DATE, k DATETIME, l FLOAT, m POINT, n CHAR(3) CHARACTER SET latin1, o DECIMAL(5, 5), p TIME);
    INSERT INTO t VALUES (257, 2001, 'a', 'b', 'c', REPEAT('d', 300), 'x', 'y', '2020-02-29 01:02:03.45', '0000-00-00',
      '2031-00-09 04:05:06', 0.1, POINT(1, 2), 'é', -0.00001, '-00:00:01')`);
  const fromColumns = Array.from("abcdefghijklmnop", (column) => `(SELECT JSON_ARRAY(${column}) FROM ${schema}.t)`);
  const computed = ["CAST('ab' AS BINARY)", "UNHEX('ff00')", "1 / 3", "-0.0", "0 * -1.5", `1${"0".repeat(70)}.5 * 1.5`];
  await expectServersText([...fromColumns, ...computed.map((value) => `JSON_ARRAY(${value})`)]);
});
