import type { Gtid, GtidSet } from "./gtid-set.ts";

/** Which transaction of a set came last can be told only if they all have one series. */
export function lastOf(set: GtidSet): Gtid | undefined {
  const [only, another] = set.entries();
  return only && !another ? { series: only[0], number: only[1].at(-1)!.end } : undefined;
}
