import { join } from "node:path";
import { z } from "zod";
import { JsonFile } from "../../log/storage/json-file.ts";
import { GtidSet } from "../../model/gtid/gtid-set.ts";
import { Halt } from "../../model/halts.ts";
import { hasLeftGtidMode } from "../../mysql/error-log.ts";
import type { History } from "../../mysql/history.ts";
import { activitySchema, hasRestarted } from "../../mysql/server-activity.ts";
import type { SourceQuery } from "../../mysql/source-query.ts";
import { wereResetsHarmless } from "../../mysql/statement-digests.ts";

const fileSchema = z.object({ name: z.string(), createdAt: z.number() });
export type BinlogFile = z.infer<typeof fileSchema>;

/** The last file that the stream entered, how many GTIDs we and the source had then, and what the source had counted. */
const markSchema = z.object({ file: fileSchema, ours: z.number(), executed: z.number(), activity: activitySchema });
type Mark = z.infer<typeof markSchema>;

/** From ON to OFF_PERMISSIVE, where transactions first go without GTIDs, and back. */
const GTID_MODE_STEPS = 4;

const sizeOf = (set: GtidSet): number => Number(set.count);

/** Recognises a reset, or a time without GTIDs, where a purge has left none of our transactions on the source to compare. */
export class ResetCheck {
  readonly #file: JsonFile<Mark>;
  readonly #query: SourceQuery;

  constructor(directory: string, query: SourceQuery) {
    this.#query = query;
    this.#file = new JsonFile(join(directory, "binlog-file.json"), markSchema);
  }

  /** Call for each file of a source that has been verified. */
  mark(file: BinlogFile, ours: GtidSet, { executed, activity }: History): void {
    this.#file.write({ file, ours: sizeOf(ours), executed: sizeOf(executed), activity });
  }

  /**
   * @param first The file in which a dump begins.
   * @param isRewound Whether the dump was asked for a transaction that we have, and so may begin before the mark.
   */
  async assertNoReset(first: BinlogFile, isRewound: boolean, ours: GtidSet, history: History): Promise<void> {
    const mark = this.#file.read();
    // A mark is ahead of the log if a crash cut that short.
    if (mark?.activity.server !== history.activity.server || ours.isEmpty || mark.ours > sizeOf(ours)) return;
    const isResetLikely = async (): Promise<boolean> =>
      hasLoggedTwice(mark, ours, history) &&
      !(await wereResetsHarmless(this.#query, history.activity.resets, mark.activity.now));
    const isReset =
      first.name === mark.file.name
        ? first.createdAt !== mark.file.createdAt
        : (!isRewound && isNumberedBefore(first.name, mark.file.name)) || (await isResetLikely());
    if (!isReset) return this.#assertNoneWithoutGtids(mark, first, history);
    throw new Halt(
      "source_identity_mismatch",
      "The source's binary log was reset, so our GTIDs may have been reused.",
      {
        lastFile: mark.file.name,
        nextFile: first.name,
      },
    );
  }

  /** Each change of `gtid_mode` begins a file, so such transactions lie in files between the mark's and the first. */
  async #assertNoneWithoutGtids(mark: Mark, first: BinlogFile, history: History): Promise<void> {
    const { file, activity } = mark;
    if (!isNumberedBefore(file.name, first.name, 1)) return;
    if (!hasCountedWithoutGtids(mark, first, history) && !(await hasLeftGtidMode(this.#query, activity.exactNow)))
      return;
    throw new Halt(
      "gtid_mode_not_on",
      "gtid_mode has not always been ON, and the binary logs of that time are purged.",
      {
        lastFile: file.name,
        nextFile: first.name,
      },
    );
  }
}

/**
 * Only a reset, or another base name, begins the numbers again.
 * @param between How many files at least lie between the two.
 */
export function isNumberedBefore(file: string, other: string, between = 0): boolean {
  const [[, base, number], [, otherBase, otherNumber]] = [splitName(file), splitName(other)];
  return base === otherBase && Number(number) + between < Number(otherNumber);
}

const splitName = (name: string): string[] => /^(.*)\.(\d+)$/.exec(name) ?? [];

/**
 * After a reset, reaching our position again takes as many transactions as it did before, and they add no GTID to those
 * that we know. Rollbacks add none either, and a few statements are not counted, so half as many is the test.
 */
function hasLoggedTwice(mark: Mark, ours: GtidSet, { executed, activity }: History): boolean {
  const before = hasRestarted(mark.activity, activity)
    ? { resets: 0, transactions: 0, executed: sizeOf(ours) }
    : { ...mark.activity, executed: mark.executed };
  if (activity.resets === before.resets) return false;
  const surplus = activity.transactions - before.transactions - (sizeOf(executed) - before.executed);
  const own = sizeOf(ours) - sizeOf(ours.minus(GtidSet.parse(`${activity.server}:1-${Number.MAX_SAFE_INTEGER}`)));
  return surplus >= (own || sizeOf(ours)) / 2;
}

/** Whether the server has counted transactions that got no GTID, and has begun files enough that no FLUSH explains. */
function hasCountedWithoutGtids(mark: Mark, first: BinlogFile, { executed, activity }: History): boolean {
  if (hasRestarted(mark.activity, activity)) return false;
  const surplus = activity.transactions - mark.activity.transactions - (sizeOf(executed) - mark.executed);
  const rotations = activity.flushes - mark.activity.flushes + GTID_MODE_STEPS;
  return surplus > 0 && isNumberedBefore(mark.file.name, first.name, rotations - 1);
}
