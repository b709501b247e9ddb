import { rm } from "node:fs/promises";
import type { LogWriter } from "../log/log-writer.ts";
import type { DataDirectory } from "../log/storage/data-directory.ts";
import { WriteWindow } from "../log/write-window.ts";
import type { Capture } from "../model/capture.ts";
import { decodeCheckpoint, encodeCheckpoint } from "../model/checkpoint.ts";
import { ExcludedColumns } from "../model/excluded-columns.ts";
import { isConfined } from "../model/gap.ts";
import type { AcceptedGap, Loss } from "../model/gap.ts";
import { Fingerprint } from "../model/gtid/fingerprint.ts";
import { GtidSet } from "../model/gtid/gtid-set.ts";
import { Halt } from "../model/halts.ts";
import { Interruption, PostponedHalt } from "../model/interruption.ts";
import { VERSION } from "../model/package.ts";
import type { Start } from "../model/start.ts";
import { tableKey } from "../model/table-name.ts";
import type { TableRecord } from "../model/table-shape.ts";
import type { SourceAddress } from "../mysql/address.ts";
import { isWrongPassword } from "../mysql/failures.ts";
import type { Attempt } from "../supervisor/attempt.ts";
import { PassableHalt, detourOf } from "../supervisor/gap-permit.ts";
import type { ResumePoint } from "../supervisor/gap-permit.ts";
import type { Liveness } from "../supervisor/liveness.ts";
import { CascadeBoard } from "./cascades/board.ts";
import { BlockSlots } from "./thread/block-slots.ts";
import type { Assignment, Report } from "./thread/protocol.ts";
import { freshPoint, permittedDetour } from "./thread/resume-options.ts";
import { runThread } from "./thread/run-thread.ts";
import type { Ending } from "./thread/run-thread.ts";
import { acceptUnloggedChanges } from "./unlogged/baseline.ts";

interface MysqlPipelineOptions {
  readonly source: SourceAddress;
  readonly serverId: number;
  readonly start: Start;
  readonly capture: Capture;
  readonly liveness: Liveness;
  readonly directory: DataDirectory;
  readonly writer: LogWriter;
  readonly cascadeStoreBytes: number;
}

/**
 * How often a refused password is read from its file again, since a rotation seldom changes the server and the file at
 * the same moment. With the default back-off these take two minutes, and ten seconds.
 */
const PASSWORD_RETRIES = { RUNNING: 20, FIRST_START: 6 } as const;

const gapOf = (reason: string, loss: Loss): AcceptedGap => ({ at: new Date().toISOString(), reason, ...loss });

/**
 * Reads MySQL into the log. It runs on the main thread (the host), starts a worker thread for each connection, and
 * writes what that reports.
 */
export class MysqlPipeline {
  readonly cascades = new CascadeBoard();
  readonly #options: MysqlPipelineOptions;
  readonly #foldingCapture: Capture;
  /** Whether the source folds names. Until a connection has been verified, the log's newest opening says so. */
  #foldsNames: boolean | undefined;

