import { randomInt } from "node:crypto";

/** Unknown outside the process, so that nobody can choose values which fall into another tenant's bucket. */
const SEED = randomInt(2 ** 31);
const [FNV_PRIME, MIXER] = [0x01000193, 0x2c1b3c6d];
/** So that a hash is a small integer to V8. */
const HASH_BITS = 30;

export function hashOf(value: string): number {
  let hash = SEED;
  for (let i = 0; i < value.length; i++) hash = Math.imul(hash ^ value.charCodeAt(i), FNV_PRIME);
  return Math.imul(hash ^ (hash >>> 15), MIXER) >>> (32 - HASH_BITS);
}

/**
 * Rows by the hash of their value in one column, so that a filter costs its matches and not all the rows. It keeps no
 * value, and so takes at most twelve bytes a row, whatever the column holds.
 */
export class ValueIndex {
  /** The rows of one bucket after another, each bucket's in order. */
  readonly #rows: Int32Array;
  /** Where each bucket starts, and then where the last ends. */
  readonly #starts: Int32Array;
  readonly #shift: number;

  /** @param rows In order. @param hashes One for each of `rows`. */
  constructor(rows: readonly number[], hashes: readonly number[]) {
    const bits = 32 - Math.clz32(rows.length);
    const shift = (this.#shift = HASH_BITS - bits);
    const starts = (this.#starts = new Int32Array((1 << bits) + 1));
    this.#rows = new Int32Array(rows.length);
    for (const hash of hashes) starts[hash >>> shift]!++;
    for (let bucket = 1; bucket < starts.length; bucket++) starts[bucket]! += starts[bucket - 1]!;
    for (let i = rows.length - 1; i >= 0; i--) this.#rows[--starts[hashes[i]! >>> shift]!] = rows[i]!;
  }

  /** In order, all rows that have the value, and perhaps others. A row may come twice. */
  find(value: string): Int32Array | undefined {
    const bucket = hashOf(value) >>> this.#shift;
    const start = this.#starts[bucket]!;
    const end = this.#starts[bucket + 1]!;
    return end > start ? this.#rows.subarray(start, end) : undefined;
  }
}
