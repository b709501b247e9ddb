import type { Log } from "../log/log.ts";
import type { Place } from "../log/seek.ts";
import type { Segment } from "../log/segment.ts";
import type { SharedCache } from "../log/shared-cache.ts";
import type { Entry, Span } from "../log/span.ts";
import { Capture } from "../model/capture.ts";
import { Refusal } from "../model/errors.ts";
import { isConfined } from "../model/gap.ts";
import { CHECKPOINT_OFFSET, LAST_CLOSING, MORE_CLOSING } from "../model/layout/message-layout.ts";
import { checkpointOf } from "../model/layout/outgoing.ts";
import type { Outgoing } from "../model/layout/outgoing.ts";
import type { Scheduler } from "./delivery/scheduler.ts";
import type { ColumnIndexes } from "./filters/column-index.ts";
import type { Filter } from "./filters/filter.ts";
import { Selector } from "./filters/selector.ts";
import type { Reader } from "./reader.ts";
import type { Sleeper, WaitingRoom } from "./waiting-room.ts";

/** A read stops once it has this much to send, or has looked for this long. */
const [BATCH_BYTES, SCAN_MS] = [256 << 10, 1];
const READ_AHEAD_BYTES = 2 << 20;

/** What one read gave, and where it ended. Cursors with the same filter and start share it. */
export interface Batch {
  readonly key: string;
  readonly messages: readonly Outgoing[];
  /** The memory that it holds on to. A message may lie within its span, and so keep all of that. */
  readonly bytes: number;
  readonly address: number;
  readonly checkpoint: string;
  readonly midTransaction: boolean;
  /** Whether it stopped for its size, and not for the end of the log. */
  readonly full: boolean;
}

export interface CursorContext {
  readonly log: Log;
  readonly room: WaitingRoom;
  readonly scheduler: Scheduler;
  readonly columns: ColumnIndexes;
  /** By the address at which they start. */
  readonly batches: SharedCache<Batch>;
}

/** Reads the log through a filter. Catching up and following live are the same thing, so there is no hand-over. */
export class Cursor implements Reader, Sleeper {
  readonly filter: Filter;
  readonly converged = true;
  checkpoint: string;
  address: number;
  midTransaction = false;
  readonly #context: CursorContext;
  readonly #generation: number;
  readonly #selector: Selector;
  /** What remains to be passed over after a seek. */
  #skip: Omit<Place, "address"> | undefined;
  /** A filtered part, kept back until it is known whether a later part of its transaction passes the filter too. */
  #held: Outgoing | undefined;
  /** Within a read: the message whose checkpoint the cursor has reached. Most are passed before anyone asks for it. */
  #reached: Outgoing | undefined;
  #obstacle: Refusal | undefined;
  #isClosed = false;
  #resolveWait: (() => void) | undefined;

  constructor(context: CursorContext, filter: Filter, place: Place, checkpoint: string) {
    this.filter = filter;
    this.checkpoint = checkpoint;
    this.address = place.address;
    this.#context = context;
    this.#generation = context.log.generation;
    this.#selector = new Selector(filter, context.columns);
    this.#skip = place.messages + place.changes > 0 ? place : undefined;
    this.#crossSegments();
    context.room.add(this);
    context.log.readers++;
  }

  get isNarrow(): boolean {
    return this.filter.hasWhere;
  }

  get atTip(): boolean {
    return this.address === this.#context.log.end;
  }

