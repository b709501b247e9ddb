import { EventEmitter } from "node:events";
import { basename } from "node:path";
import { LRUCache } from "lru-cache";
import { Refusal } from "../vocabulary/errors.ts";
import { Halt } from "../vocabulary/halts.ts";
import type { Recovered } from "./recovery.ts";
import type { Segment } from "./segment.ts";
import type { Span } from "./span.ts";
import type { Tip } from "./tip.ts";

const CACHE_BYTES = 32 << 20;
/** What a span costs beside its bytes. */
const SPAN_OVERHEAD = 2048;
const GONE_OR_UNREADABLE = new Set<unknown>(["ENOENT", "EIO"]);

const ignore = (): void => {};

interface LogEvents {
  /** The tip has moved. */
  advance: [];
  /** The log was recovered anew, and addresses may have changed their meaning. */
  repair: [];
  /** A reader met damage. */
  damage: [Halt];
}

/** The durable part of the log, as readers see it. Only the `LogWriter` changes it. */
export class Log extends EventEmitter<LogEvents> {
  /** Oldest first. Empty until the feed first streams. */
  segments: Segment[] = [];
  tip: Tip | undefined;
  /** Goes up when a repair voids the addresses that readers hold. */
  generation = 0;
  readonly #spans = new LRUCache<number, Span>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (span) => span.bytes.buffer.byteLength + SPAN_OVERHEAD,
  });
  readonly #reading = new Map<number, Promise<Span>>();
  /** Reads queue up in two lanes, so that deep replays leave threads in the pool for the writer. */
  readonly #lanes = [Promise.resolve(), Promise.resolve()];

  /** The address after the last durable commit. */
  get end(): number {
    return this.tip?.address ?? 0;
  }

  get bytes(): number {
    return this.end - (this.segments[0]?.base ?? 0);
  }

  adopt({ segments, tip }: Recovered): void {
    this.segments = segments;
    this.tip = tip;
    this.generation++;
    this.#spans.clear();
    this.emit("repair");
    this.emit("advance");
  }

  /** Keeps a freshly committed span, so that readers at the tip never touch the disk. */
  remember(span: Span): void {
    this.#spans.set(span.address, span);
  }

  /** The span at an address, if that is in memory. */
  peek(address: number): Span | undefined {
    return this.#spans.get(address);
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
    const reading = this.#lanes
      .shift()!
      .then(() => this.#readFromDisk(address))
      .finally(() => this.#reading.delete(address));
    this.#lanes.push(reading.then(ignore, ignore));
    this.#reading.set(address, reading);
    return reading;
  }

  async #readFromDisk(address: number): Promise<Span> {
    const segment = this.segmentAt(address);
    const { generation } = this;
    try {
      const span = await segment.read(address);
      if (generation === this.generation) this.remember(span);
      return span;
    } catch (error) {
      if (this.segmentAt(address) !== segment) throw new Refusal("unavailable", "The log was being repaired.");
      const name = basename(segment.path);
      if (error instanceof Halt) {
        this.emit("damage", new Halt("log_corrupt", error.message, { ...error.details, segment: name }));
      } else if (error instanceof Error && "code" in error && GONE_OR_UNREADABLE.has(error.code)) {
        this.emit("damage", new Halt("log_corrupt", `Segment ${name} cannot be read.`, { segment: name }));
      } else {
        throw error;
      }
      throw new Refusal("log_corrupt");
    }
  }
}
