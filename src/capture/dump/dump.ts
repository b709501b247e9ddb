import type { Socket } from "node:net";
import { encodeGtidSet } from "../../model/gtid/gtid-encoding.ts";
import type { GtidSet } from "../../model/gtid/gtid-set.ts";
import { judgeFailure } from "../../mysql/failures.ts";
import { MAX_PACKET } from "../../mysql/packet-reader.ts";
import type { Session } from "../../mysql/session.ts";

const Command = { DUMP: 0x12, DUMP_GTID: 0x1e } as const;
const FIRST_EVENT_POSITION = 4;
/** A year, the most allowed: our own back-pressure must never make the server give up on us. */
const WRITE_TIMEOUT_SECONDS = 31_536_000;

/**
 * Asks for every transaction that is not in `have`, and gives the socket on which the events arrive. The session can
 * run no more queries.
 */
export function startDump(
  session: Session,
  serverId: number,
  heartbeatPeriodMs: number,
  have: GtidSet,
): Promise<Socket> {
  // command u8 | flags u16 | server id u32 | file name length u32 | position u64 | set length u32 | set
  const set = encodeGtidSet(have);
  const command = Buffer.concat([Buffer.alloc(23), set]);
  command.writeUInt8(Command.DUMP_GTID, 0);
  command.writeUInt32LE(serverId, 3);
  command.writeUInt32LE(FIRST_EVENT_POSITION, 11);
  command.writeUInt32LE(set.length, 19);
  return send(session, command, heartbeatPeriodMs);
}

/** Asks for a file and those after it. With server id 0 the dump evicts no replica, and ends where the binary log does. */
export function startFileDump(session: Session, name: string): Promise<Socket> {
  // command u8 | position u32 | flags u16 | server id u32 | file name
  const command = Buffer.concat([Buffer.alloc(11), Buffer.from(name)]);
  command.writeUInt8(Command.DUMP, 0);
  command.writeUInt32LE(FIRST_EVENT_POSITION, 1);
  return send(session, command, 0);
}

async function send(session: Session, command: Buffer, heartbeatPeriodMs: number): Promise<Socket> {
  const nanoseconds = Math.round(heartbeatPeriodMs * 1e6);
  // 'NONE' says that we understand checksums, and concerns only the first event. The rest keep those of their file.
  await session.query(
    `SET @source_binlog_checksum = 'NONE', @master_binlog_checksum = 'NONE',
         @source_heartbeat_period = ?, @master_heartbeat_period = ?, SESSION net_write_timeout = ?`,
    [nanoseconds, nanoseconds, WRITE_TIMEOUT_SECONDS],
  );

  const socket = session.takeSocket();
  for (let at = 0, sequence = 0; at <= command.length; at += MAX_PACKET, sequence++) {
    const payload = command.subarray(at, at + MAX_PACKET);
    const header = Buffer.of(0, 0, 0, sequence);
    header.writeUIntLE(payload.length, 0, 3);
    socket.write(Buffer.concat([header, payload]));
  }
  return socket;
}

/**
 * Reads the socket, and turns its failures into an `Interruption` or a `Halt`. An error thrown by the caller's loop is
 * left as it is.
 */
export async function* chunksOf(socket: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  try {
    yield* socket;
  } catch (error) {
    throw judgeFailure(error);
  }
}
