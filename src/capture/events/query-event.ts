import { ByteReader, Undecodable } from "../../model/bytes/byte-reader.ts";
import { Halt } from "../../model/halts.ts";
import { EventType, HEADER } from "./event.ts";
import type { BinlogEvent } from "./event.ts";

/** The body opens with: thread id u32, duration u32, schema length u8, error code u16, status length u16. */
const BODY = { SCHEMA_LENGTH: 8, STATUS_LENGTH: 11, LENGTH: 13 } as const;
/** LOAD DATA adds a file id, two offsets and a mode. */
const LOAD_FIELDS_LENGTH = 13;
const THREAD_SPECIFIC_FLAG = 0x4;
/** The server's default `max_allowed_packet`, and a margin for what it adds. */
const MAX_STATEMENT_BYTES = 80 * 2 ** 20;

/** Status variables carry no length, so each that the server writes before the last one we need is listed. */
const Status = {
  OPTIONS: 0,
  SQL_MODE: 1,
  AUTO_INCREMENT: 3,
  CHARSETS: 4,
  TIME_ZONE: 5,
  CATALOG: 6,
  LOCALE: 7,
  SCHEMA_CHARSET: 8,
  UPDATED_TABLES: 9,
  INVOKER: 11,
  SCHEMAS: 12,
  MICROSECONDS: 13,
  EXPLICIT_DEFAULTS: 16,
  DDL_XID: 17,
} as const;
const SKIPPED_LENGTHS = new Map<number, number>([
  [Status.AUTO_INCREMENT, 4],
  [Status.LOCALE, 2],
  [Status.SCHEMA_CHARSET, 2],
  [Status.UPDATED_TABLES, 8],
  [Status.MICROSECONDS, 3],
  [Status.EXPLICIT_DEFAULTS, 1],
]);
const NO_FOREIGN_KEY_CHECKS = 1 << 26;
const ANSI_QUOTES = 1 << 2;
const NO_BACKSLASH_ESCAPES = 1 << 20;
const STRICT_TRANS_TABLES_OR_ALL = 3 << 21;
const SCHEMAS_UNLISTED = 254;
const UTF8MB4 = 255;

const BEGIN = Buffer.from("BEGIN");

/** What the status variables say of a statement and the session that ran it. */
interface SessionState {
  ansiQuotes: boolean;
  backslashEscapes: boolean;
  isStrict: boolean;
  foreignKeyChecks: boolean;
  /** A collation id that stands for the character set of the text. */
  clientCollation: number;
  /** The schemas of all that the statement opened, through views, triggers and functions too. Empty if unlisted. */
  openedSchemas: string[];
  /** Whether it is DDL that changed something in a transactional engine. */
  isAtomicDdl: boolean;
}

export interface Query extends SessionState {
  /** When the statement began, in seconds, and on which server. A replica logs both as it received them. */
  readonly startedAt: number;
  readonly serverId: number;
  readonly threadId: number;
  /** Whether it used a temporary table, or something else that only its session has. */
  readonly isThreadSpecific: boolean;
  /** The default schema, or "" with none. */
  readonly schema: string;
  readonly sql: Buffer;
}

function statusStart({ type, start }: BinlogEvent): number {
  return start + HEADER.LENGTH + BODY.LENGTH + (type === EventType.EXECUTE_LOAD_QUERY ? LOAD_FIELDS_LENGTH : 0);
}

function statusEnd(event: BinlogEvent): number {
  if (statusStart(event) > event.end) throw new Undecodable("it ends too soon");
  return statusStart(event) + event.bytes.readUInt16LE(event.start + HEADER.LENGTH + BODY.STATUS_LENGTH);
}

/** The status variables are followed by the schema, a NUL and the text. */
const sqlStart = (event: BinlogEvent): number =>
  statusEnd(event) + event.bytes[event.start + HEADER.LENGTH + BODY.SCHEMA_LENGTH]! + 1;

