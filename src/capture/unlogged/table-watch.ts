import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { JsonFile } from "../../log/storage/json-file.ts";
import type { Capture } from "../../model/capture.ts";
import { GtidSet } from "../../model/gtid/gtid-set.ts";
import { Interruption } from "../../model/interruption.ts";
import { parseTableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import { readCreationTimes } from "../../mysql/catalogue/creation-times.ts";
import { readHistory } from "../../mysql/history.ts";
import type { History } from "../../mysql/history.ts";
import { hasRestarted } from "../../mysql/server-activity.ts";
import type { Activity } from "../../mysql/server-activity.ts";
import type { SourceQuery } from "../../mysql/source-query.ts";
import type { TableRecorder } from "../tables/table-recorder.ts";
import { ABSENT, adopt, applyDdl, baselineFile } from "./baseline.ts";
import type { Baseline } from "./baseline.ts";
import { NEVER, unloggedBetween } from "./counts.ts";
import { isUnlogged, mayHaveOtherRows, readDiscards } from "./evidence.ts";
import type { Discards, Doubt } from "./evidence.ts";
import { RecentDdl } from "./recent-ddl.ts";
import type { LoggedDdl } from "./recent-ddl.ts";

/** Readings take at most a thirtieth of one connection's time, unless two would then not fit in a minute. */
const REST = { FACTOR: 30, LEAST_MS: 1000, MOST_MS: 20_000 } as const;
/** Tables are read this often even if the source counts no DDL, since a long statement is counted when it starts. */
const IDLE_SECONDS = 300;
/** Looking into a doubt opens its table, so the rest wait for the next reading. */
const MOST_EXAMINED = 200;
const CATCH_UP_POLL_MS = 50;

interface TableWatchOptions {
  readonly directory: string;
  readonly capture: Capture;
  readonly query: SourceQuery;
  readonly recorder: Pick<TableRecorder, "unread" | "reshaped">;
  /** The live set of what the stream has brought. */
  readonly ours: GtidSet;
  /** The latest sample of the server that the stream comes from. */
  readonly sample: () => History;
}

interface Reading {
  readonly before: History;
  readonly times: Map<string, number>;
}

const isStale = (last: Activity | undefined, activity: Activity): boolean =>
  last === undefined || hasRestarted(last, activity) || activity.now - last.now >= IDLE_SECONDS;

/**
 * Finds tables that were replaced, emptied or altered with nothing logged, as by restoring a dump. It compares what the
 * source shows with what the logged DDL explains, once the stream has brought all the DDL that a reading could reflect.
 */
export class TableWatch {
  readonly recentDdl: RecentDdl;
  readonly #options: TableWatchOptions;
  readonly #file: JsonFile<Baseline>;
  #baseline: Baseline | undefined;
  #saved: Activity | undefined;
  /** Whether the last reading may have come in the middle of something. */
  #isUnsettled = true;
  #restMs: number = REST.LEAST_MS;

  constructor(options: TableWatchOptions) {
    this.#options = options;
    this.recentDdl = new RecentDdl(options.directory, options.capture);
    this.#file = baselineFile(options.directory);
    const stored = this.#file.read();
    // Each server has creation times of its own.
    if (stored?.activity.server === options.sample().activity.server) this.#baseline = stored;
  }

  /** Takes a baseline if there is none, so that nothing done once the feed streams can pass for the original state. */
  async start(): Promise<void> {
    if (this.#baseline === undefined) await this.#look().catch(passOverInterruption);
  }

  /** Resolves once there are such tables. */
  async findReplaced(): Promise<TableName[]> {
    for (; ; await sleep(this.#restMs)) {
      const replaced = this.#isDue(this.#options.sample().activity) && (await this.#look().catch(passOverInterruption));
      if (replaced) return replaced;
    }
  }

  #isDue(activity: Activity): boolean {
    const last = this.#baseline?.activity;
    if (this.#isUnsettled || !this.recentDdl.isEmpty || this.#options.recorder.reshaped.size > 0) return true;
    return isStale(last, activity) || activity.definitions !== last?.definitions;
  }

  async #look(): Promise<TableName[] | undefined> {
    const { query, capture, ours, sample } = this.#options;
    const before = await readHistory(query);
    const times = await readCreationTimes(query, capture);
    const baseline = structuredClone(this.#baseline);
    const discards = baseline && (await readDiscards(query, baseline, before.activity));
    const after = await readHistory(query);
    this.#restMs = Math.min(Math.max((after.at - before.at) * REST.FACTOR, REST.LEAST_MS), REST.MOST_MS);
    if ([before, after].some(({ incarnation }) => incarnation !== sample().incarnation)) return undefined;
    if (!baseline || !discards) return this.#begin({ before, times });
    while (!ours.contains(after.executed)) await sleep(CATCH_UP_POLL_MS);
    this.#askForShapes(baseline, times);
    return this.#judge(baseline, { before, times }, discards);
  }

  /** ALTER TABLE dates a table anew, which does not show within the second of the last reading. */
  #askForShapes({ tables, activity }: Baseline, times: Map<string, number>): void {
    for (const [key, madeAt] of times) {
      const mayBeAltered = madeAt !== tables[key]?.madeBy || madeAt >= activity.now;
      if (mayBeAltered) this.#options.recorder.unread.set(key, parseTableKey(key));
    }
  }

  #begin({ before: { executed, activity }, times }: Reading): undefined {
    const baseline: Baseline = {
      capture: this.#options.capture.digest,
      executed: String(executed),
      activity,
      tables: {},
      doubted: {},
      halted: {},
      settledAt: activity.now,
      unloggedAt: NEVER,
    };
    for (const [key, madeAt] of times) adopt(baseline, key, madeAt);
    this.#save((this.#baseline = baseline));
  }

  #save(baseline: Baseline): void {
    this.#file.write(baseline);
    this.#saved = baseline.activity;
  }

  async #judge(baseline: Baseline, { before, times }: Reading, discards: Discards): Promise<TableName[] | undefined> {
    const later = new Set(this.recentDdl.outside(before.executed));
    const reflected = this.recentDdl.outside(GtidSet.parse(baseline.executed)).filter((one) => !later.has(one));
    const isBusy = before.activity.definitions !== baseline.activity.definitions;
    for (const ddl of reflected) applyDdl(baseline, ddl);
    const unlogged = unloggedBetween(baseline.activity, before.activity, reflected, [...later]);
    baseline.unloggedAt = { ...baseline.unloggedAt, ...unlogged };
    baseline.activity = before.activity;
    baseline.executed = String(before.executed);

    // Some DDL shows before it is logged, so a doubt counts only when two readings agree on it.
    const discarded = discards.found.filter((one) => isUnlogged(baseline, one)).map(({ key }) => key);
    const changed = new Set([...discarded, ...this.#options.recorder.reshaped]);
    const doubts = this.#compare(baseline, times, later, changed, discards);
    const lasting = doubts.filter(([key, madeAt]) => baseline.doubted[key] === madeAt).slice(0, MOST_EXAMINED);
    const isReplaced =
      lasting.some(([key]) => key in baseline.halted || changed.has(key)) ||
      (lasting.length > 0 && (await mayHaveOtherRows(this.#options.query, baseline, lasting, discards)));
    if (!isReplaced) for (const [key, madeAt] of lasting) adopt(baseline, key, madeAt);
    else
      for (const [key] of doubts) if (changed.has(key) && baseline.tables[key]) baseline.tables[key].isChanged = true;
    if (doubts.length === 0) baseline.settledAt = before.activity.now;
    baseline.doubted = Object.fromEntries(doubts);
    if (isReplaced || doubts.length === 0) baseline.halted = baseline.doubted;

    // Temporary tables can keep the counts moving for ever, and counts alone are not worth a write each time.
    const { tables, doubted } = this.#baseline!;
    const isNews =
      isReplaced || reflected.length > 0 || !isDeepStrictEqual([baseline.tables, baseline.doubted], [tables, doubted]);
    if (isNews || isStale(this.#saved, baseline.activity)) this.#save(baseline);
    this.#baseline = baseline;
    this.#isUnsettled = isBusy || doubts.length > 0;
    this.recentDdl.forgetWithin(before.executed);
    return isReplaced ? doubts.map(([key]) => parseTableKey(key)) : undefined;
  }

  /** Adopts what the baseline explains, and gives the rest. A table with `later` DDL is left for the next reading. */
  #compare(
    baseline: Baseline,
    times: Map<string, number>,
    later: Set<LoggedDdl>,
    changed: Set<string>,
    discards: Discards,
  ): Doubt[] {
    const { capture } = this.#options;
    const moving = new Set([...later].flatMap(({ effects }) => effects.map(({ key }) => key)));
    const isCaptureNew = baseline.capture !== capture.digest;
    baseline.capture = capture.digest;
    const doubts: Doubt[] = [];
    for (const key of new Set([...times.keys(), ...Object.keys(baseline.tables)])) {
      if (moving.has(key) || moving.has(key.slice(0, key.indexOf("\0") + 1))) continue;
      const [known, madeAt = ABSENT] = [baseline.tables[key], times.get(key)];
      const isChanged = madeAt !== ABSENT && (changed.has(key) || known?.isChanged);
      if (!isChanged && (isExplained(baseline, known, madeAt, discards) ?? isCaptureNew)) adopt(baseline, key, madeAt);
      else doubts.push([key, madeAt]);
    }
    return doubts;
  }
}

/** Undefined for a table that has come or gone, as it also does when the capture changes. */
function isExplained(
  baseline: Baseline,
  known: Baseline["tables"][string] | undefined,
  madeAt: number,
  { isComplete }: Discards,
): boolean | undefined {
  const { creates, imports } = baseline.unloggedAt;
  if (madeAt === ABSENT) return known?.wasSeen ? undefined : true;
  // Logged DDL may have hidden a restore, unless the Performance Schema would have told of that.
  if (!isComplete && known?.isAltered && creates >= baseline.settledAt) return false;
  // With no CREATE TABLE since, a later time is that of an index or a rebuild.
  return known && (madeAt <= known.madeBy || madeAt > Math.max(creates, imports));
}

/** A reading that cannot be had now is taken again later. */
function passOverInterruption(error: unknown): undefined {
  if (!(error instanceof Interruption)) throw error;
}
