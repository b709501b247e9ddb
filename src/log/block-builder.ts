import { COMMA, NEWLINE } from "../model/bytes/ascii.ts";
import { ByteWriter } from "../model/bytes/byte-writer.ts";
import { free } from "../model/bytes/free.ts";
import type { ChangeSink } from "../model/layout/change-sink.ts";
import { closingOf, overwriteCheckpoint } from "../model/layout/message-layout.ts";
import { BlockKind, newBlock } from "./block.ts";
import type { Allocate } from "./block.ts";

const CAPACITY = 2 << 20;
const WORD = 4;
const MESSAGE_WORDS = 2 * WORD;

/**
 * Builds blocks of messages. The body of a block is its messages, one to a line and exactly as they are served, then an
 * index of u32 words, then the offset of that index. Per message the index has: its end, `changes * 2 + more`, and the
 * start of each change. Offsets count from the start of the body. A transaction with no changes has a message too,
 * which is never served, so that every position can be sought.
 */
export class BlockBuilder implements ChangeSink {
  readonly out = new ByteWriter(CAPACITY);
  /** Where the open message starts. All that lies before it is finished. */
  finishedBytes = 0;
  readonly #index = new ByteWriter();
  /** Where the open message's words start in the index. Its first two are filled in when it ends. */
  #openWords = 0;

  constructor() {
    this.#index.length = MESSAGE_WORDS;
  }

  get openBytes(): number {
    return this.out.length - this.finishedBytes;
  }

  /** @param opening The message up to its first change. `writeOpening` may write that to `out` instead. */
  beginMessage(opening: string): void {
    this.out.text(opening);
  }

  beginChange(): void {
    const index = this.#index;
    if (index.length > this.#openWords + MESSAGE_WORDS) this.out.byte(COMMA);
    index.reserve(WORD);
    index.view.setUint32(index.length, this.out.length, true);
    index.length += WORD;
  }

  /** Gives the open message another checkpoint than it began with. */
  setCheckpoint(checkpoint: string): void {
    overwriteCheckpoint(this.out.bytes, this.finishedBytes, checkpoint);
  }

  endMessage(more: boolean): void {
    const { out } = this;
    const index = this.#index;
    out.copy(closingOf(more));
    const changes = (index.length - this.#openWords - MESSAGE_WORDS) / WORD;
    index.view.setUint32(this.#openWords, out.length, true);
    index.view.setUint32(this.#openWords + WORD, changes * 2 + Number(more), true);
    index.reserve(MESSAGE_WORDS);
    this.#openWords = index.length;
    index.length += MESSAGE_WORDS;
    out.byte(NEWLINE);
    this.finishedBytes = out.length;
  }

  /** Takes out the finished messages, as a block. An open message stays. */
  take(kind: typeof BlockKind.COMMITTED | typeof BlockKind.PART, allocate?: Allocate): Buffer {
    const { out, finishedBytes } = this;
    const index = this.#index;
    const taken = this.#openWords;
    index.view.setUint32(taken, finishedBytes, true);
    const block = newBlock(
      kind,
      [out.bytes.subarray(0, finishedBytes), index.bytes.subarray(0, taken + WORD)],
      allocate,
    );

    for (let at = taken + MESSAGE_WORDS; at < index.length; at += WORD) {
      index.view.setUint32(at - taken, index.view.getUint32(at, true) - finishedBytes, true);
    }
    index.length -= taken;
    this.#openWords = 0;
    out.bytes.copyWithin(0, finishedBytes, out.length);
    out.length -= finishedBytes;
    if (out.bytes.length > 4 * CAPACITY && out.length < CAPACITY) {
      const { buffer } = out.bytes;
      out.resize(CAPACITY);
      free(buffer);
    }
    this.finishedBytes = 0;
    return block;
  }
}

/** A block with no messages. It commits table records. After a sync, it also tells recovery that all before it was durable. */
export const emptyBlock = (allocate?: Allocate): Buffer => newBlock(BlockKind.COMMITTED, [Buffer.alloc(4)], allocate);
