import { createHash } from "node:crypto";
import type { Gtid, GtidSet } from "./gtid-set.ts";

/**
 * A GTID set in 16 bytes: its size, which only grows and so can be sought, and a digest. The digest sums
 * `mix(series, end) - mix(series, start - 1)` over the intervals, so one more GTID costs constant time and the order of
 * arrival does not matter. Checkpoints hold both, so neither may ever be computed differently.
 */
export class Fingerprint {
  count = 0n;
  digest = 0n;
  readonly #seeds = new Map<string, bigint>();

  constructor(set: GtidSet) {
    for (const [series, intervals] of set.entries()) {
      for (const { start, end } of intervals) this.#addInterval(series, start, end);
    }
  }

  /** The GTID must be new to the set. */
  add({ series, number }: Gtid): void {
    this.#addInterval(series, number, number);
  }

  #addInterval(series: string, start: bigint, end: bigint): void {
    let seed = this.#seeds.get(series);
    if (seed === undefined) {
      seed = createHash("sha256").update(series).digest().readBigUInt64LE();
      this.#seeds.set(series, seed);
    }
    this.count = BigInt.asUintN(64, this.count + end - start + 1n);
    this.digest = BigInt.asUintN(64, this.digest + mix(seed, end) - mix(seed, start - 1n));
  }
}

/** The SplitMix64 finalizer. */
function mix(seed: bigint, number: bigint): bigint {
  let x = BigInt.asUintN(64, seed + number);
  x = BigInt.asUintN(64, (x ^ (x >> 30n)) * 0xbf58476d1ce4e5b9n);
  x = BigInt.asUintN(64, (x ^ (x >> 27n)) * 0x94d049bb133111ebn);
  return x ^ (x >> 31n);
}
