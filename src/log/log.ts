import { EventEmitter } from "node:events";
import { basename } from "node:path";
import type { KnownExclusions } from "../model/capture-state.ts";
import { Refusal } from "../model/errors.ts";
import { ExcludedColumns } from "../model/excluded-columns.ts";
import { Halt } from "../model/halts.ts";
import { Concealment } from "./concealment.ts";
import type { Recovered } from "./recovery.ts";
import type { Segment } from "./segment.ts";
import { SpanCache } from "./span-cache.ts";
import type { Span } from "./span.ts";
import { TableHistory } from "./table-history.ts";
import type { Tip } from "./tip.ts";
import { UnderWay } from "./under-way.ts";

/**
 * A stride is a read that goes on past the span that was asked for. The more cursors wait for it, the further it goes,
 * so that each has much to send in one write.
 */
const STRIDE = { PER_WAITER: 64 << 10, MOST: 16 << 20 } as const;
const GONE_OR_UNREADABLE = new Set<unknown>(["ENOENT", "EIO"]);

const beingRepaired = (): Refusal => new Refusal("unavailable", "The log was being repaired.");
const ignore = (): void => {};

interface LogEvents {
  /** The tip has moved. */
  advance: [];
  /** The log was recovered anew, or conceals other columns. What readers have cached, addresses included, is void. */
  repair: [];
  /** A reader met damage. */
  damage: [Halt];
}

/** The durable part of the log, as readers see it. Only the `LogWriter` changes it. */
export class Log extends EventEmitter<LogEvents> {
  /** Oldest first. Empty until the feed first streams. */
  segments: Segment[] = [];
  tip: Tip | undefined;
  /** Each table's columns at every address. A repair replaces the object, so do not keep it. */
  tables = new TableHistory();
  /** Goes up when a repair voids the addresses that readers hold. */
  generation = 0;
  /** How many cursors are open. */
  readers = 0;
  readonly cache = new SpanCache();
  reportedExclusions: KnownExclusions | undefined;
  #concealment = new Concealment(ExcludedColumns.NONE);
  /** Until `conceal` is called, the excluded columns are those of the newest segment. */
  #hasBeenToldToConceal = false;
  readonly #strides = new UnderWay<{ waiters: number; readonly span: Promise<Span> }>();
  readonly #reading = new UnderWay<Promise<Span>>();
  /** Reads queue up in two lanes, so that deep replays leave threads in the pool for the writer. */
  readonly #lanes = [Promise.resolve(), Promise.resolve()];

  constructor() {
    super();
    // Every snapshot that has yet to converge waits for `advance`.
    this.setMaxListeners(0);
  }

  /** The address after the last durable commit. */
  get end(): number {
    return this.tip?.address ?? 0;
  }

  get bytes(): number {
    return this.end - (this.segments[0]?.base ?? 0);
  }

  adopt({ segments, tip, tables }: Recovered): void {
    this.segments = segments;
    this.tip = tip;
    this.tables = tables;
    if (!this.#hasBeenToldToConceal)
      this.#concealment = new Concealment(new ExcludedColumns(tip?.segment.opening.capture.excludeColumns ?? []));
    this.#startAfresh();
  }

  /**
   * What has become of the excluded columns. An edge's log does not hold that, so an edge goes by the publisher's last
   * report.
   */
  get knownExclusions(): KnownExclusions | undefined {
    const exclusions = this.tip?.state?.exclusions;
    return this.reportedExclusions ?? (exclusions && { ...exclusions, checkpoint: this.tip!.checkpoint });
  }

  /** What no reader may see. */
  get excluded(): ExcludedColumns {
    return this.#concealment.excluded;
  }

  /** The same for a copy of the changes from this address on, which may call a table by an earlier name. */
  excludedSince(address: number): Promise<ExcludedColumns> {
    return this.#concealment.excludedSince(address, this.segments);
  }

  /** From now on no reader sees these columns, not even in segments that hold them. Those who were reading start again. */
  conceal(excluded: ExcludedColumns): void {
    this.#hasBeenToldToConceal = true;
    if (String(excluded.patterns) === String(this.excluded.patterns)) return;
    this.#concealment = new Concealment(excluded);
    this.#startAfresh();
  }

  #startAfresh(): void {
    this.tables.conceal(this.excluded);
    this.generation++;
    this.cache.clear();
    this.emit("repair");
    this.emit("advance");
  }

