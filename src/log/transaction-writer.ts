import type { Commit } from "../binlog/gtid-event.ts";
import type { ByteWriter } from "../bytes/byte-writer.ts";
import { Fingerprint } from "../gtid/fingerprint.ts";
import { formatGtid } from "../gtid/gtid-set.ts";
import type { GtidSet } from "../gtid/gtid-set.ts";
import { BlockBuilder } from "./block-builder.ts";
import { BlockKind } from "./block.ts";
import { encodeCheckpoint } from "./checkpoint.ts";
import { messageOpening } from "./message-layout.ts";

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
  readonly #emit: (block: Buffer<ArrayBuffer>) => void;
  #open: Commit | undefined;
  #changes = 0;
  #second = { micros: Number.NaN, text: "" };

  constructor(gtidSet: GtidSet, capture: number, emit: (block: Buffer<ArrayBuffer>) => void) {
    this.gtidSet = gtidSet.clone();
    this.#fingerprint = new Fingerprint(gtidSet);
    this.count = this.#fingerprint.count;
    this.out = this.#builder.out;
    this.#capture = capture;
    this.#emit = emit;
  }

  /** The transaction that has begun and not committed. */
  get open(): Commit | undefined {
    return this.#open;
  }

  begin(commit: Commit): void {
    this.#open = commit;
    this.#changes = 0;
    this.#fingerprint.add(commit.gtid);
    this.#beginMessage(commit);
  }

  beginChange(): void {
    if (this.#builder.openBytes >= PART_BYTES) this.#endPart(this.#open!);
    this.#builder.beginChange();
    this.#changes++;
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
    if (this.#builder.finishedBytes > 0) this.#emit(this.#builder.take(BlockKind.COMMITTED));
  }

  /** A part has a block to itself, so that an unfinished transaction can be cut off at a block's edge. */
  #endPart(commit: Commit): void {
    this.flush();
    this.#builder.setCheckpoint(this.#checkpoint(commit, this.#changes));
    this.#builder.endMessage(true);
    this.#emit(this.#builder.take(BlockKind.PART));
    this.#beginMessage(commit);
  }

  #beginMessage(commit: Commit): void {
    const committedAt = this.#formatTime(commit.originalTime || commit.immediateTime);
    this.#builder.beginMessage(messageOpening(this.#checkpoint(commit, 0), formatGtid(commit.gtid), committedAt));
  }

  #checkpoint({ originalTime }: Commit, change: number): string {
    const { count, digest } = this.#fingerprint;
    return encodeCheckpoint({ count, digest, committedAt: originalTime, capture: this.#capture, change });
  }

  #formatTime(micros: number): string {
    let fraction = micros - this.#second.micros;
    if (!(fraction >= 0 && fraction < 1e6)) {
      fraction = micros % 1e6;
      const start = micros - fraction;
      this.#second = { micros: start, text: new Date(start / 1000).toISOString().slice(0, -4) };
    }
    return `${this.#second.text}${String(fraction | 0).padStart(6, "0")}Z`;
  }
}
