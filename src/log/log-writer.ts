import { open, rm } from "node:fs/promises";
import type { FileHandle } from "node:fs/promises";
import { join } from "node:path";
import { stateAfterSkip } from "../model/capture-state.ts";
import { isConfined } from "../model/gap.ts";
import { Halt, toHalt } from "../model/halts.ts";
import { Turns } from "../model/timing/turns.ts";
import { emptyBlock } from "./block-builder.ts";
import { BlockKind, blockKind, stampBlock } from "./block.ts";
import { Log } from "./log.ts";
import { recover, repair } from "./recovery.ts";
import { Segment } from "./segment.ts";
import type { Opening } from "./segment.ts";
import { Span } from "./span.ts";
import { TABLE_FILE, saveTables } from "./table-file.ts";
import type { TableRecords } from "./table-history.ts";
import { Tip } from "./tip.ts";

/** Up to this much of an unfinished transaction stays in memory, for the readers at the tip. */
const KEPT_PART_BYTES = 8 << 20;

/** Where a feed begins, or goes on after a gap or with another capture. */
export type SegmentStart = Pick<Opening, "checkpoint" | "gtidSet" | "anchor" | "capture" | "gap" | "historyChanged">;

interface Batch {
  readonly blocks: Buffer[];
  bytes: number;
  readonly durable: Promise<void>;
}

/** Appends to the log with group commit. Nothing becomes visible to readers until it is synced. */
export class LogWriter {
  readonly log = new Log();
  readonly totals = { transactions: 0, changes: 0, bytes: 0 };
  readonly #directory: string;
  readonly #segmentBytes: number;
  #file: FileHandle | undefined;
  /** Where the next block goes. That is past the tip while a large transaction is arriving, or after a failed write. */
  #written = 0;
  #parts: Span[] = [];
  #partChanges = 0;
  #partTables: TableRecords[] = [];
  /** The blocks that wait for the write in progress, and will share the next sync. */
  #nextBatch: Batch | undefined;
  readonly #turns = new Turns();
  /** After a failure nothing is written until `rollBack` has restored a known state. */
  #failure: Halt | undefined;
  /** While the log is damaged, nothing is written to it. */
  #damage: Halt | undefined;

  constructor(directory: string, segmentBytes: number) {
    this.#directory = directory;
    this.#segmentBytes = segmentBytes;
  }

  /** @throws Halt, after making readable whatever can be trusted. */
  recover(): Promise<void> {
    return this.#inTurn(() => this.#recover());
  }

