interface Delays {
  readonly firstMs: number;
  readonly longestMs: number;
}

/** Doubles with each failure up to the longest. `jitter`, from 0 to 1, picks a point in the upper half of that. */
export const backOffMs = ({ firstMs, longestMs }: Delays, failures: number, jitter: number): number =>
  firstMs === 0 ? 0 : (Math.min(firstMs * 2 ** failures, longestMs) * (1 + jitter)) / 2;
