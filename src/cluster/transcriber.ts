import { BlockBuilder, emptyBlock } from "../log/block-builder.ts";
import { BlockKind, jsonBlock } from "../log/block.ts";
import type { SegmentStart } from "../log/log-writer.ts";
import type { Log } from "../log/log.ts";
import { startSchema } from "../log/segment.ts";
import { NEWLINE } from "../model/bytes/ascii.ts";
import { decodeCheckpoint } from "../model/checkpoint.ts";
import { lossOfUnknownTables } from "../model/gap.ts";
import type { AcceptedGap } from "../model/gap.ts";
import { GtidSet } from "../model/gtid/gtid-set.ts";
import { Halt } from "../model/halts.ts";
import type { HaltReason } from "../model/halts.ts";
import { copyChanges, readOpening } from "../model/layout/message-layout.ts";
import type { TableRecord } from "../model/table-shape.ts";
import { noteSchema, offsetAfter } from "./format.ts";
import type { HaltedNote, Note, PositionNote, ReceivedParcel } from "./format.ts";
import { TableCopy } from "./table-copy.ts";

/** What a parcel adds to the log: blocks and openings, in order. */
export interface Transcript {
  readonly steps: (Buffer | SegmentStart)[];
  halted?: HaltedNote;
}

/** How a log with no place in the stream begins at the next position: afresh, or across a gap. */
export interface Landing {
  /** Why an operator accepted a gap, and what the log held before it. */
  readonly across?: { readonly reason: HaltReason; readonly gtidSet: GtidSet };
  /** The records that hold past the gap, for a position that omits its own. */
  readonly tables?: readonly TableRecord[];
  /** Passes over the positions that omit their table records. */
  readonly needsTables?: boolean;
}

/** Turns parcels back into the log that they were read from. Once it has given a halt, it is of no more use. */
export class Transcriber {
  readonly #builder = new BlockBuilder();
  readonly #tables: TableCopy;
  #checkpoint: string | undefined;
  /** A publisher that began with a log of format 1 learns this later, with no change to its checkpoint. */
  #foldsNames: boolean | undefined;
  /** Set until a position has been found to start from. */
  #landing: Landing | undefined;
  #pieces: Buffer[] = [];

  constructor({ tip, tables, end }: Log, landing?: Landing) {
    this.#tables = new TableCopy(tables.recordsAt(end));
    this.#checkpoint = tip?.checkpoint;
    this.#foldsNames = tip?.segment.opening.capture.foldsNames;
    this.#landing = landing;
  }

  /** Whether the log has its place in the stream. */
  get isJoined(): boolean {
    return this.#landing === undefined;
  }

  get tables(): TableRecord[] {
    return this.#tables.records;
  }

  /** Checks all of a parcel before it gives any of it. */
  accept(parcel: ReceivedParcel): Transcript | Halt {
    const { sequence, intact, to } = parcel;
    const damaged = (): Halt =>
      new Halt("checksum_mismatch", `Message ${sequence} of the stream is damaged.`, { sequence });
    const hole = (): Halt => new Halt("data_gap", `The stream has a hole before message ${sequence}.`, { sequence });
    if (!intact) return damaged();
    const transcript: Transcript = { steps: [] };
    const offset = this.isJoined ? offsetAfter(parcel, this.#checkpoint!) : 0;
    if (offset < 0) return hole();

    const body = this.#join(parcel)?.subarray(offset === parcel.body.length ? Infinity : offset);
    if (body === undefined) {
      if (this.isJoined && to !== this.#checkpoint) return hole();
      return transcript;
    }
    try {
      this.#readLines(body, transcript);
    } catch {
      return damaged();
    }
    if (this.isJoined && to !== this.#checkpoint) return damaged();
    return transcript;
  }

  /** Gives whole lines. A publisher that was cut off within a line starts that line again. */
  #join({ piece, pieces, body }: ReceivedParcel): Buffer | undefined {
    if (pieces === 1 || piece !== this.#pieces.length + 1) this.#pieces = [];
    if (pieces === 1) return body;
    if (piece === this.#pieces.length + 1) this.#pieces.push(body);
    return this.#pieces.length === pieces ? Buffer.concat(this.#pieces.splice(0)) : undefined;
  }

  #readLines(body: Buffer, transcript: Transcript): void {
    for (let start = 0, end: number; start < body.length; start = end + 1) {
      end = body.indexOf(NEWLINE, start);
      if (end < 0) throw new SyntaxError("A line has no end.");
      const line = { bytes: body, start, end };
      const opening = readOpening(line);
      if (opening === undefined) {
        this.#onNote(noteSchema.parse(JSON.parse(body.toString("utf8", start, end))), transcript);
      } else if (this.isJoined) {
        // A part has a block to itself, so that an unfinished transaction can be cut off at a block's edge.
        if (opening.more) this.#flush(transcript);
        this.#builder.beginMessage(opening.text);
        copyChanges(line, start + opening.text.length, opening.more, this.#builder);
        this.#builder.endMessage(opening.more);
        if (opening.more) transcript.steps.push(this.#builder.take(BlockKind.PART));
        this.#checkpoint = opening.checkpoint;
      }
    }
    this.#flush(transcript);
  }

  #onNote(note: Note, transcript: Transcript): void {
    if (note.type === "halted") transcript.halted = note;
    else if (note.type === "position") this.#onPosition(note, transcript);
    else if (this.isJoined) this.#record(this.#tables.update(note.records), transcript);
  }

  #onPosition(position: PositionNote, transcript: Transcript): void {
    const { checkpoint } = position;
    const tables = position.tables === "omitted" ? this.#landing?.tables : position.tables;
    // A position of format 1 has no records and omits none, and no later one would bring them.
    if (position.tables === "omitted" && tables === undefined && this.#landing?.needsTables) return;
    const across = this.#landing?.across;
    this.#landing = undefined;
    const { foldsNames } = position.capture;
    const isBetweenTransactions = decodeCheckpoint(checkpoint).change === 0;
    if (checkpoint !== this.#checkpoint || (foldsNames !== this.#foldsNames && isBetweenTransactions)) {
      this.#flush(transcript);
      transcript.steps.push({
        ...startSchema.parse(position),
        gap: across ? gapBefore(position, across) : position.gap,
        historyChanged: across?.reason === "source_identity_mismatch" || position.historyChanged,
      });
      this.#checkpoint = checkpoint;
      this.#foldsNames = foldsNames;
    }
    if (tables !== undefined) this.#record(this.#tables.replace(tables), transcript);
  }

  #record(records: readonly TableRecord[], transcript: Transcript): void {
    if (records.length === 0) return;
    this.#flush(transcript);
    transcript.steps.push(jsonBlock(BlockKind.TABLES, records));
    if (decodeCheckpoint(this.#checkpoint!).change === 0) transcript.steps.push(emptyBlock());
  }

  #flush({ steps }: Transcript): void {
    if (this.#builder.finishedBytes > 0) steps.push(this.#builder.take(BlockKind.COMMITTED));
  }
}

function gapBefore(position: PositionNote, { reason, gtidSet }: NonNullable<Landing["across"]>): AcceptedGap {
  const skipped = GtidSet.parse(position.gtidSet).minus(gtidSet);
  return { at: new Date().toISOString(), reason, ...lossOfUnknownTables(skipped.toString()) };
}
