import { QUOTE, ZERO } from "../model/bytes/ascii.ts";
import { CHECKPOINT_LENGTH } from "../model/checkpoint.ts";
import { parseGtid } from "../model/gtid/gtid-set.ts";
import type { Gtid, GtidSet } from "../model/gtid/gtid-set.ts";
import { Halt } from "../model/halts.ts";
import { CHECKPOINT_OFFSET, GTID_OFFSET, LAST_CLOSING, MORE_CLOSING } from "../model/layout/message-layout.ts";
import { BLOCK_HEADER, BlockKind, blockKind, blockLength, blockText } from "./block.ts";
import type { TableRecords } from "./table-history.ts";

const NINE = ZERO + 9;

/** One message of a span. It lies in the span's bytes from `start` to `end`. */
export interface Entry {
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
  /** Its changes are those of the span from `firstChange` up to, and without, `endChange`. */
  readonly firstChange: number;
  readonly endChange: number;
  readonly more: boolean;
}

/** Consecutive verified blocks, indexed by message and by change. It never changes, so all readers share it. */
export class Span {
  readonly address: number;
  readonly bytes: Buffer;
  readonly entries: Entry[] = [];
  /** Where each change starts. */
  readonly changeStarts: number[] = [];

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
    return entry.end - (entry.more ? MORE_CLOSING : LAST_CLOSING).length;
  }

  checkpoint({ start }: Entry): string {
    return this.bytes.toString("latin1", start + CHECKPOINT_OFFSET, start + CHECKPOINT_OFFSET + CHECKPOINT_LENGTH);
  }

  gtid(entry: Entry): Gtid {
    return parseGtid(this.bytes.toString("latin1", entry.start + GTID_OFFSET, this.#gtidEnd(entry)));
  }

  /** Adds the transactions that end among the first `count` messages, a run of consecutive GTIDs at a time. */
  addGtidsTo(set: GtidSet, count = this.entries.length): void {
    const ends = this.entries.slice(0, count).filter(({ more }) => !more);
    for (let first = 0, next = 1; first < ends.length; first = next++) {
      while (next < ends.length && this.#follows(ends[next - 1]!, ends[next]!)) next++;
      const { origin, number } = this.gtid(ends[first]!);
      set.addInterval(origin, number, number + BigInt(next - first - 1));
    }
  }

  #gtidEnd({ start }: Entry): number {
    let end = start + GTID_OFFSET;
    while (end < this.bytes.length && this.bytes[end] !== QUOTE) end++;
    return end;
  }

  /** Whether one GTID is the next after another: their text differs in one digit, and in the nines that it carries over. */
  #follows(earlier: Entry, later: Entry): boolean {
    const { bytes } = this;
    let at = earlier.start + GTID_OFFSET;
    const apart = later.start - earlier.start;
    while (bytes[at] === bytes[at + apart] && bytes[at] !== QUOTE && at < earlier.end) at++;
    if (bytes[at]! < ZERO || bytes[at]! >= NINE || bytes[at + apart] !== bytes[at]! + 1) return false;
    for (at++; bytes[at] === NINE && bytes[at + apart] === ZERO;) at++;
    return bytes[at] === QUOTE && bytes[at + apart] === QUOTE;
  }

  #readIndex(words: DataView, body: number, indexEnd: number): void {
    const textEnd = body + words.getUint32(indexEnd, true);
    if (textEnd > indexEnd) throw this.#malformed();
    for (let at = textEnd, start = body; at < indexEnd;) {
      if (at + 8 > indexEnd) throw this.#malformed();
      const end = body + words.getUint32(at, true);
      const changesAndMore = words.getUint32(at + 4, true);
      const next = at + 8 + (changesAndMore >>> 1) * 4;
      if (next > indexEnd || end < start + GTID_OFFSET || end >= textEnd) throw this.#malformed();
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
