import { closeSync, openSync, readSync, rmSync, writeFileSync } from "node:fs";
import { crc32 } from "node:zlib";
import { giveBackMemory } from "../../encode/memory.ts";
import { onDisk } from "../../log/storage/on-disk.ts";
import { free } from "../../model/bytes/free.ts";
import { Halt } from "../../model/halts.ts";
import { EventType, HEADER, MAX_EVENT_BYTES } from "../events/event.ts";
import type { BinlogEvent } from "../events/event.ts";
import { CRC_RESIDUE } from "./event-checksums.ts";

const READ_BYTES = 1 << 20;

export const damagedEvent = (): Halt =>
  new Halt("checksum_mismatch", "An event does not match its length or checksum.");

/**
 * Joins an event that spans packets. A compressed transaction is a single event however large it is, so that kind goes
 * to a file: nothing may be decoded before the checksum at its very end has been seen.
 */
export class LargeEvent {
  readonly #type: number;
  readonly #size: number;
  readonly #bytes: Buffer<ArrayBuffer>;
  readonly #spill: number | undefined;
  #received = 0;
  #crc = 0;

  constructor(first: Buffer, spillPath: string) {
    this.#type = first[HEADER.TYPE]!;
    this.#size = first.readUInt32LE(HEADER.SIZE);
    if (this.#type === EventType.TRANSACTION_PAYLOAD) {
      this.#bytes = Buffer.from(first.subarray(0, HEADER.LENGTH));
      this.#spill = onDisk(() => openSync(spillPath, "w+", 0o600));
      // With its name removed, the system frees the file however this thread ends.
      onDisk(() => rmSync(spillPath));
    } else if (this.#size > MAX_EVENT_BYTES) {
      throw new Halt("limit_exceeded", "An event is larger than 1 GiB.", { bytes: this.#size });
    } else {
      this.#bytes = Buffer.allocUnsafeSlow(this.#size);
    }
    this.add(first);
  }

  get missingBytes(): number {
    return this.#size - this.#received;
  }

  add(fragment: Buffer): void {
    const spill = this.#spill;
    if (fragment.length > this.missingBytes) throw damagedEvent();
    if (spill === undefined) this.#bytes.set(fragment, this.#received);
    else onDisk(() => writeFileSync(spill, fragment));
    if (fragment.length > 0) this.#crc = crc32(fragment, this.#crc);
    this.#received += fragment.length;
  }

  finish(checksumBytes: number): BinlogEvent {
    if (this.missingBytes > 0 || (checksumBytes > 0 && this.#crc !== CRC_RESIDUE)) throw damagedEvent();
    const event = { type: this.#type, bytes: this.#bytes, start: 0, end: this.#size - checksumBytes };
    if (this.#spill === undefined) return event;
    return { ...event, end: HEADER.LENGTH, spilled: readBack(this.#spill, event.end) };
  }

  /** Call once the event has been dealt with. Its bytes go, and so does the room that it took to encode them. */
  discard(): void {
    if (this.#spill === undefined) free(this.#bytes.buffer);
    else closeSync(this.#spill);
    giveBackMemory();
  }
}

function* readBack(file: number, end: number): Generator<Buffer> {
  for (let at = HEADER.LENGTH; at < end; at += READ_BYTES) {
    const chunk = Buffer.allocUnsafeSlow(Math.min(READ_BYTES, end - at));
    if (onDisk(() => readSync(file, chunk, 0, chunk.length, at)) < chunk.length) throw damagedEvent();
    yield chunk;
  }
}
