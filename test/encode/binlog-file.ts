import { expect } from "vitest";
import { EventType, HEADER } from "../../src/capture/events/event.ts";
import type { BinlogEvent } from "../../src/capture/events/event.ts";
import { rowsTableId, writeRows } from "../../src/capture/events/rows.ts";
import { TableMaps } from "../../src/capture/events/table-map.ts";
import type { TableMap } from "../../src/capture/events/table-map.ts";
import { ByteWriter } from "../../src/model/bytes/byte-writer.ts";
import type { Mysql } from "../support/mysql.ts";
import { selectAsWire } from "../support/oracle.ts";

const MAGIC_SIZE = 4;
const CHECKSUM_SIZE = 4;
const ROWS_TYPES = Object.entries(EventType).flatMap(([name, type]) => (/_ROWS/.test(name) ? [type as number] : []));

export interface LoggedRows {
  readonly mapEvent: BinlogEvent;
  readonly event: BinlogEvent;
}

/** Runs the statements or the function, and reads the rows events that they left in the server's own file. */
export async function logged(mysql: Mysql, work: string | (() => unknown)): Promise<LoggedRows[]> {
  await mysql.source.sql("FLUSH LOCAL BINARY LOGS");
  await (typeof work === "string" ? mysql.sql(work) : work());
  const file = (await mysql.source.sql("SHOW BINARY LOGS")).at(-1).Log_name;
  const bytes = await mysql.source.readLog(file);
  const mapEvents = new Map<number, BinlogEvent>();
  const found: LoggedRows[] = [];
  for (let start = MAGIC_SIZE; start < bytes.length;) {
    const next = start + bytes.readUInt32LE(start + HEADER.SIZE);
    const event = { type: bytes[start + HEADER.TYPE], bytes, start, end: next - CHECKSUM_SIZE };
    if (event.type === EventType.TABLE_MAP) mapEvents.set(rowsTableId(event), event);
    if (ROWS_TYPES.includes(event.type)) found.push({ mapEvent: mapEvents.get(rowsTableId(event))!, event });
    start = next;
  }
  return found;
}

const maps = new TableMaps();
const strictUtf8 = new TextDecoder("utf-8", { fatal: true });

export const mapOf = ({ mapEvent }: LoggedRows): TableMap => maps.read(mapEvent);

/** The text of each change. Each starts in a full buffer of dirt, so that a write without room shows. */
export function decode(rows: readonly LoggedRows[]): string[] {
  const written: ByteWriter[] = [];
  const sink = {
    out: new ByteWriter(0),
    beginChange() {
      written.push((sink.out = new TightWriter(0)));
    },
  };
  for (const each of rows) writeRows(mapOf(each), each.event, sink);
  return written.map((out) => strictUtf8.decode(out.written()));
}

class TightWriter extends ByteWriter {
  override resize(capacity: number) {
    super.resize(capacity);
    this.bytes.fill(0xff, this.length);
  }
}

export const changesOf = async (mysql: Mysql, work: string | (() => unknown)) =>
  decode(await logged(mysql, work)).map((text) => JSON.parse(text));

/** Applies the changes by key, checking each `before`, and compares every table that they touch with SELECT. */
export async function expectReplayToMatch(mysql: Mysql, changes: any[]) {
  const tables = new Map<string, Map<string, object[]>>();
  for (const { schema, table, key, before, after } of changes) {
    const name = JSON.stringify([schema, table]);
    const rows = tables.get(name) ?? new Map<string, object[]>();
    tables.set(name, rows);
    if (key !== null) expect(before ?? after).toMatchObject(key);
    if (before !== undefined) expect(rows.get(JSON.stringify(key ?? before))?.pop()).toEqual(before);
    if (after === undefined) continue;
    const id = JSON.stringify(key ?? after);
    rows.set(id, [...(rows.get(id) ?? []), after]);
    if (key !== null) expect(rows.get(id)).toHaveLength(1);
  }
  expect(tables.size).toBeGreaterThan(0);
  for (const [name, rows] of tables) {
    const [schema, table] = JSON.parse(name);
    expect(sorted([...rows.values()].flat()), name).toEqual(sorted(await selectAsWire(mysql, schema, table)));
  }
}

const sorted = (rows: object[]) =>
  rows
    .map((row) => ({ row, text: JSON.stringify(row) }))
    .toSorted((a, b) => (a.text < b.text ? -1 : 1))
    .map(({ row }) => row);
