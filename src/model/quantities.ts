type Scale = readonly (readonly [unit: string, size: number])[];

const BYTES: Scale = [
  ["B", 1],
  ["kB", 1e3],
  ["MB", 1e6],
  ["GB", 1e9],
  ["TB", 1e12],
];
const TIME: Scale = [
  ["ms", 1],
  ["s", 1000],
  ["min", 60_000],
  ["h", 3_600_000],
  ["d", 86_400_000],
];

function inLargestUnit(amount: number, scale: Scale): string {
  const [unit, size] = scale.findLast(([, least]) => Math.abs(amount) >= least) ?? scale[0]!;
  const scaled = amount / size;
  return `${Number(scaled.toFixed(scaled < 10 && size > 1 ? 1 : 0))} ${unit}`;
}

export const formatBytes = (bytes: number): string => inLargestUnit(bytes, BYTES);
export const formatDuration = (ms: number): string => inLargestUnit(ms, TIME);
export const formatCount = (count: number): string => Math.round(count).toLocaleString("en");

/** A count with its noun, such as `1 change` or `2 changes`. */
export const counted = (count: number, noun: string): string =>
  `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
