import { appendFileSync, closeSync, openSync, readSync, renameSync, rmSync } from "node:fs";
import { crc32 } from "node:zlib";
import { onDisk } from "../../log/storage/on-disk.ts";
import { ByteWriter } from "../../model/bytes/byte-writer.ts";
import { Halt } from "../../model/halts.ts";
import { splitEvents } from "../events/event-run.ts";
import { HEADER } from "../events/event.ts";
import type { BinlogEvent } from "../events/event.ts";

/**
 * A file is frames of: format u32, length u32, CRC-32 u32, and that many bytes of events without their checksums.
 * The CRC runs on from the frame before. An empty frame ends the file.
 */
const FRAME = { FORMAT: 0, SIZE: 4, CRC: 8, LENGTH: 12 } as const;
const FORMAT = Buffer.from("TXA1").readUInt32LE();
const MAX_FRAME_BYTES = 2 ** 20;

/** The raw events of one XA transaction: in memory while they are few, and in a file once they are many or saved. */
export class HeldEvents {
  #path: string;
  #place: "memory" | "spilled" | "saved";
  #memory = new ByteWriter(0);
  #crc = 0;

  constructor(path: string, place: "memory" | "saved") {
    this.#path = path;
    this.#place = place;
  }

  get isSaved(): boolean {
    return this.#place === "saved";
  }

  add({ bytes, start, end }: BinlogEvent): void {
    const at = this.#memory.length;
    this.#memory.copy(bytes, start, end);
    this.#memory.view.setUint32(at + HEADER.SIZE, end - start, true);
    if (this.#memory.length >= MAX_FRAME_BYTES) this.#spill();
  }

  /** Completes the file and syncs it. */
  save(): void {
    if (this.isSaved) return;
    this.#spill();
    this.#appendFrame(Buffer.alloc(0), true);
    this.#memory = new ByteWriter(0);
    this.#place = "saved";
  }

  moveTo(path: string): void {
    if (this.#place !== "memory" && path !== this.#path) onDisk(() => renameSync(this.#path, path));
    this.#path = path;
  }

  discard(): void {
    if (this.#place !== "memory") onDisk(() => rmSync(this.#path, { force: true }));
  }

  /** Saving while these are read does no harm. */
  events(): Iterable<BinlogEvent> {
    if (this.#place === "memory") return splitEvents([this.#memory.written()]);
    this.save();
    return splitEvents(readFrames(this.#path));
  }

  #spill(): void {
    const events = this.#memory.written();
    for (let at = 0; at < events.length; at += MAX_FRAME_BYTES) {
      this.#appendFrame(events.subarray(at, at + MAX_FRAME_BYTES), false);
    }
    this.#memory.length = 0;
  }

  #appendFrame(events: Buffer, flush: boolean): void {
    const header = Buffer.alloc(FRAME.LENGTH);
    if (events.length > 0) this.#crc = crc32(events, this.#crc);
    header.writeUInt32LE(FORMAT, FRAME.FORMAT);
    header.writeUInt32LE(events.length, FRAME.SIZE);
    header.writeUInt32LE(this.#crc, FRAME.CRC);
    const flag = this.#place === "memory" ? "w" : "a";
    onDisk(() => appendFileSync(this.#path, Buffer.concat([header, events]), { flag, flush, mode: 0o600 }));
    this.#place = "spilled";
  }
}

function* readFrames(path: string): Generator<Buffer> {
  const damaged = (): Halt =>
    new Halt("log_corrupt", "The held rows of an XA transaction are damaged, or in an unknown format.", { file: path });
  const file = onDisk(() => openSync(path, "r"));
  const buffer = Buffer.allocUnsafe(MAX_FRAME_BYTES);
  const read = (length: number): Buffer => {
    if (length > buffer.length || onDisk(() => readSync(file, buffer, 0, length, null)) !== length) throw damaged();
    return buffer.subarray(0, length);
  };
  try {
    for (let crc = 0; ;) {
      const header = read(FRAME.LENGTH);
      if (header.readUInt32LE(FRAME.FORMAT) !== FORMAT) throw damaged();
      const expected = header.readUInt32LE(FRAME.CRC);
      const events = read(header.readUInt32LE(FRAME.SIZE));
      if (events.length > 0) crc = crc32(events, crc);
      if (crc !== expected) throw damaged();
      if (events.length === 0) return;
      yield events;
    }
  } finally {
    closeSync(file);
  }
}
