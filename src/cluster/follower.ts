import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { LogWriter } from "../log/log-writer.ts";
import { WriteWindow } from "../log/write-window.ts";
import { ExcludedColumns } from "../model/excluded-columns.ts";
import { GtidSet } from "../model/gtid/gtid-set.ts";
import { Halt, isHaltReason } from "../model/halts.ts";
import { Interruption } from "../model/interruption.ts";
import { Watchdog } from "../model/timing/watchdog.ts";
import type { Attempt } from "../supervisor/attempt.ts";
import type { GapPermit } from "../supervisor/gap-permit.ts";
import { findTables } from "./find-tables.ts";
import type { HaltedNote, Parcel, Pulse } from "./format.ts";
import type { Link } from "./link.ts";
import { locate } from "./locate.ts";
import type { Stream } from "./stream.ts";
import { Transcriber } from "./transcriber.ts";
import type { Landing, Transcript } from "./transcriber.ts";

const RETRY_MS = 200;

const ignore = (): void => {};

/** Marks, in `details.origin`, a halt that an edge only repeats. */
export const PUBLISHER = "publisher";

export interface FollowerOptions {
  readonly link: Link;
  readonly writer: LogWriter;
  readonly streamTimeoutMs: number;
}

/** Where to read from. With `landing`, that message does not continue the log, which starts anew at the next position. */
interface ReadingStart {
  readonly sequence: number;
  readonly landing?: Landing;
}

/** The stream up to `sequence` holds all that the source had `at`, by our clock. */
interface Goal {
  readonly sequence: number;
  readonly at: number | undefined;
}

/**
 * One attempt of an edge. Trouble with NATS, such as the election of a leader, costs the supervisor's budgets nothing:
 * the follower finds its place again from the log, for as long as the silence stays within the stream timeout.
 */
export class Follower {
  readonly #options: FollowerOptions;
  readonly #attempt: Attempt;
  readonly #ended = new AbortController();
  readonly #watchdog: Watchdog;
  readonly #startedAt: string | undefined;
  /** Pulses that the log has yet to reach. The oldest is kept, so that one is reached even under steady writes, and the newest. */
  #goals: Goal[] = [];
  /** The last message that is durable in the log, since the place was last found. */
  #sequence = 0;
  #durable = Promise.resolve();
  readonly #window = new WriteWindow();
  #trouble: string | undefined;
  /** The way past a gap that an operator has accepted, until the log has taken it. */
  #detour: ReadingStart | undefined;
  #permitInUse: GapPermit | undefined;
  /** Why a message was last refused. It may have been lost or garbled in transit, so the edge halts only if that repeats. */
  #lastRefusal: string | undefined;

