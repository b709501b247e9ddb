import { join } from "node:path";
import { z } from "zod";
import { JsonFile } from "../../log/storage/json-file.ts";
import { GtidSet } from "../../model/gtid/gtid-set.ts";
import { Halt } from "../../model/halts.ts";
import type { History } from "../../mysql/history.ts";
import { activitySchema, hasRestarted } from "../../mysql/server-activity.ts";
import type { SourceQuery } from "../../mysql/source-query.ts";
import { wereResetsHarmless } from "../../mysql/statement-digests.ts";

const fileSchema = z.object({ name: z.string(), createdAt: z.number() });
export type BinlogFile = z.infer<typeof fileSchema>;

/** The last file that the stream entered, how many GTIDs we and the source had then, and what the source had counted. */
const markSchema = z.object({ file: fileSchema, ours: z.number(), executed: z.number(), activity: activitySchema });
type Mark = z.infer<typeof markSchema>;

const sizeOf = (set: GtidSet): number => Number(set.count);

/** Recognises a reset where none of our transactions is left on the source to compare, as after a purge. */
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
    if (!isReset) return;
    throw new Halt(
      "source_identity_mismatch",
      "The source's binary log was reset, so our GTIDs may have been reused.",
      {
        lastFile: mark.file.name,
        nextFile: first.name,
      },
    );
  }
}

/** Only a reset, or another base name, begins the numbers again. */
export function isNumberedBefore(file: string, other: string): boolean {
  const [[, base, number], [, otherBase, otherNumber]] = [splitName(file), splitName(other)];
  return base === otherBase && Number(number) < Number(otherNumber);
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
