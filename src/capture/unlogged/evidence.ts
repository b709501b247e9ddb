import { parseTableKey } from "../../model/table-name.ts";
import { readTableUse } from "../../mysql/catalogue/creation-times.ts";
import { Grants } from "../../mysql/grants.ts";
import type { SourceQuery } from "../../mysql/source-query.ts";
import { mayBeMadeSince, wasCreatedSince } from "../../mysql/statement-digests.ts";
import { ABSENT } from "./baseline.ts";
import type { Baseline } from "./baseline.ts";

/** A table shows only when the statement that dates it has ended. */
const CREATE_SECONDS = 60;
/** A logged statement ends a little after its commit, whose time is rounded down. */
const ENDING_SECONDS = 2;

/** A table's key, and a creation time that the binary log does not explain. */
export type Doubt = readonly [key: string, madeAt: number];

/** Whether any of these tables may hold other rows than the feed gave it. An index or a rebuild also changes the time. */
export async function mayHaveOtherRows(query: SourceQuery, baseline: Baseline, doubts: Doubt[]): Promise<boolean> {
  const { tables, activity, settledAt, unloggedCreateAt, lockAt, importAt } = baseline;
  const grants = await Grants.read(query);
  const use = await readTableUse(
    query,
    doubts.map(([key]) => parseTableKey(key)),
  );
  const since = settledAt - CREATE_SECONDS;

  for (const [key, madeAt] of doubts) {
    const { schema, table } = parseTableKey(key);
    const { hasRows = false, writtenAt = 0 } = use.get(key) ?? {};
    // mysqldump locks each table that it fills.
    const mayBeLoaded = madeAt <= lockAt;
    const known = tables[key];
    if (madeAt === ABSENT) {
      if (grants.sees(schema, table)) return true;
    } else if (known?.isAltered && madeAt <= known.madeBy) {
      // Its time says nothing, and migrations are common, so only certainty counts.
      const unknownSince = Math.max(since, known.knownSince + ENDING_SECONDS);
      if (await wasCreatedSince(query, { schema, table }, unknownSince)) return true;
    } else if (importAt >= since && hasRows) {
      return true;
    } else if (known === undefined) {
      // An older table is one that the account has only now been allowed to see.
      if (madeAt >= since && madeAt <= unloggedCreateAt && mayBeLoaded && (hasRows || writtenAt > 0)) return true;
    } else if (madeAt <= unloggedCreateAt) {
      if (madeAt <= activity.startedAt) return true;
      // The count of CREATE TABLE includes temporary tables, which many applications make all the time.
      const hasOlderRows = hasRows && writtenAt < madeAt && !mayBeLoaded;
      if ((await mayBeMadeSince(query, table, madeAt)) ?? !hasOlderRows) return true;
    }
  }
  return false;
}
