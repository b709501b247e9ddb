import { afterAll, beforeEach, expect, test } from "vitest";
import { HEADER } from "../../src/capture/events/event.ts";
import { writeRows } from "../../src/capture/events/rows.ts";
import { ByteWriter } from "../../src/model/bytes/byte-writer.ts";
import { startMysql } from "../support/mysql.ts";
import { decode, logged, mapOf } from "./binlog-file.ts";
import type { LoggedRows } from "./binlog-file.ts";

const mysql = await startMysql(["--max-allowed-packet=128M"]);
afterAll(() => mysql.destroy());

let schema: string;
beforeEach(async () => {
  schema = await mysql.newDatabase();
  await mysql.sql(`
    SET GLOBAL binlog_row_metadata = FULL, SESSION binlog_row_image = FULL, binlog_row_value_options = '';
    CREATE TABLE t (id INT PRIMARY KEY, n INT, body LONGTEXT COLLATE utf8mb4_bin, doc JSON);
    INSERT INTO t VALUES (1, 1, 'secret', JSON_OBJECT('a', 'secret', 'b', REPEAT('secret', 50)))`);
});

/** The map itself must be readable, since a table that is not captured never halts the feed. */
function expectHalt([rows]: LoggedRows[], reason: string, table = "t") {
  const map = mapOf(rows);
  const sink = { out: new ByteWriter(), beginChange() {} };
  const message = expect.not.stringContaining("secret");
  expect(() => writeRows(map, rows.event, sink)).toThrow(
    expect.objectContaining({ name: "Halt", reason, details: { schema, table }, message }),
  );
}

test.each([
  ["SET binlog_row_image = MINIMAL; INSERT INTO t (id) VALUES (2)", "binlog_row_image_not_full"],
  ["SET binlog_row_image = MINIMAL; UPDATE t SET n = 2", "binlog_row_image_not_full"],
  ["SET binlog_row_image = MINIMAL; DELETE FROM t", "binlog_row_image_not_full"],
  ["SET binlog_row_image = NOBLOB; UPDATE t SET n = 2", "binlog_row_image_not_full"],
  ["SET GLOBAL binlog_row_metadata = MINIMAL; DELETE FROM t", "binlog_row_metadata_not_full"],
  [
    "SET binlog_row_value_options = PARTIAL_JSON; UPDATE t SET doc = JSON_SET(doc, '$.a', 1)",
    "binlog_row_value_options_not_empty",
  ],
])("%s halts with %s", async (statements, reason) => {
  expectHalt(await logged(mysql, statements), reason);
});

test("an update with a whole before image and a partial after image halts", async () => {
  await mysql.sql("ALTER TABLE t DROP PRIMARY KEY; SET binlog_row_image = MINIMAL");
  expectHalt(await logged(mysql, "UPDATE t SET n = 2"), "binlog_row_image_not_full");
});

test.each([
  ["type", [3, 3, 252, 245], [3, 3, 252, 200]],
  ["collation", [1, 46, 4], [1, 100, 4]],
])("a %s from the future halts only when its rows are written", async (_, known, unknown) => {
  const rows = await logged(mysql, "DELETE FROM t");
  const { bytes, start, end } = rows[0].mapEvent;
  const map = bytes.subarray(start + HEADER.LENGTH, end);
  map.set(unknown, map.indexOf(Buffer.from(known)));
  expectHalt(rows, "unsupported_event");
});

test("a flag from the future halts", async () => {
  const rows = await logged(mysql, "DELETE FROM t");
  rows[0].event.bytes[rows[0].event.start + HEADER.LENGTH + 7] = 1;
  expectHalt(rows, "unsupported_event");
});

test("a number that JSON cannot hold halts", async () => {
  const rows = await logged(mysql, "CREATE TABLE reals (d DOUBLE); INSERT INTO reals VALUES (1.5)");
  expect(decode(rows)[0]).toContain('{"d":1.5}');
  rows[0].event.bytes.writeDoubleLE(Number.NaN, rows[0].event.end - 8);
  expectHalt(rows, "unsupported_event", "reals");
});

test("a row whose JSON no client could parse halts", async () => {
  await mysql.sql("CREATE TABLE big (body LONGTEXT) ENGINE = BLACKHOLE");
  expectHalt(await logged(mysql, "INSERT INTO big VALUES (REPEAT('\\0', 81 << 20))"), "limit_exceeded", "big");
});
