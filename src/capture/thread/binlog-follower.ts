import type { WriteWindow } from "../../log/write-window.ts";
import type { Commit } from "../../model/gtid/commit.ts";
import { formatGtid } from "../../model/gtid/gtid-set.ts";
import { Halt, toHalt } from "../../model/halts.ts";
import { Interruption } from "../../model/interruption.ts";
import type { TableRecord } from "../../model/table-shape.ts";
import type { SourceAddress } from "../../mysql/address.ts";
import { partialGrantTest } from "../../mysql/catalogue/named-columns.ts";
import { MissingTransactions } from "../../mysql/history.ts";
import type { History } from "../../mysql/history.ts";
import { OLDEST_VERSION } from "../../mysql/server-facts.ts";
import type { SideSession } from "../../mysql/side-session.ts";
import { EventType, HEADER } from "../events/event.ts";
import type { BinlogEvent } from "../events/event.ts";
import { readFileStart, readNextFileName, readPreviousGtids } from "../events/file-events.ts";
import { readGtidEvent } from "../events/gtid-event.ts";
import { isBegin } from "../events/query-event.ts";
import { ExclusionGuard } from "../exclusions/exclusion-guard.ts";
import { CatalogueFollower } from "../tables/catalogue-follower.ts";
import { TableRecorder } from "../tables/table-recorder.ts";
import { Assembler } from "../transactions/assembler.ts";
import type { AssemblerOptions } from "../transactions/assembler.ts";
import { TransactionWriter } from "../transactions/transaction-writer.ts";
import { ResetCheck, isNumberedBefore } from "../unlogged/reset-check.ts";
import type { BinlogFile } from "../unlogged/reset-check.ts";
import { TableWatch } from "../unlogged/table-watch.ts";
import type { BlockSlots } from "./block-slots.ts";
import { Outbox } from "./outbox.ts";
import type { Report } from "./protocol.ts";
import { Sampler } from "./sampler.ts";
import type { StartingPoint } from "./starting-point.ts";

interface FollowerOptions extends Omit<
  AssemblerOptions,
  "sink" | "query" | "recorder" | "exclusions" | "durableCount" | "onNews"
> {
  readonly source: SourceAddress;
  readonly start: StartingPoint;
  readonly history: History;
  /** The file that the source was writing once its settings and `history` had been read. */
  readonly newestFile: string;
  readonly sourceDirectory: string;
  readonly tables: readonly TableRecord[];
  readonly side: SideSession;
  readonly window: WriteWindow;
  readonly slots: BlockSlots;
  readonly report: (report: Report) => void;
}

export const historyChanged = (): Interruption =>
  new Interruption("The source was reset or replaced, and must be verified again.", {
    deliberate: true,
    problem: "The source's history is being verified again.",
  });

const gtidReused = ({ gtid }: Commit): Halt =>
  new Halt("source_identity_mismatch", "The source has used one of our GTIDs for another transaction.", {
    reused: formatGtid(gtid),
  });

/**
 * Follows the events of one dump: makes sure that they continue our history, and has the new ones assembled.
 *
 * The dump is asked to begin one transaction early, with the last one that the log holds. That is the anchor. If its
 * commit time is the one that we stored, the source has the history that we read, and the stream counts as verified.
 */
export class BinlogFollower {
  readonly writer: TransactionWriter;
  readonly sampler: Sampler;
  readonly tableWatch: TableWatch;
  readonly catalogue: CatalogueFollower;
  readonly exclusions: ExclusionGuard;
  readonly #resetCheck: ResetCheck;
  readonly #options: FollowerOptions;
  readonly #assembler: Assembler;
  readonly #outbox: Outbox;
  #anchor: StartingPoint["anchor"];
  #filesSeen = 0;
  #nextFileName = "";
  /** The file that the stream is in, from when it is known to be of our history until it has been marked. */
  #unmarkedFile: BinlogFile | undefined;
  #fileVersion = 0;
  /** An older file may hold transactions without GTIDs, of which no sample knows, so the stream has not caught up in one. */
  #isInOlderFile = true;
  #verified = false;
  /** Whether the events are those of the anchor, which the log has already. */
  #isInAnchor = false;
  /** The anchor as the source has it, until its events show whether its commit time can be compared. */
  #rereading: { readonly commit: Commit; readonly knownTime: number } | undefined;
  /**
   * Why a block could not be sent. If that happened in a timer, the stream runs on for a moment, and must send no later
   * block.
   */
  #sendFailure: Halt | undefined;

