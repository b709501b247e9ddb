/** A seeded source of choices, so that a failure can be repeated. */
export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = seed;
  }

  /** From `low` to `high`, both included. */
  int(low: number, high: number): number {
    let mixed = (this.#state = (this.#state + 0x9e3779b9) | 0);
    mixed = Math.imul(mixed ^ (mixed >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return low + Math.floor((((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32) * (high - low + 1));
  }

  /** As `int`, but often at either end or next to it. */
  edgy(low: number, high: number): number {
    return this.oneIn(3)
      ? this.pick([low, high, Math.min(low + 1, high), Math.max(high - 1, low)])
      : this.int(low, high);
  }

  oneIn(odds: number): boolean {
    return this.int(1, odds) === 1;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.int(0, items.length - 1)];
  }

  list<Item>(length: number, make: (index: number) => Item): Item[] {
    return Array.from({ length }, (_, index) => make(index));
  }

  bytes(length: number): Buffer {
    return Buffer.from(this.list(length, () => this.edgy(0, 255)));
  }

  /** Below 2^`width`, of any magnitude, and often at a power of two or of ten. */
  bits(width: number): bigint {
    const size = BigInt(this.edgy(0, width));
    const nearPower = this.pick([2n ** size, 10n ** ((size * 3n) / 10n)]) - BigInt(this.int(0, 1));
    return BigInt.asUintN(width, this.oneIn(3) ? nearPower : this.bytes(8).readBigUInt64LE() % 2n ** size);
  }
}
