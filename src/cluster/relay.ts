import type { Health } from "../feed/delivery/subscription.ts";
import type { Log } from "../log/log.ts";
import type { HaltRecord } from "../model/status.ts";
import { lineOf } from "./format.ts";
import type { HaltedNote } from "./format.ts";
import type { Lines, LogTail } from "./log-tail.ts";
import type { Rivals } from "./rivals.ts";
import type { StreamWriter } from "./stream-writer.ts";
import type { Stream } from "./stream.ts";

const PULSE_MS = 250;
/** It looks this often whether NATS is there and the stream is as it was left. */
const INSPECT_MS = 1000;
/** An idle feed restates its position this often, and well within the stream's age limit, so that one is always there. */
const RESTATE_MS = 60_000;
const RESTATEMENTS_PER_AGE = 4;

interface RelayOptions {
  readonly stream: Stream;
  readonly writer: StreamWriter;
  /** Missing for a feed that halted before it ever streamed. */
  readonly tail: LogTail | undefined;
  readonly log: Log;
  readonly health: Health;
  readonly publisher: string;
  readonly rivals: Rivals;
  /** The stream's limit, or 0 for none. */
  readonly maxAgeMs: number;
  /** How many messages had been deleted from within the stream when the turn began. */
  readonly deleted: number;
}

export function haltedLines(to: string | undefined, halt: Omit<HaltedNote, "type" | "checkpoint">): Lines {
  const { reason, message, details } = halt;
  return { bytes: lineOf({ type: "halted", checkpoint: to ?? null, reason, message, details }), to };
}

/** A publisher's turn at the stream: copies the log from a known place, until a write fails or another has written. */
export class Relay {
  /** All of the log below this is in the stream. */
  address: number;
  readonly #options: RelayOptions;
  /** The halt, or its absence, that was last written to the stream, and when. */
  #lastWritten: { readonly halted: HaltRecord | undefined; readonly at: number } | undefined;
  /** The stream holds all that the source had at this time. */
  #completeAt: number | undefined;
  /** The next `#completeAt`: it becomes `at` once the log is published up to `address`. */
  #goal: { readonly address: number; readonly at: number | undefined } | undefined;
  #pulsedAt = -Infinity;
  #inspectedAt = performance.now();
  #hasLostStream = false;
  /** The last message at which an empty edge can start. */
  #startingSequence = 0;

  constructor(options: RelayOptions) {
    this.#options = options;
    this.address = options.tail?.address ?? 0;
  }

  get sequence(): number {
    return this.#options.writer.sequence;
  }

  get checkpoint(): string | undefined {
    return this.#options.writer.checkpoint;
  }

  async run(signal: AbortSignal, onWrite: () => void): Promise<void> {
    const { log, health, tail } = this.#options;
    let resolveWait: (() => void) | undefined;
    const wake = (): void => resolveWait?.();
    // A feed that halted before it had a log must be looked at anew once it is resumed.
    const isOver = (): boolean => signal.aborted || this.#hasLostStream || (!tail && !health.halted);
    const ticking = setInterval(wake, PULSE_MS / 2);
    log.on("advance", wake);
    try {
      while (!isOver()) {
        this.#goal ??= { address: log.end, at: health.caughtUpAt };
        const lines = await this.#nextLines();
        if (lines !== undefined) await this.#write(lines);
        if (lines?.bytes.length) onWrite();
        this.address = tail?.address ?? 0;
        this.#pulseIfDue();
        await this.#inspectIfDue();
        if (lines === undefined && tail?.atTip !== false) await new Promise<void>((resolve) => (resolveWait = resolve));
      }
    } finally {
      clearInterval(ticking);
      log.off("advance", wake);
    }
  }

  #write(lines: Lines): Promise<void> {
    if (lines.hasAllTables) this.#startingSequence = this.sequence + 1;
    return this.#options.writer.write(lines);
  }

  /** What the log holds comes first, so that a halt is always last. */
  async #nextLines(): Promise<Lines | undefined> {
    const { tail, writer, health, maxAgeMs } = this.#options;
    const { halted } = health;
    const at = performance.now();
    // A stream opens with a position by itself, so that every transaction has a checkpoint before it.
    if (tail?.atTip === false && writer.checkpoint === undefined) return tail.position();
    if (tail?.atTip === false) {
      const lines = await tail.read(writer.limit);
      if (lines.bytes.length > 0) this.#lastWritten = { halted: undefined, at };
      return lines;
    }
    if (halted && !this.#lastWritten?.halted && this.#options.rivals.mayTakeOverFromUs(halted.at)) return undefined;
    const period = Math.min(RESTATE_MS, maxAgeMs / RESTATEMENTS_PER_AGE || Infinity);
    if (this.#lastWritten && this.#lastWritten.halted === halted && at - this.#lastWritten.at < period)
      return undefined;
    this.#lastWritten = { halted, at };
    const position = tail?.position();
    if (halted === undefined) return position;
    if (position) await this.#write(position);
    return haltedLines(position?.to, halted);
  }

  async #inspectIfDue(): Promise<void> {
    if (performance.now() - this.#inspectedAt < INSPECT_MS) return;
    const { state } = await this.#options.stream.info();
    this.#inspectedAt = performance.now();
    // If the last message is among those deleted, the next turn writes it again.
    this.#hasLostStream = state.last_seq !== this.sequence || (state.num_deleted ?? 0) > this.#options.deleted;
    if (state.messages > 0 && (this.#options.tail === undefined || state.first_seq <= this.#startingSequence)) return;
    this.#options.tail?.allTables.forget();
    this.#lastWritten = undefined;
  }

  #pulseIfDue(): void {
    const { stream, writer, publisher, health, log } = this.#options;
    if (this.#goal && this.address >= this.#goal.address) [this.#completeAt, this.#goal] = [this.#goal.at, undefined];
    if (this.#lastWritten === undefined || performance.now() - this.#pulsedAt < PULSE_MS) return;
    this.#pulsedAt = performance.now();
    const ageMs = this.#completeAt === undefined ? null : Date.now() - this.#completeAt;
    const halted = (this.#lastWritten.halted ?? health.halted) !== undefined;
    stream.pulse({ publisher, sequence: writer.sequence, ageMs, halted, exclusions: log.knownExclusions });
  }
}
