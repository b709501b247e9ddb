import { LRUCache } from "lru-cache";

/** Between two log addresses, every row seen of a table had a column, or none did. */
interface Run {
  readonly has: boolean;
  from: number;
  to: number;
}

/** Where in the log each table had each filtered column. Rows are seen in any order, and more than once. */
export class Sightings {
  /** In order of address. */
  readonly #runs = new LRUCache<string, Run[]>({ max: 50_000 });

  sawWith(table: string, column: string, address: number): void {
    const runs = this.#runs.get(keyOf(table, column)) ?? [];
    this.#runs.set(keyOf(table, column), runs);
    record(runs, address, true);
  }

  /** Says whether the column goes missing at this very row. */
  sawWithout(table: string, column: string, address: number): boolean {
    const runs = this.#runs.get(keyOf(table, column));
    if (runs === undefined) return false;
    const at = record(runs, address, false);
    const earlier = runs[at - 1];
    return runs[at]!.from === address && earlier?.has === true && earlier.to < address;
  }
}

const keyOf = (table: string, column: string): string => `${table}\0${column}`;

/** Gives the index of the run that now holds the address. */
function record(runs: Run[], address: number, has: boolean): number {
  const at = runs.findLastIndex(({ from }) => from <= address);
  const [run, next] = [runs[at], runs[at + 1]];
  if (run?.has === has) {
    run.to = Math.max(run.to, address);
    return at;
  }
  if (run !== undefined && address < run.to) {
    runs.splice(at, 1, { ...run, to: run.from }, { has, from: address, to: address }, { ...run, from: run.to });
  } else if (next?.has === has) {
    next.from = address;
  } else {
    runs.splice(at + 1, 0, { has, from: address, to: address });
  }
  return at + 1;
}
