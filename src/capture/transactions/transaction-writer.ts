import { crc32 } from "node:zlib";
import { BlockBuilder, emptyBlock } from "../../log/block-builder.ts";
import { BlockKind, jsonBlock } from "../../log/block.ts";
import type { Allocate } from "../../log/block.ts";
import type { ByteWriter } from "../../model/bytes/byte-writer.ts";
import type { CaptureState } from "../../model/capture-state.ts";
import { encodeCheckpoint } from "../../model/checkpoint.ts";
import type { Position } from "../../model/checkpoint.ts";
import type { Commit } from "../../model/gtid/commit.ts";
import { Fingerprint } from "../../model/gtid/fingerprint.ts";
import type { GtidSet } from "../../model/gtid/gtid-set.ts";
import { writeOpening } from "../../model/layout/message-layout.ts";
import type { TableRecord } from "../../model/table-shape.ts";

/** A message that has grown this large ends at its next change, as a part. */
const PART_BYTES = 1 << 20;
/** Committed transactions leave when there are this many bytes of them, without waiting for a pause in the stream. */
const BLOCK_BYTES = 256 << 10;

/** Turns transactions into blocks for the log: gives each its checkpoint, and cuts large ones into parts. */
export class TransactionWriter {
  /** Every committed transaction, flushed or not. */
  readonly gtidSet: GtidSet;
  /** The size of that set. */
  count: bigint;
  readonly out: ByteWriter;
  readonly #builder = new BlockBuilder();
  readonly #fingerprint: Fingerprint;
  readonly #capture: number;
  readonly #emit: (block: Buffer) => void;
  readonly #allocate: Allocate | undefined;
  #open: Commit | undefined;
  #changes = 0;
  /**
   * The CRC of the transaction's parts, from the first with a derived change on. It is mixed into each part's
   * checkpoint, so that a gateway which derived other changes refuses that checkpoint.
   */
  #derivedCrc: number | undefined;
  /** The state after the committed transactions, if the log has an older one. */
  #newState: CaptureState | undefined;

  constructor(gtidSet: GtidSet, capture: number, emit: (block: Buffer) => void, allocate?: Allocate) {
    this.gtidSet = gtidSet.clone();
    this.#fingerprint = new Fingerprint(gtidSet);
    this.count = this.#fingerprint.count;
    this.out = this.#builder.out;
    this.#capture = capture;
    this.#emit = emit;
    this.#allocate = allocate;
  }

  /** The transaction that has begun and not committed. */
  get open(): Commit | undefined {
    return this.#open;
  }

  begin(commit: Commit): void {
    this.#open = commit;
    this.#changes = 0;
    this.#derivedCrc = undefined;
    this.#fingerprint.add(commit.gtid);
    writeOpening(this.out, this.#position(commit, 0), commit);
  }

  beginChange(): void {
    if (this.#builder.openBytes >= PART_BYTES) this.#endPart(this.#open!);
    this.#builder.beginChange();
    this.#changes++;
  }

  markDerived(): void {
    this.#derivedCrc ??= 0;
  }

  recordTables(records: readonly TableRecord[]): void {
    this.flush();
    this.#emit(jsonBlock(BlockKind.TABLES, records, this.#allocate));
    if (this.#open === undefined) this.#emit(emptyBlock(this.#allocate));
  }

  recordState(state: CaptureState): void {
    this.#newState = state;
    if (this.#open !== undefined) return;
    if (this.#builder.finishedBytes > 0) return this.flush();
    this.#emitState();
    this.#emit(emptyBlock(this.#allocate));
  }

  /** Leaves the commit time out of the open transaction's checkpoint, for one that has another time on each server. */
  omitCommitTime(): void {
    this.#builder.setCheckpoint(encodeCheckpoint({ ...this.#position(this.#open!, 0), committedAt: 0 }));
  }

  commit(): void {
    this.#builder.endMessage(false);
    this.gtidSet.add(this.#open!.gtid);
    this.count = this.#fingerprint.count;
    this.#open = undefined;
    if (this.#builder.finishedBytes >= BLOCK_BYTES) this.flush();
  }

  /** Emits what has committed. */
  flush(): void {
    if (this.#builder.finishedBytes === 0) return;
    this.#emitState();
    this.#emit(this.#builder.take(BlockKind.COMMITTED, this.#allocate));
  }

  #emitState(): void {
    if (this.#newState !== undefined) this.#emit(jsonBlock(BlockKind.STATE, this.#newState, this.#allocate));
    this.#newState = undefined;
  }

  /** A part has a block to itself, so that an unfinished transaction can be cut off at a block's edge. */
  #endPart(commit: Commit): void {
    this.flush();
    const position = this.#position(commit, this.#changes);
    if (this.#derivedCrc !== undefined) this.#derivedCrc = crc32(this.out.written(), this.#derivedCrc);
    const digest = position.digest ^ BigInt(this.#derivedCrc === undefined ? 0 : this.#derivedCrc + 1);
    this.#builder.setCheckpoint(encodeCheckpoint({ ...position, digest }));
    this.#builder.endMessage(true);
    this.#emit(this.#builder.take(BlockKind.PART, this.#allocate));
    writeOpening(this.out, this.#position(commit, 0), commit);
  }

  #position({ originalTime }: Commit, change: number): Position {
    const { count, digest } = this.#fingerprint;
    return { count, digest, committedAt: originalTime, capture: this.#capture, change };
  }
}
