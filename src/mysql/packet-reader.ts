import { ByteWriter } from "../model/bytes/byte-writer.ts";
import { Halt } from "../model/halts.ts";

/** A payload of exactly this size goes on in the next packet. */
export const MAX_PACKET = 0xff_ff_ff;

/** length u24 | sequence u8 */
export const PACKET_HEADER = 4;

export const payloadSize = (bytes: Buffer, at: number): number =>
  bytes[at]! | (bytes[at + 1]! << 8) | (bytes[at + 2]! << 16);

/** Cuts a byte stream into MySQL packets. One that lies within a chunk is not copied. */
export class PacketReader {
  /** The payload that `next` found lies in `bytes` from `start` to `end`, until the next call. */
  bytes: Buffer = Buffer.alloc(0);
  start = 0;
  end = 0;
  #chunk: Buffer = this.bytes;
  #at = 0;
  /** The reply to a command starts at 1. */
  #sequence = 1;
  readonly #partial = new ByteWriter();

  /** Only once `next` has returned false. */
  push(chunk: Buffer): void {
    this.#chunk = chunk;
    this.#at = 0;
  }

  next(): boolean {
    const chunk = this.#chunk;
    const at = this.#at;
    const partial = this.#partial;
    if (partial.length === 0 && at + PACKET_HEADER <= chunk.length) {
      const end = at + this.#packetSize(chunk, at);
      if (end <= chunk.length) return this.#found(chunk, at, (this.#at = end));
    }
    if (!this.#gather(PACKET_HEADER) || !this.#gather(this.#packetSize(partial.bytes, 0))) return false;
    const size = partial.length;
    partial.length = 0;
    return this.#found(partial.bytes, 0, size);
  }

  /** Once `next` has returned false: the length that an unfinished packet claims, and its payload so far. */
  arriving(): { length: number; payload: Buffer } | undefined {
    const { bytes, length } = this.#partial;
    if (length < PACKET_HEADER) return undefined;
    return { length: this.#packetSize(bytes, 0) - PACKET_HEADER, payload: bytes.subarray(PACKET_HEADER, length) };
  }

  #packetSize(bytes: Buffer, at: number): number {
    if (bytes[at + 3] !== this.#sequence) throw new Halt("checksum_mismatch", "A packet is out of sequence.");
    return PACKET_HEADER + payloadSize(bytes, at);
  }

  /** Moves bytes from the chunk until the partial packet has `size` of them. */
  #gather(size: number): boolean {
    const missing = size - this.#partial.length;
    if (missing <= 0) return true;
    const end = Math.min(this.#at + missing, this.#chunk.length);
    this.#partial.reserve(missing);
    this.#partial.copy(this.#chunk, this.#at, end);
    this.#at = end;
    return this.#partial.length === size;
  }

  #found(bytes: Buffer, at: number, end: number): true {
    this.bytes = bytes;
    this.start = at + PACKET_HEADER;
    this.end = end;
    this.#sequence = (this.#sequence + 1) & 0xff;
    return true;
  }
}
