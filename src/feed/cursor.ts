import type { Log } from "../log/log.ts";
import type { Place } from "../log/seek.ts";
import type { Span } from "../log/span.ts";
import { Walker } from "../log/walker.ts";
import type { Refusal } from "../model/errors.ts";
import { checkpointOf } from "../model/layout/outgoing.ts";
import type { Outgoing } from "../model/layout/outgoing.ts";
import type { Batches } from "./batches.ts";
import type { Filter } from "./filters/filter.ts";
import { Selector } from "./filters/selector.ts";
import { assertNoGap } from "./gaps.ts";
import { Gatherer } from "./gatherer.ts";
import type { IdleSubscribers, Sleeper } from "./idle-subscribers.ts";
import type { Reader } from "./reader.ts";
import { Holding } from "./shares/memory.ts";
import type { Share, Shares } from "./shares/shares.ts";

/** A read stops once it has this much to send, or has looked for this long. */
const [BATCH_BYTES, SCAN_MS] = [256 << 10, 1];
const READ_AHEAD_BYTES = 2 << 20;

export interface CursorContext {
  readonly log: Log;
  readonly idle: IdleSubscribers;
  readonly shares: Shares;
  readonly batches: Batches;
}

/** Reads the log through a filter. Catching up and following live are the same thing, so there is no hand-over. */
export class Cursor implements Reader, Sleeper {
  readonly filter: Filter;
  readonly converged = true;
  checkpoint: string;
  readonly #context: CursorContext;
  readonly #share: Share;
  /** What it keeps from one read to the next. */
  readonly #holding: Holding;
  readonly #walker: Walker;
  readonly #gatherer = new Gatherer();
  readonly #selector: Selector;
  #obstacle: Refusal | undefined;
  #isClosed = false;
  #resolveWait: (() => void) | undefined;

  constructor(context: CursorContext, filter: Filter, place: Place, checkpoint: string) {
    this.filter = filter;
    this.checkpoint = checkpoint;
    this.#context = context;
    this.#share = context.shares.of(filter.scope);
    this.#holding = new Holding(this.#share.memory);
    this.#walker = new Walker(context.log, place);
    this.#selector = new Selector(filter, context.log.tables);
    this.#crossSegments();
    context.log.readers++;
  }

  get address(): number {
    return this.#walker.address;
  }

  get midTransaction(): boolean {
    return this.#gatherer.midTransaction;
  }

  get isNarrow(): boolean {
    return this.filter.hasWhere;
  }

  get atTip(): boolean {
    return this.#walker.atTip;
  }

  async read(): Promise<readonly Outgoing[]> {
    const { log, batches } = this.#context;
    const gatherer = this.#gatherer;
    this.#assertReadable();
    if (!this.atTip && !this.#holding.mayGrow) return this.#share.memory.waitForRoom().then(() => []);
    const from = this.address;
    const isShareable = this.#walker.skipped === 0 && !gatherer.held;
    let shared = isShareable ? this.#takeSharedBatch() : undefined;
    if (shared) return shared;
    this.#crossSegments();
    if (this.atTip) return [];
    let span = log.peek(this.address);
    if (span === undefined) {
      span = await log.stride(this.address);
      // Any number of cursors may have waited for this one read.
      await this.#share.turn(false, this.isNarrow);
      this.#assertReadable();
      if (!this.#holding.mayGrow) return [];
      shared = isShareable ? this.#takeSharedBatch() : undefined;
      if (shared) return shared;
    }

    const { messages } = gatherer;
    const deadline = performance.now() + SCAN_MS;
    let [bytes, full] = [0, false];
    for (; span !== undefined && !full && !this.#obstacle; span = log.peek(this.address)) {
      const known = messages.length;
      this.#take(span);
      for (let i = known; i < messages.length; i++) bytes += messages[i]!.end - messages[i]!.start;
      full = bytes >= BATCH_BYTES || performance.now() > deadline;
    }
    // A cursor with a `where` gets through the whole cache at once, so a crowd of them would evict each other's read-ahead.
    if (!this.isNarrow && !this.atTip) void log.readAhead(this.address, READ_AHEAD_BYTES);
    if (gatherer.reached) this.checkpoint = checkpointOf(gatherer.reached);
    gatherer.messages = [];
    gatherer.reached = undefined;
    if (gatherer.held && !this.#isClosed) this.#holding.keepWorkingOn([gatherer.held.bytes]);
    else this.#holding.release();
    if (isShareable && !gatherer.held && this.#obstacle === undefined) {
      const { address: to, checkpoint, midTransaction } = this;
      batches.keep({ key: this.filter.key, messages, from, to, checkpoint, midTransaction, full });
    }
    return messages;
  }

  wait(): Promise<void> {
    if (!this.atTip) return Promise.resolve();
    this.#context.idle.sleep(this);
    return new Promise((resolve) => (this.#resolveWait = resolve));
  }

  wake(): void {
    this.#context.idle.wake(this);
  }

  wakeAt(address: number, checkpoint: string): void {
    this.#walker.address = address;
    this.checkpoint = checkpoint;
    this.#resolveWait?.();
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.wake();
    this.#holding.release();
    this.#context.idle.remove(this);
    this.#context.log.readers--;
  }

  #assertReadable(): void {
    if (this.#obstacle) throw this.#obstacle;
    this.#walker.assertValid();
  }

  #takeSharedBatch(): readonly Outgoing[] | undefined {
    const batch = this.#context.batches.find(this.address, this.filter.key);
    if (batch === undefined) return undefined;
    if (batch.messages.length > 0) this.#gatherer.midTransaction = batch.midTransaction;
    this.#walker.address = batch.to;
    this.checkpoint = batch.checkpoint;
    return batch.messages;
  }

  /** Steps over the openings of segments, unless one says that changes are missing. */
  #crossSegments(): void {
    const walker = this.#walker;
    for (let segment = walker.segmentAhead(); segment !== undefined; segment = walker.segmentAhead()) {
      assertNoGap(segment.opening, this.filter);
      walker.address = segment.first;
      this.checkpoint = segment.opening.checkpoint;
    }
  }

  /** Gathers what the filter leaves of a span, and moves past it unless it holds an obstacle. */
  #take(span: Span): void {
    const first = this.#walker.skipped;
    if (first < span.entries.length && this.filter.passesAll) {
      this.#gatherer.addAll(span, first);
    } else if (first < span.entries.length) {
      const { selected, stop } = this.#selector.select(span, span.entries[first]!.firstChange);
      this.#gatherer.addSelected(span, first, stop?.index ?? span.entries.length, selected);
      this.#obstacle = stop?.refusal;
    }
    if (this.#obstacle === undefined) this.#walker.pass(span);
  }
}
