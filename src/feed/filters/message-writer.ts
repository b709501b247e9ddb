import { COMMA } from "../../model/bytes/ascii.ts";
import { ByteWriter } from "../../model/bytes/byte-writer.ts";
import { closingOf } from "../../model/layout/message-layout.ts";
import type { Outgoing } from "../../model/layout/outgoing.ts";
import { locateRow } from "../../model/layout/row-layout.ts";
import type { RowOp } from "../../model/messages.ts";
import { writeRowAs } from "./change-writer.ts";
import type { NameTest } from "./row-image.ts";
import type { Stretch } from "./stretch.ts";

const SCRATCH_BYTES = 2 << 20;
let scratch = new ByteWriter(SCRATCH_BYTES);

/** A change that passes: as the log has it, as a notice with this text, or as a row that must be written anew. */
export interface PickedChange {
  /** How many changes of its message come before it. */
  readonly offset: number;
  readonly notice?: string;
  readonly rewrite?: { readonly op: RowOp; readonly isKept: NameTest | undefined };
}

/** What a filter leaves of one of a stretch's messages. */
export interface Selected {
  readonly entry: number;
  readonly message: Outgoing;
}

const isUntouched = ({ notice, rewrite }: PickedChange): boolean => notice === undefined && rewrite === undefined;

/** Writes what one selection leaves of a stretch's messages into one buffer. Only one may be unfinished at a time. */
export class MessageWriter {
  readonly #stretch: Stretch;
  readonly #selected: Selected[] = [];
  readonly #written: { bytes: Buffer }[] = [];

  constructor(stretch: Stretch) {
    this.#stretch = stretch;
    scratch.length = 0;
  }

  /** Gives the length of the message. */
  write(entry: number, picks: readonly PickedChange[]): number {
    const logged = this.#stretch.entries[entry]!;
    const { firstChange } = logged;
    const isWhole = picks.length === logged.endChange - firstChange && picks.every(isUntouched);
    if (isWhole && !this.#stretch.isLent(logged)) {
      this.#selected.push({ entry, message: logged });
      return logged.end - logged.start;
    }

    const span = this.#stretch.spans[entry]!;
    const { bytes, changeStarts } = span;
    const start = scratch.length;
    // Growing by doubling would copy a large row over and over.
    scratch.reserve(logged.end - logged.start);
    scratch.copy(bytes, logged.start, changeStarts[firstChange]);
    for (let i = 0; i < picks.length; i++) {
      const { offset, notice, rewrite } = picks[i]!;
      const from = changeStarts[firstChange + offset]!;
      if (i > 0) scratch.byte(COMMA);
      if (notice !== undefined) scratch.text(notice);
      else if (rewrite) writeRowAs(scratch, bytes, locateRow(bytes, from), rewrite.op, rewrite.isKept);
      else {
        // Neighbours that pass untouched are copied as one.
        let last = offset;
        for (; picks[i + 1]?.offset === last + 1 && isUntouched(picks[i + 1]!); i++) last++;
        scratch.copy(bytes, from, span.changeEnd(logged, firstChange + last));
      }
    }
    scratch.copy(closingOf(logged.more));
    const message = { bytes: scratch.bytes, start, end: scratch.length };
    this.#written.push(message);
    this.#selected.push({ entry, message });
    return scratch.length - start;
  }

  /** Moves the messages out of the scratch buffer. One that had to grow for them becomes theirs. */
  finish(): readonly Selected[] {
    if (this.#written.length === 0) return this.#selected;
    const hasGrown = scratch.bytes.length > SCRATCH_BYTES;
    const isMostlyUsed = 2 * scratch.length > scratch.bytes.length;
    const bytes = hasGrown && isMostlyUsed ? scratch.written() : Buffer.from(scratch.written());
    if (hasGrown) scratch = new ByteWriter(SCRATCH_BYTES);
    for (const message of this.#written) message.bytes = bytes;
    return this.#selected;
  }
}