  async read(): Promise<readonly Outgoing[]> {
    const { log, batches, scheduler } = this.#context;
    this.#assertReadable();
    const from = this.address;
    const isShareable = this.#skip === undefined && this.#held === undefined;
    let shared = isShareable ? this.#sharedBatch() : undefined;
    if (shared) return shared;
    this.#crossSegments();
    if (this.atTip) return [];
    let span = log.peek(this.address);
    if (span === undefined) {
      span = await log.stride(this.address);
      // Any number of cursors may have waited for this one read.
      await scheduler.turn(false, this.isNarrow);
      this.#assertReadable();
      shared = isShareable ? this.#sharedBatch() : undefined;
      if (shared) return shared;
    }

    const messages: Outgoing[] = [];
    const deadline = performance.now() + SCAN_MS;
    let [bytes, full] = [0, false];
    for (; span !== undefined && !full && !this.#obstacle; span = log.peek(this.address)) {
      const known = messages.length;
      this.#take(span, messages);
      for (let i = known; i < messages.length; i++) bytes += messages[i]!.end - messages[i]!.start;
      full = bytes >= BATCH_BYTES || performance.now() > deadline;
    }
    // Narrow cursors read all that the cache holds, so a crowd of them would chase each other's read-ahead out of it.
    if (!this.isNarrow && !this.atTip) void log.readAhead(this.address, READ_AHEAD_BYTES);
    if (this.#reached) this.checkpoint = checkpointOf(this.#reached);
    this.#reached = undefined;
    if (isShareable && this.#held === undefined && this.#obstacle === undefined) {
      const { address, checkpoint, midTransaction } = this;
      bytes = messages.length > 0 ? address - from : 0;
      const batch = { key: this.filter.key, messages, bytes, address, checkpoint, midTransaction, full };
      batches.keep(from, batch, log.readers);
    }
    return messages;
  }

  wait(): Promise<void> {
    if (!this.atTip) return Promise.resolve();
    this.#context.room.sleep(this);
    return new Promise((resolve) => (this.#resolveWait = resolve));
  }

  wake(): void {
    this.#context.room.wake(this);
  }

  wakeAt(address: number, checkpoint: string): void {
    this.address = address;
    this.checkpoint = checkpoint;
    this.#resolveWait?.();
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.wake();
    this.#context.room.remove(this);
    this.#context.log.readers--;
  }

  #assertReadable(): void {
    if (this.#obstacle) throw this.#obstacle;
    if (this.#generation !== this.#context.log.generation)
      throw new Refusal("unavailable", "The log has been repaired.");
  }

  #sharedBatch(): readonly Outgoing[] | undefined {
    const { log, batches } = this.#context;
    const batch = batches.get(this.address);
    if (batch?.key !== this.filter.key || !(batch.full || batch.address === log.end)) return undefined;
    if (batch.messages.length > 0) this.midTransaction = batch.midTransaction;
    this.address = batch.address;
    this.checkpoint = batch.checkpoint;
    return batch.messages;
  }

  /** Steps over the openings of segments, unless one says that changes are missing. */
  #crossSegments(): void {
    const { log } = this.#context;
    while (log.peek(this.address) === undefined && this.address < log.end) {
      const segment = log.segmentAt(this.address);
      if (segment.base !== this.address) return;
      const gap = describeGap(segment, this.filter);
      if (gap) throw new Refusal("data_gap", gap, { resumeFrom: segment.opening.checkpoint });
      this.address = segment.first;
      this.checkpoint = segment.opening.checkpoint;
    }
  }

  /** Moves past a span, adding what the filter leaves of it. */
  #take(span: Span, messages: Outgoing[]): void {
    const { entries } = span;
    const { messages: first = 0, changes = 0 } = this.#skip ?? {};
    this.address = span.end;
    this.#skip =
      first >= entries.length && first + changes > entries.length
        ? { messages: first - entries.length, changes }
        : undefined;
    if (first >= entries.length) return;

    let end = entries.length;
    if (this.filter.passesAll && changes === 0 && this.#held === undefined) {
      for (let i = first; i < end; i++) if (entries[i]!.endChange > entries[i]!.firstChange) messages.push(entries[i]!);
      this.midTransaction = entries[end - 1]!.more;
    } else {
      const { selected, stop } = this.#selector.select(span, entries[first]!.firstChange + changes);
      end = stop?.index ?? end;
      if (stop) [this.#obstacle, this.address] = [stop.refusal, span.address];
      let next = 0;
      for (let i = first; i < end && (next < selected.length || this.#held); i++) {
        const entry = entries[i]!;
        if (entry.more && i > first && !this.#held) this.#reached = entries[i - 1];
        if (selected[next]?.entry === entry) this.#offer(selected[next++]!.message, entry, messages);
        else if (this.#held && !entry.more) this.#endTransaction(this.#held, span.checkpoint(entry), messages);
      }
    }
    // Behind a part that is kept back, the checkpoint stays where the subscriber is.
    if (end > first && this.#held === undefined) this.#reached = entries[end - 1];
  }

  #offer(message: Outgoing, { more }: Entry, messages: Outgoing[]): void {
    if (this.#held) {
      messages.push(this.#held);
      this.#reached = this.#held;
    }
    this.midTransaction = more && this.#held !== undefined;
    this.#held = more ? message : undefined;
    if (!more) messages.push(message);
  }

  /** The held part turns out to be the last that passes: it loses its `more`, and gets the transaction's checkpoint. */
  #endTransaction({ bytes, start, end }: Outgoing, checkpoint: string, messages: Outgoing[]): void {
    const last = Buffer.concat([bytes.subarray(start, end - MORE_CLOSING.length), LAST_CLOSING]);
    last.write(checkpoint, CHECKPOINT_OFFSET, "latin1");
    messages.push({ bytes: last, start: 0, end: last.length });
    this.#held = undefined;
    this.midTransaction = false;
  }
}

function describeGap({ opening: { gap, capture, previous } }: Segment, filter: Filter): string | undefined {
  if (gap && (!isConfined(gap) || gap.tables?.some(({ schema, table }) => filter.wants(schema, table)))) {
    return `An operator accepted a gap here (${gap.reason}): changes are missing.`;
  }
  if (previous === undefined || JSON.stringify(previous.capture) === JSON.stringify(capture)) return undefined;
  if (!filter.gainsFrom(new Capture(previous.capture), new Capture(capture))) return undefined;
  return "The gateway began to capture more tables here, and their earlier changes are missing.";
}