  constructor(options: MysqlPipelineOptions) {
    this.#options = options;
    this.#foldingCapture = options.capture.on({ foldsNames: true });
    // A feed that is halted or damaged never adopts its capture, and still serves what it has.
    options.writer.log.on("repair", () => this.#concealExcludedColumns());
  }

  /** The configured capture, matching names as the source does. */
  get capture(): Capture {
    const { capture, writer } = this.#options;
    const foldsNames = this.#foldsNames ?? writer.log.tip?.segment.opening.capture.foldsNames;
    return foldsNames ? this.#foldingCapture : capture;
  }

  /** Marks the place in the log from which the configured capture holds. */
  async adoptCapture(): Promise<void> {
    const { tip } = this.#options.writer.log;
    this.#concealExcludedColumns();
    if (tip && decodeCheckpoint(tip.checkpoint).capture !== this.capture.digest) await this.#reopen(tip.anchor);
  }

  async run(attempt: Attempt): Promise<void> {
    const { writer, directory } = this.#options;
    await this.adoptCapture();
    await this.#recordConfinedGap(attempt);
    if (writer.log.tip === undefined) await Promise.all([this.#forgetSource(), this.#forgetCopies()]);
    this.cascades.unsettle();
    const ending = await this.#connect(attempt);
    if (ending === undefined) return;
    await writer.drain();
    if (ending.type === "interrupted") throw new Interruption(ending.message, ending.traits);

    const { reason, message, details, options } = ending;
    if (options === undefined) throw this.#postponeIfPasswordMayChange(new Halt(reason, message, details));
    const permit = attempt.gapPermit();
    const detour = permit && permittedDetour(permit, ending, options);
    if (!permit || !detour) throw new PassableHalt(reason, message, details, options.nearest ?? options.present);
    attempt.spendGapPermit();
    await writer.rollBack();
    // Any prepared XA transaction may have been settled, and its name used again, within the gap.
    await rm(directory.xa, { recursive: true, force: true });
    // The old anchor is kept only when stepping to the nearest point, since the binary log is known to be readable that
    // far.
    const { anchor } = detour.to.historyChanged ? detour.to : (writer.log.tip ?? {});
    const gap = gapOf(permit.toNow ? reason : permit.halt.reason, detour.loss);
    await attempt.stalls.onDisk(this.#begin({ ...detour.to, anchor }, gap));
    if (!detour.loss.tablesComplete) await this.#forgetSource();
    return this.run(attempt);
  }

  /**
   * A log of format 1 does not say whether its source folds names. So until the source has been asked about the
   * patterns, they hold both as they were typed and in lower case.
   */
  #concealExcludedColumns(): void {
    const { log } = this.#options.writer;
    const { patterns } = this.capture.excludedColumns;
    const confirmed = log.tip?.state?.exclusions?.confirmed ?? [];
    const isSpellingKnown = this.#foldsNames !== undefined || patterns.every((one) => confirmed.includes(one));
    const folded = isSpellingKnown ? [] : this.#foldingCapture.excludedColumns.patterns;
    log.conceal(new ExcludedColumns([...patterns, ...folded]));
  }

  /** What was seen of the source before a gap, or before the log began, says nothing of what comes after. */
  #forgetSource(): Promise<void> {
    return rm(this.#options.directory.source, { recursive: true, force: true });
  }

  /** Copies of tables are right only at a place in one unbroken history. */
  #forgetCopies(): Promise<void> {
    this.cascades.unsettle();
    return rm(this.#options.directory.cascades, { recursive: true, force: true });
  }

  #postponeIfPasswordMayChange(halt: Halt): Halt | PostponedHalt {
    const { source, writer } = this.#options;
    if (source.passwordFile === undefined || !isWrongPassword(halt)) return halt;
    const retries = writer.log.tip ? PASSWORD_RETRIES.RUNNING : PASSWORD_RETRIES.FIRST_START;
    return new PostponedHalt(
      halt,
      retries,
      "MySQL refuses the password in the password file, which will be read again.",
    );
  }

  /**
   * An accepted `unlogged_change` skips no transaction and needs no word from the source, so its gap is written before
   * connecting.
   */
  async #recordConfinedGap(attempt: Attempt): Promise<void> {
    const { tip } = this.#options.writer.log;
    const permit = attempt.gapPermit();
    const loss = permit && detourOf(permit.halt)?.loss;
    if (!tip || !loss || !isConfined(loss)) return;
    attempt.spendGapPermit();
    await this.#begin({ ...freshPoint(tip.gtidSet), anchor: tip.anchor }, gapOf(permit.halt.reason, loss));
    acceptUnloggedChanges(this.#options.directory.source, loss.tables ?? []);
  }

  /** Opens a segment if the log is empty, or if the source has told us something that the last opening lacks. */
  async #recordSource({ begin, anchor, foldsNames = false }: Extract<Report, { type: "verified" }>): Promise<void> {
    const isNamedOtherwise = foldsNames !== this.capture.foldsNames;
    this.#foldsNames = foldsNames;
    this.#concealExcludedColumns();
    if (begin) await this.#begin(begin);
    else if (anchor || isNamedOtherwise) await this.#reopen(anchor ?? this.#options.writer.log.tip?.anchor);
  }

  /** Opens a segment where the log ends. */
  #reopen(anchor: ResumePoint["anchor"]): Promise<void> {
    const { checkpoint, gtidSet } = this.#options.writer.log.tip!;
    const { committedAt } = decodeCheckpoint(checkpoint);
    return this.#begin({ gtidSet: gtidSet.toString(), anchor, committedAt, historyChanged: false });
  }

