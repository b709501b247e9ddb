import type { GapPermit } from "./attempt.ts";

/** What an operator's resume allows the feed to step over. */
export function permitFor({ acceptGap, toNow }: { acceptGap?: boolean; toNow?: boolean }): GapPermit | undefined {
  if (!acceptGap) return undefined;
  return toNow ? "present" : "nearest";
}