  constructor(options: FollowerOptions) {
    const { start, capture, side, history, window, slots, report } = options;
    this.#options = options;
    this.#anchor = start.anchor;
    this.#outbox = new Outbox(window, slots, report);
    this.writer = new TransactionWriter(
      start.gtidSet,
      capture.digest,
      (block) => this.#emit(block),
      (length) => slots.allocate(length),
    );
    const { query } = side;
    this.exclusions = new ExclusionGuard(capture.excludedColumns, options.state?.exclusions);
    const recorder = new TableRecorder(this.writer, capture, options.tables, this.exclusions);
    const countAtReconnect = start.logIsEmpty ? undefined : history.executed.count;
    this.#assembler = new Assembler({
      ...options,
      onStatement: (statement, startedAt) => this.tableWatch.recentDdl.add(statement, startedAt, this.writer.open!),
      sink: this.writer,
      query,
      recorder,
      exclusions: this.exclusions,
      countAtReconnect,
      durableCount: () => window.durableCount,
      onNews: (news) => report({ type: "cascades", ...news }),
    });
    const testPartialGrant = partialGrantTest(options.source, () => this.exclusions.excluded);
    this.catalogue = new CatalogueFollower(query, capture, this.writer, recorder, testPartialGrant);
    this.sampler = new Sampler(side, history, this.writer.gtidSet);
    this.#resetCheck = new ResetCheck(options.sourceDirectory, query);
    this.tableWatch = new TableWatch({
      directory: options.sourceDirectory,
      capture,
      query,
      recorder,
      ours: this.writer.gtidSet,
      sample: () => this.sampler.latest,
    });
  }

  /** Takes the next event. On the rare occasions when it gives a promise, await that before the event after. */
  accept(event: BinlogEvent): Promise<void> | undefined {
    switch (event.type) {
      case EventType.GTID:
      case EventType.TAGGED_GTID:
        this.#onGtid(readGtidEvent(event));
        return undefined;
      case EventType.ANONYMOUS_GTID:
        throw new Halt("gtid_mode_not_on", "The binary log holds a transaction without a GTID.");
      case EventType.FORMAT_DESCRIPTION:
        return this.#onFile(event);
      case EventType.PREVIOUS_GTIDS:
        this.#onPreviousGtids(event);
        return undefined;
      case EventType.HEARTBEAT:
        this.sampler.onHeartbeat(event.bytes.readUInt32LE(event.start + HEADER.POSITION));
        return undefined;
      case EventType.ROTATE:
        this.#nextFileName = readNextFileName(event);
        return undefined;
      case EventType.STOP:
        return undefined;
      default:
        if (this.#isInAnchor && event.type !== EventType.INCIDENT) return this.#withinAnchor(event);
        if (event.type === EventType.VIEW_CHANGE && this.#assembler.isOpen) this.writer.omitCommitTime();
        return this.#assembler.accept(event)?.then(this.#followCatalogue) ?? this.#followCatalogue();
    }
  }

  sendCommitted(): void {
    try {
      // Otherwise the sampler would take the transactions of the dropped block for delivered.
      if (this.#sendFailure) throw this.#sendFailure;
      this.writer.flush();
    } finally {
      this.#outbox.send();
    }
  }

  /** Called whenever the stream pauses, and every few milliseconds if it does not. */
  flush(): void {
    void this.#followCatalogue();
    if (this.#verified && !this.#assembler.isOpen) {
      this.exclusions.reach(this.writer.gtidSet);
      this.#assembler.recordState();
    }
    this.sendCommitted();
    this.#assembler.onDurable(this.#options.window.durableCount);
    if (this.#verified) this.#assembler.onPause();
    const at = this.#verified && !this.#isInOlderFile ? this.sampler.reached() : undefined;
    if (at === undefined) return;
    this.#options.report({ type: "caughtUp", at });
    this.#markFile();
  }

  /**
   * After DDL the stream waits for the catalogue to be read, so that as a rule a notice and its table's new shape are
   * synced together.
   */
  readonly #followCatalogue = (): Promise<void> | undefined =>
    this.#assembler.isOpen || !this.#verified
      ? undefined
      : this.catalogue.step()?.then(() => void this.catalogue.step());

  #emit(block: Buffer): void {
    if (this.#sendFailure) throw this.#sendFailure;
    try {
      this.#assembler.beforeFlush();
      this.tableWatch.recentDdl.save();
    } catch (error) {
      throw (this.#sendFailure = toHalt(error));
    }
    this.#outbox.add(block, this.writer.count);
  }

  #onGtid(commit: Commit): void {
    this.#assertBetweenTransactions();
    this.#isInAnchor = this.writer.gtidSet.has(commit.gtid);
    if (this.#isInAnchor) return this.#onKnownGtid(commit);
    // After a failover, transactions of several series may come in another order, and the anchor later.
    if (!this.#verified) this.#reportVerified();
    this.writer.begin(commit);
    this.#assembler.begin();
    if (this.#fileVersion < OLDEST_VERSION) {
      throw new Halt("unsupported_event", "The transaction was logged before the server's upgrade to 8.0.22 or later.");
    }
  }

  #onKnownGtid(commit: Commit): void {
    const anchor = this.#anchor;
    this.#anchor = undefined;
    if (anchor === undefined || formatGtid(anchor.gtid) !== formatGtid(commit.gtid)) throw gtidReused(commit);
    this.#rereading = { commit, knownTime: anchor.committedAt };
  }

  /** Each member of a replication group logs a change of membership under the same GTID, with a time of its own. */
  #withinAnchor(event: BinlogEvent): undefined {
    if (this.#rereading === undefined || (event.type === EventType.QUERY && isBegin(event))) return;
    const { commit, knownTime } = this.#rereading;
    this.#rereading = undefined;
    const isViewChange = event.type === EventType.VIEW_CHANGE;
    if (!isViewChange && knownTime !== 0 && knownTime !== commit.originalTime) throw gtidReused(commit);
    const committedAt = isViewChange ? 0 : commit.originalTime;
    if (!this.#verified) this.#reportVerified({ gtid: formatGtid(commit.gtid), committedAt });
  }

  #onFile(event: BinlogEvent): Promise<void> {
    const { version, createdAt } = readFileStart(event);
    const file = { name: this.#nextFileName, createdAt };
    this.#fileVersion = version;
    this.#isInOlderFile = isNumberedBefore(file.name, this.#options.newestFile);
    // The server's start is known to within a second.
    const { startedAt } = this.#options.history.activity;
    if (createdAt >= startedAt - 1) this.#assembler.onServerStart(startedAt);
    this.#assertBetweenTransactions();
    this.#isInAnchor = false;
    if (++this.#filesSeen === 1) return this.#onFirstFile(file);
    // After a reset, a dump slides into the new history at a rotation, skipping the reused GTIDs without a word.
    return this.sampler.sample().then((unchanged) => {
      if (!unchanged) throw historyChanged();
      this.#unmarkedFile = file;
    });
  }

  async #onFirstFile(file: BinlogFile): Promise<void> {
    const isRewound = this.#anchor !== undefined;
    const hasAnchorTime = isRewound && this.#anchor?.committedAt !== 0;
    if (!hasAnchorTime)
      await this.#resetCheck.assertNoReset(file, isRewound, this.writer.gtidSet, this.#options.history);
    this.#unmarkedFile = file;
    if (!isRewound) this.#reportVerified();
  }

  #onPreviousGtids(event: BinlogEvent): void {
    const missing = readPreviousGtids(event).minus(this.writer.gtidSet);
    if (!missing.isEmpty)
      throw new MissingTransactions("The stream passed over transactions without delivering them.", missing);
  }

  /**
   * Stores which file the stream is in, for `ResetCheck`. That costs a sync, so files that the stream only passes
   * through are left out.
   */
  #markFile(): void {
    if (this.#unmarkedFile) this.#resetCheck.mark(this.#unmarkedFile, this.writer.gtidSet, this.sampler.latest);
    this.#unmarkedFile = undefined;
  }

  #assertBetweenTransactions(): void {
    if (this.#assembler.isOpen) throw new Halt("unsupported_event", "A transaction in the binary log has no end.");
  }

  #reportVerified(anchor?: { gtid: string; committedAt: number }): void {
    const { start, report } = this.#options;
    const begin = {
      gtidSet: start.gtidSet.toString(),
      anchor,
      committedAt: anchor?.committedAt ?? 0,
      historyChanged: false,
    };
    this.#verified = true;
    this.#markFile();
    const isNewlyDated = start.anchor?.committedAt === 0 && begin.committedAt !== 0;
    report({ type: "verified", ...(start.logIsEmpty ? { begin } : isNewlyDated && { anchor }) });
    void this.#followCatalogue();
    this.sendCommitted();
    report({ type: "streaming" });
  }
}
