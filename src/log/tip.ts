import type { CaptureState } from "../model/capture-state.ts";
import { decodeCheckpoint } from "../model/checkpoint.ts";
import { GtidSet } from "../model/gtid/gtid-set.ts";
import { addGtids, gtidOf } from "../model/layout/message-gtids.ts";
import { BlockKind, blockKind, blockLength, blockText } from "./block.ts";
import type { Opening, Segment } from "./segment.ts";
import type { Span } from "./span.ts";

/** Where the log ends. It is derived from the blocks themselves, so data and position cannot disagree. */
export class Tip {
  readonly segment: Segment;
  readonly gtidSet: GtidSet;
  checkpoint: string;
  state: CaptureState | undefined;
  #uncommittedState: CaptureState | undefined;
  #lastGtid: string | undefined;

  constructor(segment: Segment) {
    this.segment = segment;
    this.gtidSet = GtidSet.parse(segment.opening.gtidSet);
    this.checkpoint = segment.opening.checkpoint;
    this.state = this.#uncommittedState = segment.opening.state;
  }

  get address(): number {
    return this.segment.end;
  }

  /** The last transaction, by which the source is recognised. */
  get anchor(): Opening["anchor"] {
    if (this.#lastGtid === undefined) return this.segment.opening.anchor;
    return { gtid: this.#lastGtid, committedAt: decodeCheckpoint(this.checkpoint).committedAt };
  }

  /** Takes in the transactions that end in the span. */
  absorb(span: Span): void {
    this.segment.mark(span);
    this.#absorbState(span);
    const last = span.entries.findLast((entry) => !entry.more);
    if (last === undefined) return;
    addGtids(this.gtidSet, span.entries);
    this.checkpoint = span.checkpoint(last);
    this.#lastGtid = gtidOf(last);
  }

  /** Forgets an unfinished transaction that lay past the address. */
  endAt(address: number): void {
    const { marks } = this.segment;
    this.segment.end = address;
    marks.length = marks.findLastIndex((mark) => mark.address <= address) + 1;
    this.#uncommittedState = this.state;
  }

  #absorbState({ bytes }: Span): void {
    for (let at = 0; at < bytes.length; at += blockLength(bytes, at)) {
      const kind = blockKind(bytes, at);
      if (kind === BlockKind.STATE) this.#uncommittedState = JSON.parse(blockText(bytes, at));
      else if (kind === BlockKind.COMMITTED) this.state = this.#uncommittedState;
    }
  }
}