/** Spots the statement that opens nearly every transaction, without allocating. */
export function isBegin(event: BinlogEvent): boolean {
  const start = sqlStart(event);
  if (event.end - start !== BEGIN.length) return false;
  for (let i = 0; i < BEGIN.length; i++) if (event.bytes[start + i] !== BEGIN[i]) return false;
  return true;
}

export function readQuery(event: BinlogEvent): Query {
  const { bytes, start, end } = event;
  const text = sqlStart(event);
  if (text > end) throw new Undecodable("it ends too soon");
  if (end - text > MAX_STATEMENT_BYTES) {
    throw new Halt("limit_exceeded", "A logged statement is over the limit.", { limit: MAX_STATEMENT_BYTES });
  }
  return {
    ...readSession(new ByteReader(bytes, statusStart(event), statusEnd(event))),
    startedAt: bytes.readUInt32LE(start),
    serverId: bytes.readUInt32LE(start + HEADER.SERVER_ID),
    threadId: bytes.readUInt32LE(start + HEADER.LENGTH),
    isThreadSpecific: (bytes.readUInt16LE(start + HEADER.FLAGS) & THREAD_SPECIFIC_FLAG) !== 0,
    schema: bytes.toString("utf8", statusEnd(event), text - 1),
    sql: bytes.subarray(text, end),
  };
}

/** The same event with another statement, which is in UTF-8 whatever the client's character set was. */
export function withSql(event: BinlogEvent, sql: string): BinlogEvent {
  const bytes = Buffer.concat([event.bytes.subarray(event.start, sqlStart(event)), Buffer.from(sql)]);
  const copy = { type: event.type, bytes, start: 0, end: bytes.length };
  readSession(new ByteReader(bytes, statusStart(copy), statusEnd(copy)), (at) => bytes.writeUInt16LE(UTF8MB4, at));
  return copy;
}

/** @param onCollation Hears where the client's collation is. */
function readSession(status: ByteReader, onCollation?: (at: number) => void): SessionState {
  const session: SessionState = {
    ansiQuotes: false,
    backslashEscapes: true,
    isStrict: false,
    foreignKeyChecks: true,
    clientCollation: UTF8MB4,
    openedSchemas: [],
    isAtomicDdl: false,
  };
  while (!status.done) {
    const code = status.uint(1);
    switch (code) {
      case Status.OPTIONS:
        session.foreignKeyChecks = (status.uint(4) & NO_FOREIGN_KEY_CHECKS) === 0;
        break;
      case Status.SQL_MODE: {
        const mode = status.uint(4);
        session.ansiQuotes = (mode & ANSI_QUOTES) !== 0;
        session.backslashEscapes = (mode & NO_BACKSLASH_ESCAPES) === 0;
        session.isStrict = (mode & STRICT_TRANS_TABLES_OR_ALL) !== 0;
        status.skip(4);
        break;
      }
      case Status.CHARSETS:
        onCollation?.(status.at);
        session.clientCollation = status.uint(2);
        status.skip(4);
        break;
      case Status.TIME_ZONE:
      case Status.CATALOG:
        status.skip(status.uint(1));
        break;
      case Status.INVOKER:
        status.skip(status.uint(1));
        status.skip(status.uint(1));
        break;
      case Status.SCHEMAS:
        session.openedSchemas = readSchemas(status);
        break;
      default: {
        const length = SKIPPED_LENGTHS.get(code);
        if (length === undefined) return { ...session, isAtomicDdl: code === Status.DDL_XID };
        status.skip(length);
      }
    }
  }
  return session;
}

/** A count u8, and that many names, each with a NUL after it. */
function readSchemas(status: ByteReader): string[] {
  const count = status.uint(1);
  return Array.from({ length: count === SCHEMAS_UNLISTED ? 0 : count }, () => {
    const start = status.skip(status.bytes.indexOf(0, status.at) + 1 - status.at);
    return status.bytes.toString("utf8", start, status.at - 1);
  });
}
