import { join } from "node:path";
import { z } from "zod";
import { JsonFile } from "../../log/storage/json-file.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import { activitySchema } from "../../mysql/server-activity.ts";
import { unloggedAtSchema } from "./counts.ts";
import type { LoggedDdl } from "./recent-ddl.ts";

/** The creation time of a table that is not there. */
export const ABSENT = -1;

/** By table key. */
const timesSchema = z.record(z.string(), z.number());

const tableSchema = z.object({
  /** The latest creation time that the binary log can explain. */
  madeBy: z.number(),
  wasSeen: z.boolean(),
  /** Since when the feed has had the table's rows, with a fraction. */
  knownSince: z.number(),
  /** Logged DDL has dated it anew since it was last compared, which would hide that it had been replaced before. */
  isAltered: z.boolean().optional(),
  /** Its rows or columns have changed with nothing logged. This outlasts the evidence, which a restart may remove. */
  isChanged: z.boolean().optional(),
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
  unloggedAt: unloggedAtSchema,
});

/** What is known of one server's captured tables. Times are in seconds, by that server's clock. */
export type Baseline = z.infer<typeof baselineSchema>;

export const baselineFile = (directory: string): JsonFile<Baseline> =>
  new JsonFile(join(directory, "tables.json"), baselineSchema);

/** Takes a table as the source has shown it. */
export function adopt({ tables, activity }: Baseline, key: string, madeAt: number): void {
  if (madeAt === ABSENT) delete tables[key];
  else tables[key] = { madeBy: madeAt, wasSeen: true, knownSince: tables[key]?.knownSince ?? activity.exactNow };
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

export function applyDdl({ tables }: Baseline, { effects, endedAt, committedAt }: LoggedDdl): void {
  for (const { kind, key, from = "" } of effects) {
    const old = tables[key];
    const made = { madeBy: endedAt, wasSeen: old?.wasSeen ?? false, knownSince: committedAt };
    if (kind === "made") tables[key] = made;
    else if (kind === "altered") tables[key] = { ...old, ...made, knownSince: old?.knownSince ?? 0, isAltered: true };
    else if (kind === "ensured") tables[key] ??= made;
    // A table keeps its creation time under a new name.
    else if (kind === "renamed") tables[key] = { ...made, ...tables[from], knownSince: committedAt };
    else if (kind === "dropped") delete tables[key];
    else for (const other of Object.keys(tables)) if (other.startsWith(key)) delete tables[other];
  }
}
