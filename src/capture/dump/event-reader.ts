import { Halt } from "../../model/halts.ts";
import { Interruption } from "../../model/interruption.ts";
import { judgeDumpError } from "../../mysql/failures.ts";
import { MAX_PACKET, PacketReader } from "../../mysql/packet-reader.ts";
import { EventType, HEADER } from "../events/event.ts";
import type { BinlogEvent } from "../events/event.ts";
import { EventChecksums } from "./event-checksums.ts";
import { LargeEvent, damagedEvent } from "./large-event.ts";

const Marker = { EVENT: 0x00, EOF: 0xfe, ERROR: 0xff } as const;
const CRC_BYTES = 4;
const Checksum = { NONE: 0, CRC32: 1 } as const;

/** Turns the bytes of a dump into events whose length and checksum are right. */
export class EventReader {
  readonly #packets = new PacketReader();
  readonly #checksums = new EventChecksums();
  readonly #spillPath: string;
  /** Each FORMAT_DESCRIPTION sets this for its file. */
  #checksumBytes = 0;
  #hasSeenFormat = false;
  #largeArriving: LargeEvent | undefined;
  #largeFinished: LargeEvent | undefined;

  constructor(spillPath: string) {
    this.#spillPath = spillPath;
  }

  push(chunk: Buffer): void {
    this.#packets.push(chunk);
    this.#checksums.begin(chunk);
  }

  /** The next event, if all of it has arrived. Its bytes are valid until the next call. */
  next(): BinlogEvent | undefined {
    this.#largeFinished?.discard();
    this.#largeFinished = undefined;
    while (this.#packets.next()) {
      const { bytes, start, end } = this.#packets;
      const goesOn = end - start === MAX_PACKET;
      if (this.#largeArriving !== undefined) {
        this.#largeArriving.add(bytes.subarray(start, end));
        if (goesOn) continue;
        [this.#largeFinished, this.#largeArriving] = [this.#largeArriving, undefined];
        return this.#largeFinished.finish(this.#checksumBytes);
      }
      if (bytes[start] !== Marker.EVENT) throw endOfDump(bytes.subarray(start, end));
      if (!goesOn) return this.#verify(bytes, start + 1, end);
      this.#largeArriving = new LargeEvent(bytes.subarray(start + 1, end), this.#spillPath);
    }
    this.#verifyArriving();
    return undefined;
  }

  /**
   * Checks the length of a packet that is still arriving. If that were damaged, the packet would swallow all that
   * follows, and heartbeats would keep the stream from timing out.
   */
  #verifyArriving(): void {
    const { length, payload } = this.#packets.arriving() ?? {};
    if (payload === undefined) return;
    const hasHeader = payload[0] === Marker.EVENT && payload.length > HEADER.LENGTH;
    const expected =
      this.#largeArriving?.missingBytes ?? (hasHeader ? 1 + payload.readUInt32LE(1 + HEADER.SIZE) : undefined);
    if (expected !== undefined && length !== Math.min(expected, MAX_PACKET)) throw damagedEvent();
  }

  #verify(bytes: Buffer, start: number, end: number): BinlogEvent {
    const size = end - start;
    if (size < HEADER.LENGTH + this.#checksumBytes || bytes.readUInt32LE(start + HEADER.SIZE) !== size)
      throw damagedEvent();
    const type = bytes[start + HEADER.TYPE]!;
    // A FORMAT_DESCRIPTION has a checksum even when it says that the rest of its file has none.
    const checksumBytes = type === EventType.FORMAT_DESCRIPTION ? CRC_BYTES : this.#checksumBytes;
    if (checksumBytes > 0 && !this.#checksums.isSound(bytes, start, end)) throw damagedEvent();
    if (type === EventType.FORMAT_DESCRIPTION) {
      this.#checksumBytes = checksumBytesOf(bytes[end - CRC_BYTES - 1]!);
      this.#hasSeenFormat = true;
    } else if (!this.#hasSeenFormat && type !== EventType.ROTATE && type !== EventType.HEARTBEAT) {
      // Nothing else comes this early, and no checksum is known yet that could show a damaged type.
      throw damagedEvent();
    }
    return { type, bytes, start, end: end - checksumBytes };
  }
}

function checksumBytesOf(algorithm: number): number {
  if (algorithm === Checksum.NONE) return 0;
  if (algorithm === Checksum.CRC32) return CRC_BYTES;
  throw new Halt("unsupported_event", "The binary log uses an unknown checksum.", { algorithm });
}

/** An error packet is: marker u8 | errno u16 | '#' and SQLSTATE | text. */
function endOfDump(packet: Buffer): Halt | Interruption {
  if (packet[0] === Marker.EOF) return new Interruption("MySQL ended the stream.");
  if (packet[0] !== Marker.ERROR || packet.length < 3) return damagedEvent();
  return judgeDumpError(packet.readUInt16LE(1), packet.toString("latin1", 3));
}
