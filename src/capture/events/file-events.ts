import { versionNumber } from "../../mysql/server-facts.ts";
import { HEADER } from "./event.ts";
import type { BinlogEvent } from "./event.ts";

/** The body of a FORMAT_DESCRIPTION: format u16 | server version (50 bytes) | when the server started u32, or 0. */
const AT = { VERSION: 2, SERVER_START: 52 } as const;

/** What the event that opens a binary log file says of it. */
export interface FileStart {
  /** Of the server that wrote it. */
  readonly version: number;
  /** In seconds. */
  readonly createdAt: number;
  /** Whether the server had just started. It does not say so to a reader that has some of the file already. */
  readonly isFirstOfRun: boolean;
}

export function readFileStart({ bytes, start }: BinlogEvent): FileStart {
  const body = start + HEADER.LENGTH;
  return {
    version: versionNumber(bytes.toString("latin1", body + AT.VERSION, body + AT.SERVER_START)),
    createdAt: bytes.readUInt32LE(start),
    isFirstOfRun: bytes.readUInt32LE(body + AT.SERVER_START) !== 0,
  };
}

/** The body of a ROTATE is a position u64, and the name of the file whose events follow. */
export const readNextFileName = ({ bytes, start, end }: BinlogEvent): string =>
  bytes.toString("utf8", start + HEADER.LENGTH + 8, end);
