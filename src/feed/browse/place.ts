import type { Segment } from "../../log/segment.ts";
import type { Position } from "../../model/checkpoint.ts";

/** A place between two changes. A checkpoint will not do, since it cannot point into a message. */
export interface BrowsePlace {
  /** The base of its segment. */
  readonly segment: number;
  /** How many transactions the source had, with the one that it lies in. */
  readonly count: bigint;
  /** How many changes of that transaction lie behind it. */
  readonly change: number;
}

const ALL_CHANGES = 2 ** 32;

export const PLACE_PATTERN = /^\d{1,16}-\d{1,20}-\d{1,10}$/;

export const formatPlace = ({ segment, count, change }: BrowsePlace): string => `${segment}-${count}-${change}`;

export function parsePlace(text: string): BrowsePlace {
  const [segment, count = "", change] = text.split("-");
  return { segment: Number(segment), count: BigInt(count), change: Number(change) };
}

export const placeOf = ({ base }: Segment, { count, change }: Position): BrowsePlace => ({
  segment: base,
  count,
  change: change || ALL_CHANGES,
});

/** A gap lies between these two, ahead of every transaction of its segment. */
export const startOf = ({ base }: Segment): BrowsePlace => ({ segment: base, count: 0n, change: 0 });
export const afterGapOf = ({ base }: Segment): BrowsePlace => ({ segment: base, count: 0n, change: 1 });

export const endOf = ({ base }: Segment): BrowsePlace => ({ segment: base, count: 2n ** 64n, change: 0 });

export function precedes(a: BrowsePlace, b: BrowsePlace): boolean {
  if (a.segment !== b.segment) return a.segment < b.segment;
  return a.count === b.count ? a.change < b.change : a.count < b.count;
}
