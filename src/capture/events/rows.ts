import {
  addChangedColumns,
  ChangeTooLarge,
  eraseValues,
  MAX_CHANGE_BYTES,
  writeLoggedRows,
} from "../../encode/row-loop.ts";
import { ByteReader, littleEndian, Undecodable } from "../../model/bytes/byte-reader.ts";
import { Halt } from "../../model/halts.ts";
import type { HaltReason } from "../../model/halts.ts";
import type { ChangeSink } from "../../model/layout/change-sink.ts";
import type { RowOp } from "../../model/messages.ts";
import { EventType, HEADER, rowOpOf } from "./event.ts";
import type { BinlogEvent } from "./event.ts";
import { FLAGS_SIZE, TABLE_ID_SIZE } from "./table-map.ts";
import type { TableMap } from "./table-map.ts";

export const RowsFlag = {
  STMT_END: 0x01,
  NO_FOREIGN_KEY_CHECKS: 0x02,
  RELAXED_UNIQUE_CHECKS: 0x04,
  COMPLETE_ROWS: 0x08,
  /** From MySQL 9.6: the server ran the foreign keys' actions itself, and logged their rows. */
  SQL_FOREIGN_KEYS: 0x10,
} as const;

const KNOWN_FLAGS = Object.values<number>(RowsFlag).reduce((all, flag) => all | flag);

export const rowsTableId = (event: BinlogEvent): number => readOpening(event, 0, TABLE_ID_SIZE);

export const rowsFlags = (event: BinlogEvent): number => readOpening(event, TABLE_ID_SIZE, FLAGS_SIZE);

function readOpening({ bytes, start, end }: BinlogEvent, offset: number, size: number): number {
  const at = start + HEADER.LENGTH + offset;
  if (at + size > end) throw new Halt("unsupported_event", "A rows event cannot be read: it ends too soon.");
  return littleEndian(bytes, at, size);
}

/** Writes a change for each row of the event. */
export function writeRows(map: TableMap, event: BinlogEvent, sink: ChangeSink): void {
  try {
    const op = operationOf(map, event);
    if (map.columnNames === undefined) throw halt("binlog_row_metadata_not_full", map, "were logged without names");
    const rows = openRows(map, event, op);
    writeLoggedRows(sink, map.definition.plan(), map.definition.valueSizes(), op, rows);
  } catch (error) {
    if (error instanceof Undecodable) throw halt("unsupported_event", map, `cannot be read: ${error.message}`);
    if (!(error instanceof ChangeTooLarge)) throw error;
    throw halt("limit_exceeded", map, `include one whose JSON is over ${MAX_CHANGE_BYTES / 2 ** 20} MiB`);
  }
}

/** Adds the index of each column that an update changed in some row, or of every column if that cannot be told. */
export function collectChangedColumns(map: TableMap, event: BinlogEvent, into: Set<number>): void {
  const { definition } = map;
  try {
    addChangedColumns(into, definition.valueSizes(), openRows(map, event, operationOf(map, event)));
  } catch (error) {
    if (!(error instanceof Undecodable || error instanceof Halt)) throw error;
    for (let i = 0; i < definition.columnCount; i++) into.add(i);
  }
}

/**
 * A copy of the event without the values of the columns that its table leaves out. Where those cannot be found, it
 * keeps only as much as makes `writeRows` halt for the same reason.
 */
export function eraseLeftOutValues(map: TableMap, { type, bytes, start, end }: BinlogEvent): BinlogEvent {
  const copy = { type, bytes: Buffer.from(bytes.subarray(start, end)), start: 0, end: end - start };
  const opening = HEADER.LENGTH + TABLE_ID_SIZE + FLAGS_SIZE;
  const reader = new ByteReader(copy.bytes, HEADER.LENGTH);
  try {
    if (map.columnNames === undefined) return { ...copy, end: opening };
    const op = operationOf(map, copy);
    eraseValues(map.definition.leftOut, map.definition.valueSizes(), op, openRows(map, copy, op, reader));
    return copy;
  } catch (error) {
    if (!(error instanceof Undecodable || error instanceof Halt)) throw error;
    return { ...copy, end: error instanceof Halt ? Math.max(reader.at, opening) : opening };
  }
}

function operationOf(map: TableMap, event: BinlogEvent): RowOp {
  if (event.type === EventType.PARTIAL_UPDATE_ROWS) {
    throw halt("binlog_row_value_options_not_empty", map, "were logged as edits to their JSON documents");
  }
  const op = rowOpOf(event);
  if (op === undefined) throw new Undecodable(`event type ${event.type} holds no rows`);
  return op;
}

/**
 * Steps over all that precedes the rows: table id, flags, extra data (its size u16, which counts itself; not in V1),
 * the column count, and for each image a bitmap of the columns that it holds.
 */
function openRows(
  map: TableMap,
  event: BinlogEvent,
  op: RowOp,
  reader = new ByteReader(event.bytes, event.start + HEADER.LENGTH, event.end),
): ByteReader {
  reader.skip(TABLE_ID_SIZE);
  if ((reader.uint(FLAGS_SIZE) & ~KNOWN_FLAGS) !== 0) throw new Undecodable("the event has an unknown flag");
  if (event.type >= EventType.WRITE_ROWS) reader.skip(reader.uint(2) - 2);
  const count = reader.packed();
  if (count !== map.definition.columnCount) throw new Undecodable("the event does not match its table map");
  if (!holdsAll(reader, count) || (op === "update" && !holdsAll(reader, count))) {
    throw halt("binlog_row_image_not_full", map, "were logged with columns left out");
  }
  return reader;
}

function holdsAll(bitmap: ByteReader, count: number): boolean {
  for (let left = count; left > 0; left -= 8) {
    const wanted = (1 << Math.min(left, 8)) - 1;
    if ((bitmap.uint(1) & wanted) !== wanted) return false;
  }
  return true;
}

function halt(reason: HaltReason, { schema, table }: TableMap, problem: string): Halt {
  return new Halt(reason, `The rows of ${schema}.${table} ${problem}.`, { schema, table });
}
