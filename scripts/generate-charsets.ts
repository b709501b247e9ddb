// Asks a real server for its collation ids and for what it converts every character to, and writes the answers to
// src/binlog/charsets/generated. Run it on the newest server: MYSQL_VERSION=9.6.0 npx tsx scripts/generate-charsets.ts
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { fourByteIndex } from "../src/binlog/charsets/code-page.ts";
import { startMysql } from "../test/support/mysql.ts";

const DIRECTORY = fileURLToPath(new URL("../src/binlog/charsets/generated/", import.meta.url));
const NEEDS_NO_TABLE = /^(binary|ucs2|utf)/;

const mysql = await startMysql();
await mysql.newDatabase();
await mysql.sql("SET sql_mode = ''; CREATE TABLE byte (n INT PRIMARY KEY); INSERT INTO byte VALUES ?", [
  Array.from({ length: 256 }, (_, n) => [n]),
]);

/** Of the byte sequences within the bounds, in order, those that convert to exactly one character. */
async function convert(charset: string, bounds: [number, number][]): Promise<{ bytes: Buffer; text: string }[]> {
  const bytes = `CHAR(${bounds.map((_, i) => `b${i}.n`).join()})`;
  const text = `CONVERT(CONVERT(${bytes} USING ${charset}) USING utf8mb4)`;
  return mysql.sql(`
    SELECT ${bytes} AS bytes, ${text} AS text FROM ${bounds.map((_, i) => `byte b${i}`).join()}
    WHERE ${bounds.map(([low, high], i) => `b${i}.n BETWEEN ${low} AND ${high}`).join(" AND ")}
      AND CHAR_LENGTH(${text}) = 1 AND CHAR_LENGTH(CONVERT(${bytes} USING ${charset})) = 1
      AND CAST(CONVERT(${bytes} USING ${charset}) AS BINARY) = ${bytes}
    ORDER BY bytes`);
}

async function readRuns(charset: string, longest: number) {
  const any: [number, number] = [0, 0xff];
  const characters = [
    ...(await convert(charset, [any])),
    ...(longest > 1 ? await convert(charset, [[0x80, 0xff], any]) : []),
    // The EUC forms of Japanese are the only ones with three bytes, and 0x8F begins them all.
    ...(longest === 3 ? await convert(charset, [[0x8f, 0x8f], any, any]) : []),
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

async function readRanges(charset: string) {
  const letter: [number, number] = [0x81, 0xfe];
  const digit: [number, number] = [0x30, 0x39];
  const codePoints = new Int32Array(126 * 10 * 126 * 10).fill(-1);
  for (const { bytes, text } of await convert(charset, [letter, digit, letter, digit])) {
    codePoints[fourByteIndex(bytes, 0)] = text === "?" ? 0 : text.codePointAt(0)!;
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
for (const { Charset: name, Maxlen: longest } of await mysql.sql("SHOW CHARACTER SET")) {
  const collations: { Id: number }[] = await mysql.sql("SHOW COLLATION WHERE Charset = ?", [name]);
  collationIds[name] = collations.map(({ Id }) => Id).toSorted((a, b) => a - b);
  if (NEEDS_NO_TABLE.test(name)) continue;
  codePages[name] = { runs: await readRuns(name, longest), ranges: longest === 4 ? await readRanges(name) : undefined };
}
await mysql.destroy();

mkdirSync(DIRECTORY, { recursive: true });
save("collation-ids.json", collationIds);
save("code-pages.json", codePages);
execFileSync("npx", ["oxfmt", DIRECTORY]);
