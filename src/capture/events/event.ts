import type { RowOp } from "../../model/messages.ts";

export const EventType = {
  QUERY: 2,
  STOP: 3,
  ROTATE: 4,
  INTVAR: 5,
  APPEND_BLOCK: 9,
  DELETE_FILE: 11,
  RAND: 13,
  USER_VAR: 14,
  FORMAT_DESCRIPTION: 15,
  XID: 16,
  BEGIN_LOAD_QUERY: 17,
  EXECUTE_LOAD_QUERY: 18,
  TABLE_MAP: 19,
  WRITE_ROWS_V1: 23,
  UPDATE_ROWS_V1: 24,
  DELETE_ROWS_V1: 25,
  INCIDENT: 26,
  HEARTBEAT: 27,
  IGNORABLE: 28,
  ROWS_QUERY: 29,
  WRITE_ROWS: 30,
  UPDATE_ROWS: 31,
  DELETE_ROWS: 32,
  GTID: 33,
  ANONYMOUS_GTID: 34,
  PREVIOUS_GTIDS: 35,
  TRANSACTION_CONTEXT: 36,
  VIEW_CHANGE: 37,
  XA_PREPARE: 38,
  PARTIAL_UPDATE_ROWS: 39,
  TRANSACTION_PAYLOAD: 40,
  TAGGED_GTID: 42,
} as const;

/** The header: timestamp u32, type u8, server id u32, size u32, next position u32, flags u16. */
export const HEADER = { TYPE: 4, SERVER_ID: 5, SIZE: 9, POSITION: 13, FLAGS: 17, LENGTH: 19 } as const;

/** The server itself writes no event past 1 GiB. A compressed transaction is streamed, and is exempt. */
export const MAX_EVENT_BYTES = 2 ** 30;

/** One event whose checksum has been verified. `bytes` is borrowed: copy what must outlive the call. */
export interface BinlogEvent {
  readonly type: number;
  readonly bytes: Buffer;
  /** Where the header starts. The body starts `HEADER.LENGTH` bytes later. */
  readonly start: number;
  /** Where the body ends. A checksum, if any, lies beyond. */
  readonly end: number;
  /** Set on a compressed transaction too large for memory: `bytes` holds its header only, and this reads its body. */
  readonly spilled?: Iterable<Buffer>;
}

const ROW_OPS_BY_TYPE = new Map<number, RowOp>([
  [EventType.WRITE_ROWS, "insert"],
  [EventType.WRITE_ROWS_V1, "insert"],
  [EventType.UPDATE_ROWS, "update"],
  [EventType.UPDATE_ROWS_V1, "update"],
  [EventType.PARTIAL_UPDATE_ROWS, "update"],
  [EventType.DELETE_ROWS, "delete"],
  [EventType.DELETE_ROWS_V1, "delete"],
]);

/** What an event does to its rows. Undefined for one that holds no rows. */
export const rowOpOf = ({ type }: BinlogEvent): RowOp | undefined => ROW_OPS_BY_TYPE.get(type);

export const isRowsEvent = (event: BinlogEvent): boolean => rowOpOf(event) !== undefined;

/** The body of an XA_PREPARE opens with this flag. Such a transaction is committed at once, and never waits. */
export const isOnePhaseCommit = ({ bytes, start }: BinlogEvent): boolean => bytes[start + HEADER.LENGTH] !== 0;
