import type { ChangeSink } from "../binlog/change-sink.ts";
import { COMMA, NEWLINE } from "../bytes/ascii.ts";
import { ByteWriter } from "../bytes/byte-writer.ts";
import { BlockKind, newBlock } from "./block.ts";
import { CHECKPOINT_OFFSET, LAST_CLOSING, MORE_CLOSING } from "./message-layout.ts";

const CAPACITY = 2 << 20;

/** Lays messages out as message-layout.ts describes. */
export class BlockBuilder implements ChangeSink {
  readonly out = new ByteWriter(CAPACITY);
  /** Where the open message starts. All that lies before it is finished. */
  finishedBytes = 0;
  #index: number[] = [];
  /** Where each change of the open message starts, counted from the message's own start. */
  #changes: number[] = [];

  get openBytes(): number {
    return this.out.length - this.finishedBytes;
  }

  /** @param opening The message up to its first change. `writeOpening` may write that to `out` instead. */
  beginMessage(opening: string): void {
    this.out.text(opening);
  }

  beginChange(): void {
    if (this.#changes.length > 0) this.out.byte(COMMA);
    this.#changes.push(this.openBytes);
  }

  /** Gives the open message another checkpoint than it began with. */
  setCheckpoint(checkpoint: string): void {
    this.out.bytes.write(checkpoint, this.finishedBytes + CHECKPOINT_OFFSET, "latin1");
  }

  endMessage(more: boolean): void {
    this.out.copy(more ? MORE_CLOSING : LAST_CLOSING);
    this.#index.push(this.out.length, this.#changes.length * 2 + Number(more));
    for (const start of this.#changes) this.#index.push(this.finishedBytes + start);
    this.#changes = [];
    this.out.byte(NEWLINE);
    this.finishedBytes = this.out.length;
  }

  /** Takes out the finished messages, as a block. An open message stays. */
  take(kind: typeof BlockKind.COMMITTED | typeof BlockKind.PART): Buffer<ArrayBuffer> {
    const { out, finishedBytes } = this;
    const index = Buffer.allocUnsafe(this.#index.push(finishedBytes) * 4);
    const words = new DataView(index.buffer, index.byteOffset);
    this.#index.forEach((word, i) => words.setUint32(i * 4, word, true));
    const block = newBlock(kind, out.bytes.subarray(0, finishedBytes), index);

    out.bytes.copyWithin(0, finishedBytes, out.length);
    out.length -= finishedBytes;
    if (out.bytes.length > 4 * CAPACITY && out.length < CAPACITY) out.resize(CAPACITY);
    this.finishedBytes = 0;
    this.#index = [];
    return block;
  }
}

/** A block with no messages. Written after a sync, it vouches for all that lies before it. */
export const emptyBlock = (): Buffer => newBlock(BlockKind.COMMITTED, Buffer.alloc(4));
