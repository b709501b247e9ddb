import type { Allocate } from "../../log/block.ts";

/** Room for a message's usual megabyte, and a part after it. The system lends only the pages that are written. */
const SLOT_BYTES = 4 << 20;
const SLOTS = 4;

/** A block on its way to the host: where it lies in the slots' memory or, if it is too large for them, its own. */
export type Parcel = { readonly start: number; readonly length: number } | ArrayBuffer;

/**
 * The memory through which blocks pass from the thread to the host. The blocks of one report share a slot, and the slots
 * are used in turn. Transferring each block would spare the host a copy, but once a thread has transferred any buffer,
 * V8 checks each of its accesses to every other, which slows the row loop by a fifth.
 */
export class BlockSlots {
  readonly memory: SharedArrayBuffer;
  readonly #bytes: Buffer;
  /** How many slots the host has yet to empty. */
  readonly #waiting: Int32Array;
  /** The room that is left in the slot that the thread is filling. */
  #freeStart = 0;
  #freeEnd = SLOT_BYTES;

  constructor(memory = new SharedArrayBuffer(SLOTS * SLOT_BYTES + Int32Array.BYTES_PER_ELEMENT)) {
    this.memory = memory;
    this.#bytes = Buffer.from(memory);
    this.#waiting = new Int32Array(memory, SLOTS * SLOT_BYTES, 1);
  }

  /** Memory for a block, in the slot if it fits there. Blocks this thread until the host has emptied that slot. */
  allocate(length: number): Buffer {
    const start = this.#freeStart;
    if (start + length > this.#freeEnd) return Buffer.allocUnsafeSlow(length);
    this.#waitForSlot();
    this.#freeStart += length;
    return this.#bytes.subarray(start, start + length);
  }

  /** For a block that `allocate` has given. */
  pack({ buffer, byteOffset, length }: Buffer): Parcel {
    return buffer instanceof ArrayBuffer ? buffer : { start: byteOffset, length };
  }

  /** Call before each report of parcels. */
  handOver(): void {
    this.#waitForSlot();
    Atomics.add(this.#waiting, 0, 1);
    this.#freeStart = this.#freeEnd % (SLOTS * SLOT_BYTES);
    this.#freeEnd = this.#freeStart + SLOT_BYTES;
  }

  /** The host calls this for each report, in order. The blocks that it gets have memory of their own. */
  unpack(parcels: readonly Parcel[], allocate: Allocate): Buffer[] {
    const blocks = parcels.map((parcel) => {
      if (parcel instanceof ArrayBuffer) return Buffer.from(parcel);
      const { start, length } = parcel;
      // As in `newBlock`, `fill` is the quick way to copy shared memory.
      return allocate(length).fill(this.#bytes.subarray(start, start + length));
    });
    Atomics.sub(this.#waiting, 0, 1);
    Atomics.notify(this.#waiting, 0);
    return blocks;
  }

  #waitForSlot(): void {
    while (Atomics.load(this.#waiting, 0) === SLOTS) Atomics.wait(this.#waiting, 0, SLOTS);
  }
}
