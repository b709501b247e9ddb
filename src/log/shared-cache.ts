import { LRUCache } from "lru-cache";

const BYTES_PER_READER = 256 << 10;
/** What an item costs beside its bytes. */
const OVERHEAD = 2048;

/**
 * What was last written or read, by log address. The cache grows with the number of readers, since one alone gains
 * nothing from it and pays for it: buffers that are kept outlive V8's young generation, and every 64 MB of those costs a
 * full garbage collection.
 */
export class SharedCache<Item extends object> extends LRUCache<number, Item> {
  readonly #least: number;

  constructor(least: number, most: number, bytesOf: (item: Item) => number, dispose?: (item: Item) => void) {
    super({ maxSize: most, sizeCalculation: (item) => bytesOf(item) + OVERHEAD, dispose });
    this.#least = least;
  }

  keep(address: number, item: Item, readers: number): void {
    this.set(address, item);
    while (this.size > 1 && this.calculatedSize > this.#least + readers * BYTES_PER_READER) this.pop();
  }
}
