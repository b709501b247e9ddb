import type { Log } from "../log/log.ts";
import { gtidSetAt, placeAt, seek } from "../log/seek.ts";
import type { Place } from "../log/seek.ts";
import { startSchema } from "../log/segment.ts";
import type { Opening } from "../log/segment.ts";
import type { Span } from "../log/span.ts";
import { Walker } from "../log/walker.ts";
import { ByteWriter } from "../model/bytes/byte-writer.ts";
import { decodeCheckpoint } from "../model/checkpoint.ts";
import type { AcceptedGap } from "../model/gap.ts";
import { GtidSet } from "../model/gtid/gtid-set.ts";
import { addGtids } from "../model/layout/message-gtids.ts";
import { lineOf } from "./format.ts";
import { Repetition } from "./repetition.ts";

/** Whole lines for the stream, and the checkpoint after them. The bytes are valid until the next read. */
export interface Lines {
  readonly bytes: Buffer;
  readonly to: string | undefined;
  /** They are a gap or a change of capture. */
  readonly endsEpoch?: boolean;
  /** They hold a position with every table record, at which an empty edge can start. */
  readonly hasAllTables?: boolean;
}

/** Reads all that the log holds, in order: unlike a cursor, empty transactions, table records and openings too. */
export class LogTail {
  readonly allTables = new Repetition();
  readonly #positions = new Repetition();
  readonly #log: Log;
  readonly #walker: Walker;
  readonly #out = new ByteWriter();
  #checkpoint: string;
  #gtidSet: GtidSet;
  #midTransaction: boolean;
  /** The address up to which table records have been read. */
  #tablesUpTo: number;

  private constructor(log: Log, place: Place, checkpoint: string, gtidSet: GtidSet) {
    this.#log = log;
    this.#walker = new Walker(log, place);
    this.#checkpoint = checkpoint;
    this.#gtidSet = gtidSet;
    this.#midTransaction = decodeCheckpoint(checkpoint).change > 0;
    this.#tablesUpTo = place.address;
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

  get address(): number {
    return this.#walker.address;
  }

  get atTip(): boolean {
    return this.#walker.atTip;
  }

  /** Says where it is, with nothing new. */
  position(): Lines {
    return this.#position(this.#log.segmentAt(this.address).opening);
  }

  /** Says that the stream goes on from here, across a gap that the log itself does not have. */
  positionAfter(gap: AcceptedGap, isAnotherHistory: boolean): Lines {
    const { opening } = this.#log.segmentAt(this.address);
    const historyChanged = isAnotherHistory || opening.historyChanged;
    return { ...this.#position({ ...opening, historyChanged }, gap), endsEpoch: true };
  }

  /**
   * The next lines, which may be none: within `limit` bytes, or else a single line.
   * @throws Refusal
   */
  async read(limit: number): Promise<Lines> {
    const [walker, out] = [this.#walker, this.#out];
    out.length = 0;
    if (out.bytes.length > 4 * limit) out.resize(limit);
    let hasAllTables = false;
    while (!walker.atTip) {
      walker.assertValid();
      const ahead = walker.segmentAhead();
      if (ahead !== undefined) {
        const { gap, checkpoint, previous } = ahead.opening;
        const endsEpoch = gap !== undefined || checkpoint !== previous?.checkpoint;
        if (endsEpoch && out.length > 0) break;
        walker.address = ahead.first;
        if (endsEpoch) return this.#beginEpoch(ahead.opening);
        continue;
      }
      const span = await this.#log.read(walker.address);
      const next = span.entries[walker.skipped];
      const upTo = next ? span.address + next.start : span.end;
      // Table records have a message to themselves, so that an edge that resumes after a transaction finds them.
      if (this.#log.tables.changedBetween(this.#tablesUpTo, upTo)) {
        if (out.length > 0) break;
        return this.#tablesLine(upTo);
      }
      if (next && out.length === 0 && this.#positions.isDue && !this.#midTransaction) {
        const position = this.position();
        hasAllTables = position.hasAllTables === true;
        out.copy(position.bytes);
      }
      if (next === undefined) walker.pass(span);
      else if (!this.#copyMessages(span, limit)) break;
    }
    void this.#log.readAhead(this.address, limit);
    return { bytes: out.written(), to: this.#checkpoint, hasAllTables };
  }

  #beginEpoch(opening: Opening): Lines {
    this.#checkpoint = opening.checkpoint;
    this.#gtidSet = GtidSet.parse(opening.gtidSet);
    return { ...this.#position(opening, opening.gap), endsEpoch: true };
  }

  /** Copies a span's messages up to its next table records, and says whether there was room for them. */
  #copyMessages(span: Span, limit: number): boolean {
    const { entries } = span;
    const [walker, out] = [this.#walker, this.#out];
    const [first, before] = [walker.skipped, out.length];
    const end = this.#log.tables.between(this.#tablesUpTo, span.end)[0]?.address ?? span.end;
    let hasRoom = true;
    for (let entry = entries[first]; entry && span.address + entry.start < end; entry = entries[++walker.skipped]) {
      // In the log too, a newline follows each message.
      hasRoom = out.length === 0 || out.length + entry.end + 1 - entry.start <= limit;
      if (!hasRoom) break;
      out.copy(entry.bytes, entry.start, entry.end + 1);
      this.#midTransaction = entry.more;
    }
    addGtids(this.#gtidSet, entries.slice(first, walker.skipped));
    if (walker.skipped > first) this.#checkpoint = span.checkpoint(entries[walker.skipped - 1]!);
    this.#positions.pass(out.length - before);
    this.allTables.pass(out.length - before);
    return hasRoom;
  }

  #tablesLine(upTo: number): Lines {
    const records = this.#log.tables.between(this.#tablesUpTo, upTo).flatMap((written) => written.records);
    this.#tablesUpTo = upTo;
    return { bytes: lineOf({ type: "tables", records }), to: this.#checkpoint };
  }

  #position(opening: Opening, gap?: Opening["gap"]): Lines {
    const [checkpoint, gtidSet] = [this.#checkpoint, this.#gtidSet.toString()];
    const note = { type: "position", ...startSchema.parse(opening), checkpoint, gtidSet, gap } as const;
    const short = lineOf({ ...note, tables: "omitted" });
    this.#positions.note(short.length);
    if (!this.allTables.isDue) return { bytes: short, to: checkpoint };
    const bytes = lineOf({ ...note, tables: this.#log.tables.recordsAt(this.#tablesUpTo) });
    this.allTables.note(bytes.length - short.length);
    return { bytes, to: checkpoint, hasAllTables: true };
  }
}
