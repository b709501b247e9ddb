import { z } from "zod";
import { hasRestarted } from "../../mysql/server-activity.ts";
import type { Activity } from "../../mysql/server-activity.ts";
import type { Statement } from "../../mysql/sql/statement.ts";
import type { RunDdl } from "../../mysql/statement-digests.ts";

/** The server counts these statements whether or not they are logged. */
export const COUNTERS = ["creates", "truncates", "alters", "optimizes", "imports", "locks", "analyzes"] as const;
export type Counter = (typeof COUNTERS)[number];

/**
 * For each counter, the last reading by which it had risen by more than the binary log explains. A statement that failed,
 * or that was about a temporary table, does that too. `restores` is for the mix of them that mysqldump writes.
 */
export const unloggedAtSchema = z.record(z.enum([...COUNTERS, "restores"]), z.number());
export type UnloggedAt = z.infer<typeof unloggedAtSchema>;

const NONE = { creates: 0, truncates: 0, alters: 0, optimizes: 0, imports: 0, locks: 0, analyzes: 0 };
export const NEVER: UnloggedAt = { ...NONE, restores: 0 };

/** mysqldump has DISABLE KEYS and ENABLE KEYS around each table's rows. */
const ALTERS_PER_RESTORE = 2;

export const counterFor = (op: RunDdl["op"]): Counter =>
  op === "create" ? "creates" : op === "truncate" ? "truncates" : "alters";

export function counterOf(statement: Statement): Counter | undefined {
  if (statement.kind === "inert") return statement.ensured ? "creates" : statement.rebuilt && "optimizes";
  const op = statement.kind === "ddl" ? statement.notices[0]?.op : undefined;
  return op === undefined || op === "drop" ? undefined : counterFor(op);
}

interface Counted {
  readonly counter?: Counter;
  readonly startedAt: number;
}

/**
 * @param logged The DDL between the two readings.
 * @param later The DDL since, which may have been counted already.
 */
export function unloggedBetween(
  earlier: Activity,
  activity: Activity,
  logged: readonly Counted[],
  later: readonly Counted[],
): Partial<UnloggedAt> {
  const isNewRun = hasRestarted(earlier, activity);
  // What the server did between our last reading and its restart is not known.
  const found: Partial<UnloggedAt> = isNewRun ? { creates: activity.startedAt, locks: activity.startedAt } : {};
  const before = isNewRun ? { ...NONE, now: activity.startedAt } : earlier;
  const surplus = (counter: Counter, statements: readonly Counted[]): number =>
    activity[counter] - before[counter] - statements.filter((one) => one.counter === counter).length;

  // A statement is counted when it starts, so one that started earlier may be in the earlier count.
  const [surely, possibly] = [logged.filter(({ startedAt }) => startedAt > before.now), [...logged, ...later]];
  for (const counter of COUNTERS) if (surplus(counter, surely) > 0) found[counter] = activity.now;
  const isRestore =
    surplus("creates", possibly) > 0 && surplus("locks", []) > 0 && surplus("alters", possibly) >= ALTERS_PER_RESTORE;
  return isRestore ? { ...found, restores: activity.now } : found;
}