  /** Freshly committed spans are kept too, so that readers at the tip never touch the disk. */
  remember(span: Span): void {
    if (!this.#concealment.concerns(this.tip!.segment)) this.cache.keepWritten(span);
  }

  /** The span at an address, if that is in memory. */
  peek(address: number): Span | undefined {
    return this.cache.get(address);
  }

  segmentAt(address: number): Segment {
    const segment = this.segments.findLast(({ base }) => base <= address);
    if (segment !== undefined) return segment;
    throw new Refusal("checkpoint_expired", "Retention has removed changes that this subscriber had yet to read.");
  }

  /** The span at an address below `end` that is not a segment's base. */
  async read(address: number): Promise<Span> {
    const known = this.peek(address) ?? this.#reading.get(address);
    if (known !== undefined) return known;
    const { generation } = this;
    const reading = this.#lanes
      .shift()!
      .then(() => this.#readFromDisk(address, generation))
      .finally(() => this.#reading.end(address));
    this.#lanes.push(reading.then(ignore, ignore));
    this.#reading.begin(address, reading);
    return reading;
  }

  /** As `read`, but into the caller's memory as far as that reaches, and for the caller alone. */
  async readInto(memory: Buffer, address: number): Promise<Span> {
    return this.peek(address) ?? this.#readFromDisk(address, this.generation, memory);
  }

  /** Reads roughly so many bytes into the cache, within one segment. It ignores failures: the real read will meet them. */
  async readAhead(from: number, bytes: number): Promise<void> {
    await this.#readOn(from, bytes).catch(ignore);
  }

  async #readOn(from: number, bytes: number): Promise<void> {
    const segment = this.segmentAt(from);
    const end = Math.min(from + bytes, segment.end);
    for (let address = Math.max(from, segment.first); address < end;) address = (await this.read(address)).end;
  }

  /** As `read`, but it also caches what follows: more of it, the more cursors are waiting for this address. */
  stride(address: number, onRead?: (bytes: number) => void): Promise<Span> {
    let stride = this.#strides.get(address);
    if (stride === undefined) {
      stride = { waiters: 0, span: this.#readStride(address, onRead).finally(() => this.#strides.end(address)) };
      this.#strides.begin(address, stride);
    }
    stride.waiters++;
    return stride.span;
  }

  async #readStride(address: number, onRead?: (bytes: number) => void): Promise<Span> {
    const { generation } = this;
    const isInMemory = this.peek(address) !== undefined;
    const span = await this.read(address);
    if (!isInMemory) onRead?.(span.bytes.length);
    const { waiters } = this.#strides.get(address)!;
    const more = Math.min(waiters * STRIDE.PER_WAITER, STRIDE.MOST) - span.bytes.length;
    if (more > 0) await this.readAhead(span.end, more);
    // The log may have been repaired meanwhile, and a cursor opened since must not be given the old span.
    if (generation !== this.generation) throw beingRepaired();
    return span;
  }

  async #readFromDisk(address: number, generation: number, memory?: Buffer): Promise<Span> {
    const segment = this.segmentAt(address);
    try {
      let span = await segment.read(address, memory);
      if (this.#concealment.concerns(segment)) span = await this.#concealment.apply(span, segment, this.segments);
      if (generation !== this.generation) throw beingRepaired();
      if (memory === undefined) this.cache.keepRead(span, this.readers);
      return span;
    } catch (error) {
      if (generation !== this.generation || this.segmentAt(address) !== segment) throw beingRepaired();
      const name = basename(segment.path);
      if (error instanceof Halt) {
        this.emit("damage", new Halt("log_corrupt", error.message, { segment: name, ...error.details }));
      } else if (error instanceof Error && "code" in error && GONE_OR_UNREADABLE.has(error.code)) {
        this.emit("damage", new Halt("log_corrupt", `Segment ${name} cannot be read.`, { segment: name }));
      } else {
        throw error;
      }
      throw new Refusal("log_corrupt");
    }
  }
}
