import { decodeGtidSet } from "../../model/gtid/gtid-encoding.ts";
import type { GtidSet } from "../../model/gtid/gtid-set.ts";
import { versionNumber } from "../../mysql/server-facts.ts";
import { HEADER } from "./event.ts";
import type { BinlogEvent } from "./event.ts";

/** The body of a FORMAT_DESCRIPTION: format u16 | server version (50 bytes) | more. */
const AT = { VERSION: 2, VERSION_END: 52 } as const;

/** What the event that opens a binary log file says of it. */
export interface FileStart {
  /** Of the server that wrote it. */
  readonly version: number;
  /** In seconds. */
  readonly createdAt: number;
}

export function readFileStart({ bytes, start }: BinlogEvent): FileStart {
  const body = start + HEADER.LENGTH;
  return {
    version: versionNumber(bytes.toString("latin1", body + AT.VERSION, body + AT.VERSION_END)),
    createdAt: bytes.readUInt32LE(start),
  };
}

/** The body of a ROTATE is a position u64, and the name of the file whose events follow. */
export const readNextFileName = ({ bytes, start, end }: BinlogEvent): string =>
  bytes.toString("utf8", start + HEADER.LENGTH + 8, end);

/** The body of a PREVIOUS_GTIDS: the transactions of all the files before this one. */
export const readPreviousGtids = ({ bytes, start, end }: BinlogEvent): GtidSet =>
  decodeGtidSet(bytes.subarray(start + HEADER.LENGTH, end));
