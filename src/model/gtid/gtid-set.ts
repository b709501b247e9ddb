/** One transaction's identity. */
export interface Gtid {
  /** `uuid` or `uuid:tag`, in lower case. Each series numbers its transactions from 1. */
  readonly series: string;
  readonly number: bigint;
}

/** From `start` to `end`, both included. */
export interface Interval {
  start: bigint;
  end: bigint;
}

const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/;
const TAG = /^[_a-z]\w{0,31}$/;
const RANGE = /^(\d+)(?:\s*-\s*(\d+))?$/;
const MAX_NUMBER = 2n ** 63n - 1n;

export const formatGtid = ({ series, number }: Gtid): string => `${series}:${number}`;

export function parseGtid(text: string): Gtid {
  const colon = text.lastIndexOf(":");
  return { series: text.slice(0, colon), number: BigInt(text.slice(colon + 1)) };
}

/** A set of GTIDs: the only position that a feed has. Per series, the intervals are sorted and never touch. */
export class GtidSet {
  readonly #bySeries = new Map<string, Interval[]>();

  /**
   * Reads a set as MySQL prints it or as people paste it: any case, line breaks real or escaped, quotes around it.
   * @throws SyntaxError
   */
  static parse(text: string): GtidSet {
    const set = new GtidSet();
    const bare = text.replaceAll(String.raw`\n`, "").replaceAll(/^[\s'"|]+|[\s'"|;]+$/g, "");
    for (const entry of bare.toLowerCase().split(",")) {
      if (entry.trim() !== "") set.#parseEntry(entry.trim());
    }
    return set;
  }

  static of({ series, number }: Gtid): GtidSet {
    return new GtidSet().addInterval(series, number, number);
  }

  #parseEntry(entry: string): void {
    const [uuid = "", ...fields] = entry.split(":").map((field) => field.trim());
    const malformed = (): SyntaxError =>
      new SyntaxError(`${JSON.stringify(entry)} is not part of a GTID set, which looks like uuid:1-5:7,uuid:tag:1-3.`);
    if (!UUID.test(uuid) || !RANGE.test(fields.at(-1) ?? "")) throw malformed();
    let series = uuid;
    for (const field of fields) {
      if (TAG.test(field)) {
        series = `${uuid}:${field}`;
        continue;
      }
      const [, first = "0", last = first] = RANGE.exec(field) ?? [];
      const [start, end] = [BigInt(first), BigInt(last)];
      if (start < 1n || end < start || end > MAX_NUMBER) throw malformed();
      this.addInterval(series, start, end);
    }
  }

  get isEmpty(): boolean {
    return this.#bySeries.size === 0;
  }

  /** How many GTIDs it has, modulo 2^64 as in a checkpoint. */
  get count(): bigint {
    const intervals = [...this.#bySeries.values()].flat();
    return BigInt.asUintN(
      64,
      intervals.reduce((sum, { start, end }) => sum + end - start + 1n, 0n),
    );
  }

  /** The series in MySQL's order, each with its intervals. */
  entries(): [series: string, intervals: readonly Readonly<Interval>[]][] {
    return [...this.#bySeries].toSorted(([a], [b]) => (a < b ? -1 : 1));
  }

  has({ series, number }: Gtid): boolean {
    const intervals = this.#bySeries.get(series) ?? [];
    const interval = intervals[firstReaching(intervals, number)];
    return interval !== undefined && interval.start <= number;
  }

  add({ series, number }: Gtid): this {
    return this.addInterval(series, number, number);
  }

  addInterval(series: string, start: bigint, end: bigint): this {
    let intervals = this.#bySeries.get(series);
    if (intervals === undefined) this.#bySeries.set(series, (intervals = []));
    const newest = intervals.at(-1);
    if (newest?.end === start - 1n) {
      newest.end = end;
      return this;
    }
    const first = firstReaching(intervals, start - 1n);
    const merged = { start, end };
    let next = first;
    for (let old = intervals[next]; old !== undefined && old.start <= end + 1n; old = intervals[++next]) {
      if (old.start < merged.start) merged.start = old.start;
      if (old.end > merged.end) merged.end = old.end;
    }
    intervals.splice(first, next - first, merged);
    return this;
  }

  clone(): GtidSet {
    return this.union(new GtidSet());
  }

  union(other: GtidSet): GtidSet {
    const result = new GtidSet();
    for (const [series, intervals] of [...this.#bySeries, ...other.#bySeries]) {
      for (const { start, end } of intervals) result.addInterval(series, start, end);
    }
    return result;
  }

  minus(other: GtidSet): GtidSet {
    const result = new GtidSet();
    for (const [series, intervals] of this.#bySeries) {
      const cuts = other.#bySeries.get(series) ?? [];
      for (const { start, end } of intervals) {
        let from = start;
        let i = firstReaching(cuts, start);
        for (let cut = cuts[i]; cut !== undefined && cut.start <= end; cut = cuts[++i]) {
          if (cut.start > from) result.addInterval(series, from, cut.start - 1n);
          from = cut.end + 1n;
        }
        if (from <= end) result.addInterval(series, from, end);
      }
    }
    return result;
  }

  contains(other: GtidSet): boolean {
    return other.minus(this).isEmpty;
  }

  /** MySQL's own form, without its line breaks. */
  toString(): string {
    let text = "";
    let uuid = "";
    for (const [series, intervals] of this.entries()) {
      text += uuid !== "" && series.startsWith(uuid) ? series.slice(uuid.length) : `,${series}`;
      [uuid = ""] = series.split(":");
      for (const { start, end } of intervals) text += start === end ? `:${start}` : `:${start}-${end}`;
    }
    return text.slice(1);
  }
}

/** The index of the first interval that ends at or after the number. */
function firstReaching(intervals: readonly Interval[], number: bigint): number {
  let [low, high] = [0, intervals.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (intervals[middle]!.end < number) low = middle + 1;
    else high = middle;
  }
  return low;
}