  constructor(options: FollowerOptions, attempt: Attempt) {
    const { streamTimeoutMs } = (this.#options = options);
    this.#attempt = attempt;
    this.#startedAt = options.writer.log.tip?.checkpoint;
    this.#watchdog = new Watchdog(streamTimeoutMs, () => {
      const message = `Nothing came from the publisher for ${streamTimeoutMs} ms. ${this.#trouble ?? ""}`;
      this.#ended.abort(
        new Interruption(message.trim(), { stalled: true, problem: "Nothing comes from the publisher through NATS." }),
      );
    });
  }

  async run(): Promise<void> {
    const { link } = this.#options;
    const { signal } = this.#ended;
    const ended = once(signal, "abort");
    const onPulse = (pulse: Pulse): void => this.#onPulse(pulse);
    link.on("pulse", onPulse);
    this.#attempt.signal.addEventListener("abort", () => this.#ended.abort());
    this.#follow().catch((error: unknown) => this.#ended.abort(error));
    await ended;
    link.off("pulse", onPulse);
    this.#watchdog.stop();
    if (!this.#attempt.signal.aborted) throw signal.reason;
  }

  async #follow(): Promise<never> {
    const { link, writer } = this.#options;
    const { signal } = this.#ended;
    for (;;) {
      const stream = await link.open();
      signal.throwIfAborted();
      await this.#watchdog.excuse(writer.drain().then(() => writer.rollBack()));
      this.#sequence = 0;
      await this.#read(stream).catch(async (error: unknown) => {
        const failure = link.judge(error);
        if (failure instanceof Halt) throw failure;
        this.#trouble = failure.message;
        await sleep(RETRY_MS, undefined, { signal });
      });
    }
  }

  /** Returns when the place must be found again. */
  async #read(stream: Stream): Promise<void> {
    const { signal } = this.#ended;
    // However far behind it is, an edge keeps out what the publisher excludes now.
    const { state } = await stream.info();
    this.#conceal(await stream.last(state.first_seq, state.last_seq));
    const { sequence, landing } = await this.#findStart(stream);
    const transcriber = new Transcriber(this.#options.writer.log, landing);
    let overdue: Goal | undefined;
    for await (const parcel of stream.read(sequence, signal)) {
      signal.throwIfAborted();
      if (parcel === "quiet") {
        if (overdue !== undefined && overdue === this.#goals[0]) return;
        [overdue] = this.#goals;
        continue;
      }
      if (parcel.sequence > sequence) this.#watchdog.feed();
      const transcript = transcriber.accept(parcel);
      if (transcript instanceof Halt) return this.#haltIfRepeated(stream, transcript, parcel.sequence);
      if (parcel.sequence > state.last_seq) this.#conceal(parcel);
      if (transcriber.isJoined) await this.#write(transcript, parcel.sequence);
      // A halt with anything after it has been resumed.
      if (transcript.halted && !(await stream.next(parcel.sequence + 1))) throw relayed(transcript.halted);
    }
  }

  #conceal(newest: Parcel | undefined): void {
    if (newest !== undefined) this.#options.writer.log.conceal(new ExcludedColumns(newest.excludeColumns));
  }

  async #findStart(stream: Stream): Promise<ReadingStart> {
    const { tip } = this.#options.writer.log;
    if (this.#detour !== undefined) return this.#detour;
    // A log that began without its tables could pass over rows that have lost a filter's column.
    if (tip === undefined) return { sequence: 1, landing: { needsTables: true } };
    const { sequence, obstacle } = await locate(stream, tip.checkpoint);
    return obstacle ? this.#stepOver(stream, obstacle, sequence) : { sequence };
  }

  async #haltIfRepeated(stream: Stream, halt: Halt, sequence: number): Promise<void> {
    await this.#options.writer.drain();
    if (this.#lastRefusal === halt.message)
      await this.#stepOver(stream, halt, sequence + Number(halt.reason !== "data_gap"));
    this.#lastRefusal = halt.message;
  }

  /** Throws the obstacle, unless an operator has accepted that very one. */
  async #stepOver(stream: Stream, found: Halt | Interruption, nearest: number): Promise<ReadingStart> {
    const { state, created } = await stream.info();
    this.#ended.signal.throwIfAborted();
    // A stream that is made again counts its messages anew.
    const place = { goesOnAt: nearest, streamCreatedAt: created };
    const obstacle =
      found instanceof Halt ? new Halt(found.reason, found.message, { ...found.details, ...place }) : found;
    const permit = this.#attempt.gapPermit() ?? this.#permitInUse;
    if (permit === undefined || !covers(permit, obstacle)) throw obstacle;
    this.#attempt.spendGapPermit();
    this.#permitInUse = permit;
    const reason = obstacle instanceof Halt ? obstacle.reason : "source_identity_mismatch";
    const { log } = this.#options.writer;
    const across = { reason, gtidSet: log.tip?.gtidSet.clone() ?? new GtidSet() };
    const sequence = permit.toNow ? Math.max(state.last_seq, 1) : nearest;
    const stretch = { first: nearest, at: sequence, last: state.last_seq };
    const tables = await this.#watchdog.excuse(findTables(stream, log, stretch, this.#ended.signal));
    return (this.#detour = { sequence, landing: { across, tables, needsTables: log.tip === undefined } });
  }

  async #write({ steps }: Transcript, sequence: number): Promise<void> {
    const { writer } = this.#options;
    this.#detour = this.#permitInUse = this.#trouble = undefined;
    const bytes = steps.reduce((sum, step) => sum + (Buffer.isBuffer(step) ? step.length : 0), 0);
    for (const step of steps) {
      this.#durable = Buffer.isBuffer(step) ? writer.append(step) : writer.begin(step);
      this.#durable.catch((error: unknown) => this.#ended.abort(error));
    }
    const written = this.#durable.then(() => this.#onDurable(sequence), ignore);
    if (steps.length === 0) return;
    // Time spent waiting for our own disk does not count as the publisher's silence.
    void this.#watchdog.excuse(this.#attempt.stalls.onDisk(written));
    await this.#window.claimWhenFree(bytes);
    void written.then(() => this.#window.release(bytes));
  }

  #onDurable(sequence: number): void {
    this.#sequence = sequence;
    if (this.#options.writer.log.tip?.checkpoint !== this.#startedAt) this.#onLife();
    this.#reachGoals();
  }

  #onPulse({ sequence, ageMs }: Pulse): void {
    const goal = { sequence, at: ageMs === null ? undefined : Date.now() - ageMs };
    this.#goals = [...this.#goals.slice(0, 1).filter((oldest) => oldest.sequence <= sequence), goal];
    this.#reachGoals();
  }

  /**
   * A pulse feeds the watchdog only once the log has reached it. Otherwise pulses would hide that messages no longer
   * arrive.
   */
  #reachGoals(): void {
    const reached = this.#goals.findLast(({ sequence }) => sequence <= this.#sequence);
    if (reached === undefined) return;
    this.#goals = this.#goals.filter(({ sequence }) => sequence > this.#sequence);
    this.#watchdog.feed();
    this.#onLife();
    if (reached.at !== undefined) this.#attempt.caughtUp(reached.at);
  }

  #onLife(): void {
    this.#attempt.established();
    this.#attempt.verified();
  }
}

function covers({ halt, toNow }: GapPermit, obstacle: Halt | Interruption): boolean {
  if (toNow) return true;
  // A stream that stays behind the log ends in a spent budget, whose halt quotes the cause.
  if (obstacle instanceof Interruption) return halt.message.includes(obstacle.message);
  return (
    halt.reason === obstacle.reason &&
    Object.entries(halt.details).every(([name, value]) => obstacle.details[name] === value)
  );
}

function relayed({ reason, message, details }: HaltedNote): Halt {
  const text = `The publisher has halted. Resume it, and this edge follows by itself. ${message}`;
  return new Halt(isHaltReason(reason) ? reason : "receiver_down", text, { ...details, origin: PUBLISHER });
}
