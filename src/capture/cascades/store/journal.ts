import { closeSync, ftruncateSync, openSync, readFileSync, writeSync } from "node:fs";
import { crc32 } from "node:zlib";
import { ByteWriter } from "../../../model/bytes/byte-writer.ts";
import { putAscii } from "../../../model/bytes/literal.ts";
import { inStore } from "../doubt.ts";
import type { Entry } from "./copy.ts";

/** A row that a transaction added to a copy, or removed from it. */
export interface Step {
  /** The log's count of GTIDs once it holds that transaction. */
  readonly count: bigint;
  readonly copy: number;
  readonly isAdded: boolean;
  readonly entry: Entry;
}

/** Steps, one to a line. */
export interface Frame {
  /** Every transaction up to this count has all its steps in this frame or an earlier one. The next may have some. */
  readonly count: bigint;
  readonly steps: Uint8Array;
}

/** size of the steps u32 | CRC of all that follows u32 | generation u32 | count u64 */
const HEADER = { SIZE: 0, SUM: 4, GENERATION: 8, COUNT: 12, LENGTH: 20 } as const;
const [LINE_FEED, CARRIAGE_RETURN] = [0x0a, 0x0d];
const KEPT_BYTES = 2 << 20;

/**
 * The steps since SQLite's last commit. A commit rewrites every page that was touched, so it is too dear for each flush of
 * the log, and appending here is not. Nothing is synced: a process that is killed loses no write, and after a power cut
 * the store is seen to be behind the log.
 */
export class Journal {
  /** Since the last commit. */
  frames: Frame[] = [];
  writtenBytes = 0;
  readonly #file: number;
  /** The next frame. */
  #next = new ByteWriter();
  #counted = { count: -1n, text: "" };

  constructor(path: string) {
    this.#file = inStore(() => openSync(path, "a+", 0o600));
    this.#next.length = HEADER.LENGTH;
  }

  get unwrittenBytes(): number {
    return this.#next.length - HEADER.LENGTH;
  }

  /** The whole frames that were written since that commit. */
  read(generation: number): Frame[] {
    const bytes = inStore(() => readFileSync(this.#file));
    const frames: Frame[] = [];
    for (let rest = bytes; rest.length >= HEADER.LENGTH;) {
      const end = HEADER.LENGTH + rest.readUInt32LE(HEADER.SIZE);
      const isWhole = crc32(rest.subarray(HEADER.GENERATION, end)) === rest.readUInt32LE(HEADER.SUM);
      if (!isWhole || rest.readUInt32LE(HEADER.GENERATION) !== generation) break;
      frames.push({ count: rest.readBigUInt64LE(HEADER.COUNT), steps: rest.subarray(HEADER.LENGTH, end) });
      rest = rest.subarray(end);
    }
    return frames;
  }

  add(count: bigint, copy: number, isAdded: boolean, { id, links, image }: Entry): void {
    if (count !== this.#counted.count) this.#counted = { count, text: String(count) };
    this.#addField(this.#counted.text);
    this.#addField(String(copy));
    this.#addField(isAdded ? "+" : "-");
    this.#addField(id);
    for (const link of links) this.#addField(link);
    this.#next.copy(image);
    this.#next.byte(LINE_FEED);
  }

  #addField(text: string): void {
    const next = this.#next;
    next.reserve(text.length);
    next.length = putAscii(next.view, next.length, text);
    next.byte(CARRIAGE_RETURN);
  }

  write(generation: number, count: bigint): void {
    const frame = Buffer.from(this.#next.written());
    frame.writeUInt32LE(this.unwrittenBytes, HEADER.SIZE);
    frame.writeUInt32LE(generation, HEADER.GENERATION);
    frame.writeBigUInt64LE(count, HEADER.COUNT);
    frame.writeUInt32LE(crc32(frame.subarray(HEADER.GENERATION)), HEADER.SUM);
    for (let at = 0; at < frame.length;) at += inStore(() => writeSync(this.#file, frame, at));
    if (this.unwrittenBytes > 0) this.frames.push({ count, steps: frame.subarray(HEADER.LENGTH) });
    this.writtenBytes += frame.length;
    if (frame.length > KEPT_BYTES) this.#next = new ByteWriter();
    this.#next.length = HEADER.LENGTH;
  }

  /** Call once SQLite has committed. */
  clear(): void {
    inStore(() => ftruncateSync(this.#file));
    this.frames = [];
    this.writtenBytes = 0;
  }

  close(): void {
    closeSync(this.#file);
  }
}

export function parseSteps(steps: Uint8Array): Step[] {
  const lines = Buffer.from(steps.buffer, steps.byteOffset, steps.length).toString("latin1").split("\n");
  return lines.slice(0, -1).map((line) => {
    const [count, copy, sign, id, ...links] = line.split("\r");
    const image = Buffer.from(links.pop()!, "latin1");
    return {
      count: BigInt(count!),
      copy: Number(copy),
      isAdded: sign === "+",
      entry: { id: id!, image, links },
    };
  });
}
