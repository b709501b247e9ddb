import type { Socket } from "node:net";
import { encodeGtidSet } from "../../model/gtid/gtid-encoding.ts";
import type { GtidSet } from "../../model/gtid/gtid-set.ts";
import { MAX_PACKET } from "../../mysql/packet-reader.ts";
import type { Session } from "../../mysql/session.ts";

const COM_BINLOG_DUMP_GTID = 0x1e;
const FIRST_EVENT_POSITION = 4n;
/** A year, the most allowed: our own back-pressure must never make the server give up on us. */
const WRITE_TIMEOUT_SECONDS = 31_536_000;

/** Asks for every transaction that is not in `have`. From here on the session is good for nothing but its socket. */
export async function startDump(
  session: Session,
  serverId: number,
  heartbeatPeriodMs: number,
  have: GtidSet,
): Promise<Socket> {
  const nanoseconds = Math.round(heartbeatPeriodMs * 1e6);
  // 'NONE' says that we understand checksums, and concerns only the first event. The rest keep those of their file.
  await session.query(
    `SET @source_binlog_checksum = 'NONE', @master_binlog_checksum = 'NONE',
         @source_heartbeat_period = ?, @master_heartbeat_period = ?, SESSION net_write_timeout = ?`,
    [nanoseconds, nanoseconds, WRITE_TIMEOUT_SECONDS],
  );

  // command u8 | flags u16 | server id u32 | file name length u32 | position u64 | set length u32 | set
  const set = encodeGtidSet(have);
  const command = Buffer.concat([Buffer.alloc(23), set]);
  command.writeUInt8(COM_BINLOG_DUMP_GTID, 0);
  command.writeUInt32LE(serverId, 3);
  command.writeBigUInt64LE(FIRST_EVENT_POSITION, 11);
  command.writeUInt32LE(set.length, 19);

  const socket = session.takeSocket();
  for (let at = 0, sequence = 0; at <= command.length; at += MAX_PACKET, sequence++) {
    const payload = command.subarray(at, at + MAX_PACKET);
    const header = Buffer.of(0, 0, 0, sequence);
    header.writeUIntLE(payload.length, 0, 3);
    socket.write(Buffer.concat([header, payload]));
  }
  return socket;
}
