import type { Bench } from "./bench.ts";

/** One line of the report: our figure beside a peer's, from the same run. */
export interface Result {
  work: string;
  /** Rates end in "/s", and more is better. For anything else, less is. */
  unit: string;
  ours: number;
  peer: string;
  theirs: number;
}

export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);

export type Scenario = (bench: Bench) => AsyncGenerator<Result>;

export const advantage = ({ unit, ours, theirs }: Result) => (unit.endsWith("/s") ? ours / theirs : theirs / ours);

export const percentile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.min(Math.floor(values.length * share), values.length - 1)];

/** How long the work takes, in seconds. */
export async function seconds(work: () => Promise<unknown>) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** Runs the measurements in turn, round after round, so that drift hits all alike, and gives the median of each. */
export async function medians(...measurements: (() => Promise<number>)[]) {
  const taken: number[][] = measurements.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [i, measure] of measurements.entries()) taken[i].push(await measure());
  }
  return taken.map((values) => percentile(values, 0.5));
}
