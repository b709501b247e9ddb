import { crc32 } from "node:zlib";
import { PACKET_HEADER, payloadSize } from "../../mysql/packet-reader.ts";

/** The CRC-32 of any bytes followed by their own CRC-32. */
export const CRC_RESIDUE = 0x21_44_df_1c;

/** A packet's header and its marker, which are all that lies between two events. */
const BETWEEN = PACKET_HEADER + 1;
/** Feeding a zero and then these four bytes to a CRC that stands at the residue resets it to its initial value. */
const RESTART = 0x80_fd_fb_ab;

const run = Buffer.allocUnsafeSlow(256 << 10);
const words = new DataView(run.buffer);

/**
 * Checks the events of a chunk. Most are too short to be worth a call into zlib, so a run of them is copied, with
 * bytes that restart the CRC between each two, and checked in one call. A CRC is linear, so damage to any one of them
 * carries through to the end. A run that fails is checked again an event at a time, to tell which.
 */
export class EventChecksums {
  #chunk: Buffer | undefined;
  #runEnd = 0;
  #isRunSound = false;

  begin(chunk: Buffer): void {
    this.#chunk = chunk;
    this.#runEnd = 0;
  }

  /**
   * Call for each event in order, with its checksum. An event that spans chunks has been copied, so its `bytes` are not
   * the chunk.
   */
  isSound(bytes: Buffer, start: number, end: number): boolean {
    const mayBeInRun = bytes === this.#chunk && end - start <= run.length;
    if (mayBeInRun && end > this.#runEnd) this.#checkRun(bytes, start, end);
    return (mayBeInRun && this.#isRunSound) || crc32(bytes.subarray(start, end)) === CRC_RESIDUE;
  }

  #checkRun(chunk: Buffer, start: number, firstEnd: number): void {
    const limit = start + chunk.copy(run, 0, start);
    let end = firstEnd;
    while (end + BETWEEN <= limit) {
      const next = end + PACKET_HEADER + payloadSize(chunk, end);
      if (next > limit || next < end + BETWEEN) break;
      words.setUint8(end - start, 0);
      words.setUint32(end - start + 1, RESTART);
      end = next;
    }
    this.#runEnd = end;
    this.#isRunSound = crc32(run.subarray(0, end - start)) === CRC_RESIDUE;
  }
}
