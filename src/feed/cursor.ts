import type { Log } from "../log/log.ts";
import type { Place } from "../log/seek.ts";
import { Span } from "../log/span.ts";
import { Walker } from "../log/walker.ts";
import type { Refusal } from "../model/errors.ts";
import { checkpointOf } from "../model/layout/outgoing.ts";
import type { Batches, CursorGroup } from "./batches.ts";
import type { Convoy } from "./convoy.ts";
import type { Filter } from "./filters/filter.ts";
import { Selector } from "./filters/selector.ts";
import type { Allowance } from "./filters/selector.ts";
import { Stretch } from "./filters/stretch.ts";
import { assertNoGap } from "./gaps.ts";
import { Gatherer } from "./gatherer.ts";
import type { IdleSubscribers, Sleeper } from "./idle-subscribers.ts";
import type { Messages, Reader } from "./reader.ts";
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
  readonly convoy: Convoy;
}

/**
 * Reads the log through a filter. Catching up and following live are the same thing, so there is no hand-over.
 *
 * A read takes a batch that another cursor with the same filter has made, if there is one. Otherwise it finds a span,
 * in memory or on disk, has the `Selector` pick the changes that pass, and has the `Gatherer` collect them as messages.
 */
export class Cursor implements Reader, Sleeper {
  readonly filter: Filter;
  readonly converged = true;
  checkpoint: string;
  readonly #context: CursorContext;
  readonly #share: Share;
  /** The memory of a part that it holds back from one read to the next. */
  readonly #holding: Holding;
  readonly #group: CursorGroup;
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
    this.#selector = new Selector(filter);
    this.#crossSegments();
    this.#group = context.batches.join(filter.key);
    context.log.readers++;
  }

  get address(): number {
    return this.#walker.address;
  }

  get midTransaction(): boolean {
    return this.#gatherer.midTransaction;
  }

  get hasWhere(): boolean {
    return this.filter.hasWhere;
  }

  get atTip(): boolean {
    return this.#walker.atTip;
  }

  async read(): Promise<Messages> {
    const { convoy } = this.#context;
    this.#assertReadable();
    this.#crossSegments();
    if (this.atTip) return [];
    if (!this.#holding.mayGrow) return this.#share.memory.waitForRoom().then(() => []);
    const shared = this.#takeSharedBatch();
    if (shared) return shared;
    if (this.hasWhere && !convoy.stretchAt(this.address) && convoy.isWorthWaitingAt(this.address)) {
      await convoy.wait(this, () => this.#share.turn(false, true));
    }
    const source = this.#sourceInMemory() ?? (await this.#readFromDisk());
    this.#assertReadable();
    if (this.#isClosed || !this.#holding.mayGrow) return [];
    return this.#takeSharedBatch() ?? this.#gather(source);
  }

  wait(): Promise<void> {
    if (!this.atTip) return Promise.resolve();
    this.#context.idle.sleep(this);
    return new Promise((resolve) => (this.#resolveWait = resolve));
  }

  /** As `wait`, but also woken by changes that its filter leaves out. Catching up with rows that were read may need those. */
  waitForAnyChange(): Promise<void> {
    const wake = (): void => this.wake();
    const { log } = this.#context;
    log.once("advance", wake);
    return this.wait().finally(() => log.off("advance", wake));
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
    this.#context.batches.leave(this.#group);
    this.#context.log.readers--;
  }

  #assertReadable(): void {
    if (this.#obstacle) throw this.#obstacle;
    this.#walker.assertValid();
  }

  #sourceInMemory(): Stretch | Span | undefined {
    const { convoy, log } = this.#context;
    return (this.hasWhere ? convoy.stretchAt(this.address) : undefined) ?? log.peek(this.address);
  }

  #readFromDisk(): Promise<Span> {
    return this.#share.logReads.run(this.address, async () => {
      this.#assertReadable();
      const span = await this.#context.log.stride(this.address, (bytes) => this.#share.chargeForRead(bytes));
      // Any number of cursors may have waited for this one read.
      await this.#share.turn(false, this.hasWhere);
      return span;
    });
  }

  get #canShare(): boolean {
    return this.#group.cursors > 1 && !this.#gatherer.held && this.#obstacle === undefined;
  }

  #takeSharedBatch(): Messages | undefined {
    const batch = this.#canShare ? this.#context.batches.find(this.#walker.place, this.#group) : undefined;
    if (batch === undefined) return undefined;
    if (batch.messages.length > 0) this.#gatherer.midTransaction = batch.midTransaction;
    this.#walker.place = batch.to;
    this.checkpoint = batch.checkpoint;
    return batch.messages;
  }

  /** Reads on from a source for one turn, as far as the log is in memory. */
  #gather(first: Stretch | Span): Messages {
    const { log, batches } = this.#context;
    const gatherer = this.#gatherer;
    const from = this.#canShare ? this.#walker.place : undefined;
    const allowance = { bytes: BATCH_BYTES, deadline: performance.now() + SCAN_MS };
    let full = false;
    for (let source: Stretch | Span | undefined = first; source && !full && !this.#obstacle;) {
      this.#take(source, allowance);
      full = allowance.bytes <= 0 || performance.now() > allowance.deadline;
      // Going on past the convoy's stretch would put this cursor out of step.
      if (this.address === source.end) source = source instanceof Span ? log.peek(this.address) : undefined;
    }
    // A cursor with a `where` gets through the whole cache at once, so many of them would evict each other's read-ahead.
    if (!this.hasWhere && !this.atTip && !this.#share.isPaced) void log.readAhead(this.address, READ_AHEAD_BYTES);
    if (gatherer.reached) this.checkpoint = checkpointOf(gatherer.reached);
    const messages = gatherer.take();
    gatherer.reached = undefined;
    if (gatherer.held) this.#holding.keepWorkingOn([gatherer.held.bytes]);
    else this.#holding.release();
    if (from && this.#canShare) {
      const { checkpoint, midTransaction } = this;
      batches.keep({
        group: this.#group,
        messages,
        from,
        to: this.#walker.place,
        checkpoint,
        midTransaction,
        full,
      });
    }
    return messages;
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

  /** Gathers what the filter leaves of the source, within the allowance, and moves past that. */
  #take(source: Stretch | Span, allowance: Allowance): void {
    const walker = this.#walker;
    if (this.filter.passesAll && source instanceof Span) {
      allowance.bytes -= this.#gatherer.addAll(source, walker.skipped);
      return walker.pass(source);
    }
    const stretch = source instanceof Span ? Stretch.of(source, this.#context.log.tables) : source;
    const { entries, spans } = stretch;
    const first = stretch.entriesBefore(walker.address) + walker.skipped;
    let end = first;
    if (first < entries.length) {
      const selection = this.#selector.select(stretch, first, allowance);
      this.#gatherer.addSelected(entries, first, selection);
      this.#obstacle = selection.refusal;
      end = selection.end;
    }
    const address = Math.max(walker.address, end < spans.length ? spans[end]!.address : stretch.end);
    walker.place = { address, messages: end - stretch.entriesBefore(address) };
  }
}