  repair(segment: string, acceptLoss: boolean): Promise<void> {
    return this.#inTurn(async () => {
      await repair(this.#directory, segment, acceptLoss);
      await this.#recover();
    });
  }

  /** Resolves once the block is durable. */
  append(block: Buffer): Promise<void> {
    if (this.#nextBatch === undefined || this.#nextBatch.bytes >= this.#segmentBytes) {
      const blocks: Buffer[] = [];
      const durable = this.#inTurnUnlessFailed(() => {
        if (this.#nextBatch?.blocks === blocks) this.#nextBatch = undefined;
        return this.#write(blocks);
      });
      this.#nextBatch = { blocks, bytes: 0, durable };
    }
    this.#nextBatch.blocks.push(block);
    this.#nextBatch.bytes += block.length;
    return this.#nextBatch.durable;
  }

  /** Opens a segment at a position of the caller's choosing. */
  begin(start: SegmentStart): Promise<void> {
    return this.#inTurnUnlessFailed(() => this.#openSegment(start));
  }

  /** Closes the newest segment if it holds anything and was opened before the given time, so that it can expire. */
  rollIfOpenedBefore(time: number): Promise<void> {
    return this.#inTurn(async () => {
      const { tip } = this.log;
      if (tip === undefined || this.#failure !== undefined || this.#damage !== undefined) return;
      if (tip.segment.opening.createdAt < time && tip.address > tip.segment.first) await this.#roll(tip);
    });
  }

  /** Resolves once all that was appended is durable. */
  drain(): Promise<void> {
    return this.#inTurnUnlessFailed(async () => {});
  }

  /** Waits for all that was appended, then drops an unfinished transaction and whatever a failed write left behind. */
  rollBack(): Promise<void> {
    return this.#inTurn(async () => {
      if (this.#damage !== undefined) await this.#recover();
      if (this.#failure !== undefined || this.#written > this.log.end) await this.#cutAtTip();
    });
  }

  /** Seals the log, so that damage to its last blocks is not mistaken for a torn tail. */
  async close(): Promise<void> {
    // A log that cannot be sealed is merely recovered as after a crash.
    if (this.totals.bytes > 0 && this.#written === this.log.end) await this.append(emptyBlock()).catch(() => {});
    await this.#inTurn(() => this.#closeFile());
  }

  #inTurn(operation: () => Promise<void>): Promise<void> {
    return this.#turns.take(() =>
      operation().catch((error: unknown) => {
        throw (this.#failure = toHalt(error, "storage_failed"));
      }),
    );
  }

  #inTurnUnlessFailed(operation: () => Promise<void>): Promise<void> {
    this.#nextBatch = undefined;
    return this.#inTurn(async () => {
      const obstacle = this.#damage ?? this.#failure;
      if (obstacle !== undefined) throw obstacle;
      await operation();
    });
  }

  async #recover(): Promise<void> {
    await this.#closeFile();
    this.#damage = new Halt("storage_failed", "The log could not be recovered.");
    const recovered = await recover(this.#directory);
    this.log.adopt(recovered);
    this.#forgetUnfinished();
    this.#damage = recovered.damage;
    if (this.#damage !== undefined) throw this.#damage;
  }

  async #write(blocks: Buffer[]): Promise<void> {
    if (this.log.end - this.log.tip!.segment.base >= this.#segmentBytes) {
      // A segment can close only between transactions. In a backlog of large ones every batch may start within a
      // transaction, so the blocks that finish that one are written first, by themselves.
      const ending = blocks.findIndex((block) => blockKind(block) === BlockKind.COMMITTED) + 1;
      const isStraddling = this.#written > this.log.end && ending > 0 && ending < blocks.length;
      if (isStraddling) await this.#writeInSegment(blocks.splice(0, ending));
      await this.#roll(this.log.tip!);
    }
    await this.#writeInSegment(blocks);
  }

  async #writeInSegment(blocks: Buffer[]): Promise<void> {
    const tip = this.log.tip!;
    const synced = this.#written;
    const spans = blocks.map((block) => {
      stampBlock(block, this.#written, synced);
      this.#written += block.length;
      return new Span(this.#written - block.length, block);
    });
    const file = await this.#openFile(tip);
    const { bytesWritten } = await file.writev(blocks, synced - tip.segment.base);
    if (bytesWritten < this.#written - synced) {
      throw new Halt("storage_failed", "The disk took only part of a write.", { code: "ENOSPC" });
    }
    await file.datasync();
    for (const span of spans) this.#publish(tip, span);
    this.log.emit("advance");
  }

  #publish(tip: Tip, span: Span): void {
    tip.absorb(span);
    if (blockKind(span.bytes) !== BlockKind.COMMITTED) {
      this.#partTables.push(...span.tableRecords());
      if (span.end - tip.address <= KEPT_PART_BYTES) this.#parts.push(span);
      else this.log.cache.memory.giveBack(span.bytes);
      this.#partChanges += span.changeStarts.length;
      return;
    }
    for (const committed of [...this.#parts, span]) this.log.remember(committed);
    for (const written of this.#partTables.splice(0)) this.log.tables.add(written);
    this.totals.transactions += span.entries.length;
    this.totals.changes += this.#partChanges + span.changeStarts.length;
    this.totals.bytes += span.end - tip.address;
    tip.segment.end = span.end;
    this.#parts = [];
    this.#partChanges = 0;
  }

  /** A transaction never straddles segments. */
  async #roll({ address, checkpoint, gtidSet, anchor, segment }: Tip): Promise<void> {
    if (this.#written > address) return;
    const { capture } = segment.opening;
    await this.#openSegment({ checkpoint, gtidSet: gtidSet.toString(), anchor, capture, historyChanged: false });
  }

  async #openSegment(start: SegmentStart): Promise<void> {
    const { tip, end, segments, tables } = this.log;
    await this.#closeFile();
    if (tip === undefined) {
      await rm(join(this.#directory, TABLE_FILE), { force: true });
    } else if (tables.changedBetween(tip.segment.base, end)) {
      tables.forgetBefore(segments[0]!.base);
      await saveTables(this.#directory, tables);
    }
    const segment = await Segment.create(this.#directory, end, {
      ...start,
      state: start.gap && !isConfined(start.gap) ? stateAfterSkip(tip?.state) : tip?.state,
      createdAt: Date.now(),
      previous: tip && { checkpoint: tip.checkpoint, capture: tip.segment.opening.capture },
      historyChanged: start.historyChanged || tip?.segment.opening.historyChanged === true,
    });
    segments.push(segment);
    this.log.tip = new Tip(segment);
    this.#written = segment.end;
    this.log.emit("advance");
  }

  async #cutAtTip(): Promise<void> {
    const { tip } = this.log;
    // Creating a segment can fail after its file has appeared.
    await Segment.remove(this.#directory, this.log.end);
    if (tip !== undefined) {
      const file = await this.#openFile(tip);
      await file.truncate(tip.address - tip.segment.base);
      await file.datasync();
      tip.endAt(tip.address);
    }
    this.#forgetUnfinished();
  }

  #forgetUnfinished(): void {
    this.#written = this.log.end;
    this.#parts = [];
    this.#partChanges = 0;
    this.#partTables = [];
    this.#nextBatch = undefined;
    this.#failure = undefined;
  }

  async #openFile({ segment }: Tip): Promise<FileHandle> {
    return (this.#file ??= await open(segment.path, "r+"));
  }

  async #closeFile(): Promise<void> {
    const file = this.#file;
    this.#file = undefined;
    await file?.close();
  }
}