  async #begin({ committedAt, ...point }: ResumePoint, gap?: AcceptedGap): Promise<void> {
    if (gap !== undefined) await this.#forgetCopies();
    const { capture } = this;
    const { count, digest } = new Fingerprint(GtidSet.parse(point.gtidSet));
    const checkpoint = encodeCheckpoint({ count, digest, committedAt, capture: capture.digest, change: 0 });
    return this.#options.writer.begin({ ...point, checkpoint, capture: capture.spec, gap });
  }

  #connect(attempt: Attempt): Promise<Ending | undefined> {
    const { writer } = this.#options;
    const { stalls } = attempt;
    const [window, slots] = [new WriteWindow(), new BlockSlots()];
    let durable: Promise<unknown> = Promise.resolve();
    return runThread(this.#assignment(window, slots), attempt, (report, fail) => {
      const whenDurable = (then: () => void): void => void durable.then(then).catch(fail);
      switch (report.type) {
        case "established":
          return attempt.established();
        case "verified":
          durable = stalls.onDisk(this.#recordSource(report));
          return whenDurable(() => {});
        case "streaming":
          return whenDurable(() => attempt.verified());
        case "blocks":
          durable = stalls.onDisk(
            Promise.all(
              slots.unpack(report.blocks, writer.log.cache.memory.allocate).map((block) => writer.append(block)),
            ),
          );
          return whenDurable(() => {
            window.release(report.bytes, report.count);
            attempt.verified();
          });
        case "cascades":
          return this.cascades.receive(report);
        case "caughtUp":
          return whenDurable(() => attempt.caughtUp(report.at));
      }
    });
  }

  /** A gap may hide DDL, so no shape of its tables from before it is certain. */
  #tablesAtEnd(): TableRecord[] {
    const { tip, tables, end } = this.#options.writer.log;
    const records = tables.recordsAt(end);
    const gap = tip?.segment.opening.gap;
    if (gap === undefined || tables.changedBetween(tip!.segment.base, end)) return records;
    const concerned = isConfined(gap) ? new Set(gap.tables?.map(tableKey)) : undefined;
    return records.map((record) => {
      const { schema, table, shape, former, inherited, formerNames } = record;
      const isConcerned = concerned?.has(tableKey(record)) ?? true;
      return isConcerned ? { schema, table, shape, former, inherited, formerNames, isStale: true } : record;
    });
  }

  #assignment(window: WriteWindow, slots: BlockSlots): Assignment {
    const { source, serverId, liveness, capture, start, directory, writer } = this.#options;
    const { tip } = writer.log;
    return {
      version: VERSION,
      source,
      serverId,
      liveness,
      capture: capture.spec,
      position: tip ? { gtidSet: tip.gtidSet.toString(), anchor: tip.anchor } : { start },
      tables: this.#tablesAtEnd(),
      state: tip?.state,
      xaDirectory: directory.xa,
      sourceDirectory: directory.source,
      cascadeStore: { directory: directory.cascades, maxBytes: this.#options.cascadeStoreBytes },
      spillPath: directory.spill,
      window: window.memory,
      slots: slots.memory,
    };
  }
}
