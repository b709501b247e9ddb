import { decodeCheckpoint } from "../model/checkpoint.ts";
import type { Position } from "../model/checkpoint.ts";
import { Halt } from "../model/halts.ts";
import { SHORTEST_MESSAGE, checkpointIn, closingOf } from "../model/layout/message-layout.ts";
import { BLOCK_HEADER, BlockKind, blockKind, blockLength, blockText } from "./block.ts";
import type { TableRecords } from "./table-history.ts";

/** One message of a span, with the index of its changes. It lies in the span's bytes from `start` to `end`. */
export interface Entry {
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
  /** Its changes are those of the span from `firstChange` up to, and without, `endChange`. */
  readonly firstChange: number;
  readonly endChange: number;
  readonly more: boolean;
}

/**
 * Consecutive verified blocks of the log, indexed by message and by change. It never changes, so all readers share it.
 */
export class Span {
  readonly address: number;
  readonly bytes: Buffer;
  readonly entries: Entry[] = [];
  /** Where each change starts. */
  readonly changeStarts: number[] = [];
  /** What its readers have worked out about it, and share. Keeping that in a WeakMap triples the cost of a small span. */
  derived: object | undefined;

  constructor(address: number, bytes: Buffer) {
    this.address = address;
    this.bytes = bytes;
    const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    for (let at = 0; at < bytes.length; at += blockLength(bytes, at)) {
      const kind = blockKind(bytes, at);
      if (kind === BlockKind.TABLES || kind === BlockKind.STATE) continue;
      this.#readIndex(words, at + BLOCK_HEADER, at + blockLength(bytes, at) - 4);
    }
  }

  /** The address of whatever follows. */
  get end(): number {
    return this.address + this.bytes.length;
  }

  /** Only recovery and the writer need to read these. Others ask `Log.tables`. */
  *tableRecords(): Generator<TableRecords> {
    const { bytes, address } = this;
    for (let at = 0; at < bytes.length; at += blockLength(bytes, at)) {
      if (blockKind(bytes, at) !== BlockKind.TABLES) continue;
      yield { address: address + at + blockLength(bytes, at), records: JSON.parse(blockText(bytes, at)) };
    }
  }

  /** Where a change of the given message ends. */
  changeEnd(entry: Entry, change: number): number {
    if (change + 1 < entry.endChange) return this.changeStarts[change + 1]! - 1;
    return entry.end - closingOf(entry.more).length;
  }

  checkpoint(entry: Entry): string {
    return checkpointIn(entry);
  }

  /** The position after one of its messages. A negative index counts from the last. */
  positionAt(index: number): Position {
    return decodeCheckpoint(checkpointIn(this.entries.at(index)!));
  }

  #readIndex(words: DataView, body: number, indexEnd: number): void {
    const textEnd = body + words.getUint32(indexEnd, true);
    if (textEnd > indexEnd) throw this.#malformed();
    for (let at = textEnd, start = body; at < indexEnd;) {
      if (at + 8 > indexEnd) throw this.#malformed();
      const end = body + words.getUint32(at, true);
      const changesAndMore = words.getUint32(at + 4, true);
      const next = at + 8 + (changesAndMore >>> 1) * 4;
      if (next > indexEnd || end < start + SHORTEST_MESSAGE || end >= textEnd) throw this.#malformed();
      const firstChange = this.changeStarts.length;
      for (at += 8; at < next; at += 4) this.changeStarts.push(body + words.getUint32(at, true));
      const more = (changesAndMore & 1) === 1;
      this.entries.push({ bytes: this.bytes, start, end, firstChange, endChange: this.changeStarts.length, more });
      start = end + 1;
    }
  }

  #malformed(): Halt {
    return new Halt("log_corrupt", "A block's index does not fit its messages.", { address: this.address });
  }
}
