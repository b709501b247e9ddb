import { parseTableKey, tableKey } from "../../model/table-name.ts";
import { readTableUse } from "../../mysql/catalogue/creation-times.ts";
import { readEmptiedTables } from "../../mysql/catalogue/emptied-tables.ts";
import { Grants } from "../../mysql/grants.ts";
import type { Activity } from "../../mysql/server-activity.ts";
import type { SourceQuery } from "../../mysql/source-query.ts";
import { mayBeMadeSince, readDiscardingDdl } from "../../mysql/statement-digests.ts";
import { ABSENT } from "./baseline.ts";
import type { Baseline } from "./baseline.ts";

/** A table shows only when the statement that dates it has ended. */
const CREATE_SECONDS = 60;

/** A table's key, and a creation time that the binary log does not explain. */
export type Doubt = readonly [key: string, madeAt: number];

/** A time after which the source has discarded rows or values of a table, and the counter that this must have raised. */
export interface Discard {
  readonly key: string;
  readonly after: number;
  readonly counter: "creates" | "truncates" | "alters";
}

/** What the source shows of such statements, logged or not. `isComplete` is for the Performance Schema's account. */
export interface Discards {
  readonly found: readonly Discard[];
  readonly isComplete: boolean;
}

export async function readDiscards(query: SourceQuery, baseline: Baseline, activity: Activity): Promise<Discards> {
  const run = await readDiscardingDdl(query, baseline.settledAt - CREATE_SECONDS);
  if (run === undefined) {
    // A restart also makes a table forget when it was written.
    const since = Math.max(baseline.settledAt, activity.startedAt + 1);
    const hasTruncated = activity.truncates !== baseline.activity.truncates || baseline.unloggedAt.truncates >= since;
    const emptied = hasTruncated ? await readEmptiedTables(query, since) : [];
    return { found: [...emptied].map(([key, after]) => ({ key, after, counter: "truncates" })), isComplete: false };
  }
  const all = run.flatMap(({ ddl, ranAfter }) =>
    ddl.notices.map((notice) => {
      const key = tableKey(notice.op === "rename" ? notice.to : { schema: notice.schema, table: notice.table ?? "" });
      const counter = notice.op === "create" ? "creates" : notice.op === "truncate" ? "truncates" : "alters";
      return { key, after: ranAfter, counter, isTemporary: ddl.isTemporary } as const;
    }),
  );
  const mayBeHidden = new Set(all.filter(({ isTemporary }) => isTemporary).map(({ key }) => key));
  const found = all.filter((one) => !one.isTemporary && (one.counter === "creates" || !mayBeHidden.has(one.key)));
  return { found, isComplete: true };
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
      if ((await mayBeMadeSince(query, table, madeAt)) ?? !isRebuilt) return true;
    }
  }
  return false;
}
