import type { Log } from "../log/log.ts";
import { gtidSetAt, placeAt, seek } from "../log/seek.ts";
import type { Place } from "../log/seek.ts";
import type { Opening } from "../log/segment.ts";
import type { Span } from "../log/span.ts";
import { ByteWriter } from "../model/bytes/byte-writer.ts";
import { decodeCheckpoint } from "../model/checkpoint.ts";
import { Refusal } from "../model/errors.ts";
import { GtidSet } from "../model/gtid/gtid-set.ts";
import { lineOf } from "./format.ts";

/**
 * A position is where a reader with nothing can start, so every batch opens with one. Only a position larger than
 * this, for a GTID set with a long past, is spaced out, to a small share of the stream.
 */
const SMALL_POSITION_BYTES = 1024;
const POSITION_SPACING = 8;

/** Whole lines for the stream, and the checkpoint after them. The bytes are valid until the next read. */
export interface Lines {
  readonly bytes: Buffer;
  readonly to: string | undefined;
  /** They are a gap or a change of capture. */
  readonly endsEpoch?: boolean;
}

/** Reads all that the log holds, in order: unlike a cursor, empty transactions and the openings of segments too. */
export class LogTail {
  address: number;
  readonly #log: Log;
  readonly #generation: number;
  readonly #out = new ByteWriter();
  #checkpoint: string;
  #gtidSet: GtidSet;
  /** Messages past `address` that have been read. */
  #skip: number;
  #midTransaction = false;
  /** Bytes to be read before the next position is due. */
  #untilPosition = 0;

  private constructor(log: Log, place: Place, checkpoint: string, gtidSet: GtidSet) {
    this.address = place.address;
    this.#log = log;
    this.#generation = log.generation;
    this.#checkpoint = checkpoint;
    this.#gtidSet = gtidSet;
    this.#skip = place.messages;
    this.#midTransaction = decodeCheckpoint(checkpoint).change > 0;
  }

  static fromEarliest(log: Log): LogTail {
    const { first, opening } = log.segments[0]!;
    return new LogTail(log, placeAt(first), opening.checkpoint, GtidSet.parse(opening.gtidSet));
  }

  /** @throws Refusal */
  static async after(log: Log, checkpoint: string): Promise<LogTail> {
    const place = await seek(log, checkpoint);
    // An opening that comes next brings its own set.
    const isAtOpening = log.segmentAt(place.address).base === place.address;
    return new LogTail(log, place, checkpoint, isAtOpening ? new GtidSet() : await gtidSetAt(log, checkpoint));
  }

  get atTip(): boolean {
    return this.address === this.#log.end;
  }

  /** Says where it is, with nothing new. */
  position(): Lines {
    return { bytes: this.#positionLine(this.#log.segmentAt(this.address).opening), to: this.#checkpoint };
  }

  /**
   * The next lines, which may be none: within `limit` bytes, or else a single line.
   * @throws Refusal
   */
  async read(limit: number): Promise<Lines> {
    const log = this.#log;
    const out = this.#out;
    out.length = 0;
    if (out.bytes.length > 4 * limit) out.resize(limit);
    for (let hasRoom = true; hasRoom && !this.atTip;) {
      if (this.#generation !== log.generation) throw new Refusal("unavailable", "The log has been repaired.");
      const { base, first, opening } = log.segmentAt(this.address);
      if (this.address !== base) {
        hasRoom = this.#take(await log.read(this.address), opening, limit);
      } else if (opening.gap === undefined && opening.checkpoint === opening.previous?.checkpoint) {
        this.address = first;
      } else {
        return out.length > 0 ? this.#taken() : this.#cross(opening, first);
      }
    }
    void log.readAhead(this.address, limit);
    return this.#taken();
  }

  #taken(): Lines {
    return { bytes: this.#out.written(), to: this.#checkpoint };
  }

  #cross(opening: Opening, first: number): Lines {
    this.address = first;
    this.#checkpoint = opening.checkpoint;
    this.#gtidSet = GtidSet.parse(opening.gtidSet);
    return { bytes: this.#positionLine(opening, opening.gap), to: this.#checkpoint, endsEpoch: true };
  }

  /** Copies what fits of a span, and says whether that was all of it. */
  #take(span: Span, opening: Opening, limit: number): boolean {
    const { entries } = span;
    const out = this.#out;
    let next = this.#skip;
    if (out.length === 0 && next < entries.length && this.#untilPosition <= 0 && !this.#midTransaction) {
      out.copy(this.#positionLine(opening));
    }
    for (let entry = entries[next]; entry !== undefined; entry = entries[++next]) {
      // In the log too, a newline follows each message.
      const size = entry.end + 1 - entry.start;
      if (out.length > 0 && out.length + size > limit) break;
      out.copy(entry.bytes, entry.start, entry.end + 1);
      if (!entry.more) this.#gtidSet.add(span.gtid(entry));
      this.#midTransaction = entry.more;
      this.#untilPosition -= size;
    }
    if (next > this.#skip) this.#checkpoint = span.checkpoint(entries[next - 1]!);
    this.#skip = next;
    if (next < entries.length) return false;
    this.#skip -= entries.length;
    this.address = span.end;
    return true;
  }

  #positionLine({ capture, historyChanged }: Opening, gap?: Opening["gap"]): Buffer {
    const [checkpoint, gtidSet] = [this.#checkpoint, this.#gtidSet.toString()];
    const line = lineOf({ type: "position", checkpoint, gtidSet, capture, historyChanged, gap });
    this.#untilPosition = line.length > SMALL_POSITION_BYTES ? POSITION_SPACING * line.length : 1;
    return line;
  }
}
