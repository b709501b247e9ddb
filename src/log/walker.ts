import { Refusal } from "../model/errors.ts";
import type { Log } from "./log.ts";
import type { Place } from "./seek.ts";
import type { Segment } from "./segment.ts";
import type { Span } from "./span.ts";

/** A place in the log that moves on through spans and segments. */
export class Walker {
  address: number;
  /** How many messages past `address` have been read already. They may fill several spans. */
  skipped: number;
  readonly #log: Log;
  readonly #generation: number;

  constructor(log: Log, { address, messages }: Place) {
    this.address = address;
    this.skipped = messages;
    this.#log = log;
    this.#generation = log.generation;
  }

  get place(): Place {
    return { address: this.address, messages: this.skipped };
  }

  set place({ address, messages }: Place) {
    this.address = address;
    this.skipped = messages;
  }

  get atTip(): boolean {
    return this.address === this.#log.end;
  }

  /** @throws Refusal if a repair has changed what addresses mean. */
  assertValid(): void {
    if (this.#generation !== this.#log.generation) throw new Refusal("unavailable", "The log has been repaired.");
  }

  /** The segment whose opening comes next, if one does. Its first span is at `segment.first`. */
  segmentAhead(): Segment | undefined {
    if (this.atTip || this.#log.peek(this.address) !== undefined) return undefined;
    const segment = this.#log.segmentAt(this.address);
    return segment.base === this.address ? segment : undefined;
  }

  /** Moves past the span that starts at `address`. */
  pass(span: Span): void {
    this.skipped = Math.max(this.skipped - span.entries.length, 0);
    this.address = span.end;
  }
}
