import { BlockBuilder } from "../log/block-builder.ts";
import { BlockKind } from "../log/block.ts";
import type { Start } from "../log/log-writer.ts";
import { NEWLINE } from "../model/bytes/ascii.ts";
import { decodeCheckpoint } from "../model/checkpoint.ts";
import { lossOfUnknownTables } from "../model/gap.ts";
import type { AcceptedGap } from "../model/gap.ts";
import { GtidSet } from "../model/gtid/gtid-set.ts";
import { Halt } from "../model/halts.ts";
import type { HaltReason } from "../model/halts.ts";
import { holdsAt, skipValue } from "../model/layout/json-scan.ts";
import { LAST_CLOSING, MORE_CLOSING } from "../model/layout/message-layout.ts";
import { noteSchema, offsetAfter } from "./format.ts";
import type { HaltedNote, PositionNote, ReceivedParcel } from "./format.ts";

const TRANSACTION_HEAD =
  /^\{"type":"transaction","checkpoint":"([\w-]{48})","gtid":"[\da-f-]{36}(?::\w+)?:\d+","committedAt":"[^"]+","changes":\[/;
const LONGEST_HEAD = 256;
const [COMMA, OPEN_OBJECT] = Buffer.from(",{");

/** What a parcel adds to the log: blocks and openings, in order. */
export interface Transcript {
  readonly steps: (Buffer | Start)[];
  halted?: HaltedNote;
}

/** How a log with no place in the stream begins at the next position: afresh, or across a gap. */
export interface Landing {
  /** Why an operator accepted a gap, and what the log held before it. */
  readonly across?: { readonly reason: HaltReason; readonly gtidSet: GtidSet };
}

/** Turns parcels back into the log that they were read from. Once it has given a halt, it is of no more use. */
export class Transcriber {
  readonly #builder = new BlockBuilder();
  #checkpoint: string | undefined;
  /** Set until a position has been found to start from. */
  #landing: Landing | undefined;
  #pieces: Buffer[] = [];

  constructor(checkpoint: string | undefined, landing?: Landing) {
    this.#checkpoint = checkpoint;
    this.#landing = landing;
  }

  /** Whether the log has its place in the stream. */
  get isJoined(): boolean {
    return this.#landing === undefined;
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
      const head = TRANSACTION_HEAD.exec(body.toString("latin1", start, Math.min(start + LONGEST_HEAD, end)));
      if (head === null) {
        const note = noteSchema.parse(JSON.parse(body.toString("utf8", start, end)));
        if (note.type === "halted") transcript.halted = note;
        else this.#onPosition(note, transcript);
      } else if (this.isJoined) {
        this.#copyTransaction(body, start + head[0].length, end, head[0], transcript);
        this.#checkpoint = head[1];
      }
    }
    this.#flush(transcript);
  }

  #onPosition(position: PositionNote, transcript: Transcript): void {
    const across = this.#landing?.across;
    this.#landing = undefined;
    if (position.checkpoint === this.#checkpoint) return;
    decodeCheckpoint(position.checkpoint);
    this.#flush(transcript);
    const { checkpoint, gtidSet, capture } = position;
    transcript.steps.push({
      checkpoint,
      gtidSet,
      capture,
      gap: across ? gapBefore(position, across) : position.gap,
      historyChanged: across?.reason === "source_identity_mismatch" || position.historyChanged,
    });
    this.#checkpoint = position.checkpoint;
  }

  /** Finds the changes of a message, which lie from `at`, since the log has an index of them. */
  #copyTransaction(body: Buffer, at: number, end: number, head: string, transcript: Transcript): void {
    const builder = this.#builder;
    const more = body[end - 2] !== LAST_CLOSING[0];
    // A part has a block to itself, so that an unfinished transaction can be cut off at a block's edge.
    if (more) this.#flush(transcript);
    builder.beginMessage(head);
    while (body[at] === OPEN_OBJECT) {
      const changeEnd = skipValue(body, at);
      builder.beginChange();
      builder.out.copy(body, at, changeEnd);
      at = changeEnd + Number(body[changeEnd] === COMMA);
    }
    const closing = more ? MORE_CLOSING : LAST_CLOSING;
    if (at + closing.length !== end || !holdsAt(body, at, closing)) throw new SyntaxError("A message is malformed.");
    builder.endMessage(more);
    if (more) transcript.steps.push(builder.take(BlockKind.PART));
  }

  #flush({ steps }: Transcript): void {
    if (this.#builder.finishedBytes > 0) steps.push(this.#builder.take(BlockKind.COMMITTED));
  }
}

function gapBefore(position: PositionNote, { reason, gtidSet }: NonNullable<Landing["across"]>): AcceptedGap {
  const skipped = GtidSet.parse(position.gtidSet).minus(gtidSet);
  return { at: new Date().toISOString(), reason, ...lossOfUnknownTables(skipped.toString()) };
}
