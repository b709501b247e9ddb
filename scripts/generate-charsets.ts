// Asks a real server for its collation ids and for what it converts every character to, and writes the answers to
// src/encode/charsets/generated. Run it on the newest server: MYSQL_VERSION=9.6.0 npx tsx scripts/generate-charsets.ts
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { fourByteIndex } from "../src/encode/charsets/code-page.ts";
import { viewOf } from "../src/model/bytes/byte-view.ts";
import { startMysql } from "../test/support/mysql.ts";

const DIRECTORY = fileURLToPath(new URL("../src/encode/charsets/generated/", import.meta.url));
const NEEDS_NO_TABLE = /^(binary|ucs2|utf)/;

interface Collation {
  readonly id: number;
  readonly name: string;
  readonly charset: string;
}

const mysql = await startMysql();
await mysql.newDatabase();
await mysql.sql("SET sql_mode = ''; CREATE TABLE byte (n INT PRIMARY KEY); INSERT INTO byte VALUES ?", [
  Array.from({ length: 256 }, (_, n) => [n]),
]);

/** Of the byte sequences within the bounds, in order, those that convert to exactly one character. */
async function convert(
  { charset, name }: Collation,
  bounds: [number, number][],
): Promise<{ bytes: Buffer; text: string }[]> {
  const bytes = `CHAR(${bounds.map((_, i) => `b${i}.n`).join()})`;
  const text = `CONVERT(CONVERT(${bytes} USING ${charset}) COLLATE ${name} USING utf8mb4)`;
  return mysql.sql(`
    SELECT ${bytes} AS bytes, ${text} AS text FROM ${bounds.map((_, i) => `byte b${i}`).join()}
    WHERE ${bounds.map(([low, high], i) => `b${i}.n BETWEEN ${low} AND ${high}`).join(" AND ")}
      AND CHAR_LENGTH(${text}) = 1 AND CHAR_LENGTH(CONVERT(${bytes} USING ${charset})) = 1
      AND CAST(CONVERT(${bytes} USING ${charset}) AS BINARY) = ${bytes}
    ORDER BY bytes`);
}

async function readRuns(collation: Collation, longest: number) {
  const any: [number, number] = [0, 0xff];
  const characters = [
    ...(await convert(collation, [any])),
    ...(longest > 1 ? await convert(collation, [[0x80, 0xff], any]) : []),
    // The EUC forms of Japanese are the only ones with three bytes, and 0x8F begins them all.
    ...(longest === 3 ? await convert(collation, [[0x8f, 0x8f], any, any]) : []),
  ];
  const runs: Record<string, string> = {};
  let run = "";
  let next = -1;
  for (const { bytes, text } of characters) {
    const code = bytes.readUIntBE(0, bytes.length);
    if (code !== next || code % 256 === 0) runs[(run = bytes.toString("hex"))] = "";
    runs[run] += text;
    next = code + 1;
  }
  return runs;
}

async function readRanges(collation: Collation) {
  const letter: [number, number] = [0x81, 0xfe];
  const digit: [number, number] = [0x30, 0x39];
  const codePoints = new Int32Array(126 * 10 * 126 * 10).fill(-1);
  for (const { bytes, text } of await convert(collation, [letter, digit, letter, digit])) {
    codePoints[fourByteIndex(viewOf(bytes), 0)] = text === "?" ? 0 : text.codePointAt(0)!;
  }
  const ranges: number[][] = [];
  codePoints.forEach((codePoint, index) => {
    const previous = codePoints[index - 1] ?? Number.NaN;
    if (codePoint !== (previous > 0 ? previous + 1 : previous)) ranges.push([index, codePoint]);
  });
  return ranges;
}

/** Characters that would be invisible in an editor, or reorder its text, are escaped. */
function save(name: string, value: object) {
  const escape = (text: string) =>
    text.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  writeFileSync(DIRECTORY + name, JSON.stringify(value).replace(/(?! )[\p{C}\p{Z}]/gu, escape));
}

const collationIds: Record<string, number[]> = {};
const codePages: Record<string, object> = {};
for (const { Charset: charset, Maxlen: longest } of await mysql.sql("SHOW CHARACTER SET")) {
  const collations: Collation[] = await mysql.sql(
    `SELECT ID AS id, COLLATION_NAME AS name, CHARACTER_SET_NAME AS charset FROM information_schema.COLLATIONS
     WHERE CHARACTER_SET_NAME = ? ORDER BY IS_DEFAULT DESC, ID`,
    [charset],
  );
  for (const collation of collations) {
    const page = NEEDS_NO_TABLE.test(charset)
      ? undefined
      : { runs: await readRuns(collation, longest), ranges: longest === 4 ? await readRanges(collation) : undefined };
    // A few collations convert otherwise than the rest of their character set, and get a page under their own name.
    const name = charset in codePages && !isDeepStrictEqual(page, codePages[charset]) ? collation.name : charset;
    if (page !== undefined) codePages[name] = page;
    (collationIds[name] ??= []).push(collation.id);
  }
}
await mysql.destroy();

mkdirSync(DIRECTORY, { recursive: true });
save("collation-ids.json", collationIds);
save("code-pages.json", codePages);
execFileSync("npx", ["oxfmt", DIRECTORY]);
