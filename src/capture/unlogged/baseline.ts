import { join } from "node:path";
import { z } from "zod";
import { JsonFile } from "../../log/storage/json-file.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import { activitySchema, hasRestarted } from "../../mysql/server-activity.ts";
import type { Activity } from "../../mysql/server-activity.ts";
import type { LoggedDdl } from "./recent-ddl.ts";

/** The creation time of a table that is not there. */
export const ABSENT = -1;

/** By table key. */
const timesSchema = z.record(z.string(), z.number());

const tableSchema = z.object({
  /** The latest creation time that the binary log can explain. */
  madeBy: z.number(),
  wasSeen: z.boolean(),
  /** Since when the feed has had the table's rows. */
  knownSince: z.number().default(0),
  /** Logged DDL has dated it anew since it was last compared, which would hide that it had been replaced before. */
  isAltered: z.boolean().optional(),
});

const baselineSchema = z.object({
  capture: z.number(),
  /** The source's transactions and counts just before its tables were last read. */
  executed: z.string(),
  activity: activitySchema,
  tables: z.record(z.string(), tableSchema),
  /** Creation times that it did not explain at the last reading, and those that have halted the feed. */
  doubted: timesSchema,
  halted: timesSchema,
  /** The last reading at which nothing was in doubt. */
  settledAt: z.number(),
  /** The last readings by which the source had run an unlogged CREATE TABLE, a LOCK TABLES, and an IMPORT TABLE. */
  unloggedCreateAt: z.number(),
  lockAt: z.number(),
  importAt: z.number(),
});

/** What is known of one server's captured tables. Times are in seconds, by that server's clock. */
export type Baseline = z.infer<typeof baselineSchema>;

export const baselineFile = (directory: string): JsonFile<Baseline> =>
  new JsonFile(join(directory, "tables.json"), baselineSchema);

/** Takes a table as the source has shown it. */
export function adopt({ tables, activity }: Baseline, key: string, madeAt: number): void {
  if (madeAt === ABSENT) delete tables[key];
  else tables[key] = { madeBy: madeAt, wasSeen: true, knownSince: tables[key]?.knownSince ?? activity.now };
}

/** Takes tables as they were at the halt. One that has been made yet again since then is a new halt. */
export function acceptUnloggedChanges(directory: string, accepted: readonly TableName[]): void {
  const file = baselineFile(directory);
  const baseline = file.read();
  if (baseline === undefined) return;
  for (const key of accepted.map(tableKey)) {
    if (!(key in baseline.halted)) continue;
    delete baseline.tables[key];
    adopt(baseline, key, baseline.halted[key]!);
  }
  file.write({ ...baseline, halted: {}, doubted: {} });
}

export function applyDdl({ tables }: Baseline, { effects, endedAt }: LoggedDdl): void {
  for (const { kind, key } of effects) {
    const made = { madeBy: endedAt, wasSeen: tables[key]?.wasSeen ?? false, knownSince: endedAt };
    if (kind === "made") tables[key] = made;
    else if (kind === "altered") tables[key] = { ...made, knownSince: tables[key]?.knownSince ?? 0, isAltered: true };
    else if (kind === "ensured") tables[key] ??= made;
    else if (kind === "dropped") delete tables[key];
    else for (const other of Object.keys(tables)) if (other.startsWith(key)) delete tables[other];
  }
}

/** @param logged The DDL between the baseline's counts and these. */
export function applyActivity(baseline: Baseline, activity: Activity, logged: readonly LoggedDdl[]): void {
  let before = baseline.activity;
  if (hasRestarted(before, activity)) {
    // What the server did between our last reading and its restart is not known.
    baseline.unloggedCreateAt = baseline.lockAt = activity.startedAt;
    before = { ...before, now: activity.startedAt, creates: 0, locks: 0, imports: 0 };
  }
  // A statement is counted when it starts, so one that started earlier may be in the earlier count.
  const loggedCreates = logged.filter(({ isCreate, startedAt }) => isCreate && startedAt > before.now).length;
  if (activity.creates - before.creates > loggedCreates) baseline.unloggedCreateAt = activity.now;
  if (activity.locks > before.locks) baseline.lockAt = activity.now;
  if (activity.imports > before.imports) baseline.importAt = activity.now;
  baseline.activity = activity;
}
