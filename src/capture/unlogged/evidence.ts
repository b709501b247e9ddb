import { parseTableKey } from "../../model/table-name.ts";
import { readTableUse } from "../../mysql/catalogue/creation-times.ts";
import { readEmptiedTables } from "../../mysql/catalogue/emptied-tables.ts";
import { Grants } from "../../mysql/grants.ts";
import type { Activity } from "../../mysql/server-activity.ts";
import type { SourceQuery } from "../../mysql/source-query.ts";
import { mayBeMadeSince, readDiscardingDdl } from "../../mysql/statement-digests.ts";
import { ABSENT } from "./baseline.ts";
import type { Baseline } from "./baseline.ts";
import { counterFor } from "./counts.ts";
import type { Counter } from "./counts.ts";

/** A table shows only when the statement that dates it has ended. */
const CREATE_SECONDS = 60;

/** A table's key, and a creation time that the binary log does not explain. */
export type Doubt = readonly [key: string, madeAt: number];

/** A time after which the source has discarded rows or values of a table, and the counter that this must have raised. */
export interface Discard {
  readonly key: string;
  readonly after: number;
  readonly counter: Counter;
}

/** What the source shows of such statements, logged or not. `isComplete` is for the Performance Schema's account. */
export interface Discards {
  readonly found: readonly Discard[];
  readonly isComplete: boolean;
}

export async function readDiscards(query: SourceQuery, baseline: Baseline, activity: Activity): Promise<Discards> {
  const run = await readDiscardingDdl(query, baseline.settledAt - CREATE_SECONDS);
  if (run === undefined) {
    return { found: await readEmptied(query, baseline, activity), isComplete: false };
  }
  const mayBeHidden = new Set(run.filter(({ isTemporary }) => isTemporary).map(({ key }) => key));
  const lasting = run.filter(({ op, key, isTemporary }) => !isTemporary && (op === "create" || !mayBeHidden.has(key)));
  return {
    found: lasting.map(({ op, key, ranAfter }) => ({ key, after: ranAfter, counter: counterFor(op) })),
    isComplete: true,
  };
}

async function readEmptied(query: SourceQuery, baseline: Baseline, activity: Activity): Promise<Discard[]> {
  const { settledAt, unloggedAt, activity: earlier } = baseline;
  // A restart also makes a table forget when it was written, and ANALYZE also stores an empty table's statistics.
  const analyzedAt = activity.analyzes === earlier.analyzes ? unloggedAt.analyzes : activity.now;
  const since = Math.max(settledAt, activity.startedAt + 1, analyzedAt + 1);
  if (activity.truncates === earlier.truncates && unloggedAt.truncates < since) return [];
  return [...(await readEmptiedTables(query, since))].map(([key, after]) => ({ key, after, counter: "truncates" }));
}

/**
 * A logged statement begins before its commit, so it is never later than `knownSince`. One that a replica's filter passes
 * over is not logged either, and raises no counter.
 */
export const isUnlogged = ({ tables, unloggedAt }: Baseline, { key, after, counter }: Discard): boolean =>
  after > (tables[key]?.knownSince ?? Infinity) && unloggedAt[counter] >= Math.floor(after);

/** Whether any of these tables may hold other rows than the feed gave it. An index or a rebuild also changes the time. */
export async function mayHaveOtherRows(
  query: SourceQuery,
  baseline: Baseline,
  doubts: Doubt[],
  discards: Discards,
): Promise<boolean> {
  const { tables, activity, settledAt, unloggedAt } = baseline;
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
    const mayBeLoaded = madeAt <= unloggedAt.locks;
    const known = tables[key];
    if (madeAt === ABSENT) {
      if (grants.sees(schema, table)) return true;
    } else if (known?.isAltered && madeAt <= known.madeBy) {
      // Its time says nothing, and migrations are common, so a CREATE TABLE alone is not enough.
      if (!discards.isComplete && unloggedAt.restores > Math.max(settledAt - 1, known.knownSince)) return true;
    } else if (unloggedAt.imports >= since && hasRows) {
      return true;
    } else if (known === undefined) {
      // An older table is one that the account has only now been allowed to see.
      if (madeAt >= since && madeAt <= unloggedAt.creates && mayBeLoaded && (hasRows || writtenAt > 0)) return true;
    } else if (madeAt <= unloggedAt.creates) {
      if (madeAt <= activity.startedAt) return true;
      // The count of CREATE TABLE includes temporary tables, which many applications make all the time.
      const isRebuilt = !mayBeLoaded && ((hasRows && writtenAt < madeAt) || madeAt <= unloggedAt.optimizes);
      if ((await mayBeMadeSince(query, key, madeAt, known.knownSince)) ?? !isRebuilt) return true;
    }
  }
  return false;
}
