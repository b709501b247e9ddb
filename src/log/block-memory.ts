import type { Allocate } from "./block.ts";

/** Smaller blocks are cheap to make, and larger ones rare. */
const BLOCK_BYTES = { LEAST: 128 << 10, MOST: 2 << 20, STEP: 32 << 10 } as const;
/** About what one sync frees. */
const MOST_SPARE_BYTES = 8 << 20;

/**
 * Memory for the blocks of a backlog. That of a block which no reader has been given is used again, since the garbage
 * collector lets tens of megabytes pile up, and then stops every subscriber to free them.
 */
export class BlockMemory {
  readonly #ours = new WeakSet<ArrayBufferLike>();
  /** Oldest first. */
  readonly #spares: ArrayBufferLike[] = [];

  readonly allocate: Allocate = (length) => {
    if (length < BLOCK_BYTES.LEAST || length > BLOCK_BYTES.MOST) return Buffer.allocUnsafeSlow(length);
    const fitting = this.#spares.findLastIndex(({ byteLength }) => byteLength >= length && byteLength < 2 * length);
    if (fitting >= 0) return Buffer.from(this.#spares.splice(fitting, 1)[0]!, 0, length);
    const fresh = Buffer.allocUnsafeSlow(Math.ceil(length / BLOCK_BYTES.STEP) * BLOCK_BYTES.STEP);
    this.#ours.add(fresh.buffer);
    return fresh.subarray(0, length);
  };

  /** Nothing may look at the block again. */
  giveBack({ buffer }: Buffer): void {
    if (!this.#ours.has(buffer)) return;
    this.#spares.push(buffer);
    while (this.#spares.reduce((sum, { byteLength }) => sum + byteLength, 0) > MOST_SPARE_BYTES) this.#spares.shift();
  }
}
