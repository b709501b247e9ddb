import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { LogWriter } from "../log/log-writer.ts";
import type { Capture } from "../model/capture.ts";
import { Refusal } from "../model/errors.ts";
import { Halt, toHalt } from "../model/halts.ts";
import { Interruption } from "../model/interruption.ts";
import type { State } from "../model/messages.ts";
import type { ResumeChoices } from "../model/resume-choices.ts";
import type { HaltRecord, Status } from "../model/status.ts";
import { rest } from "../model/timing/rest.ts";
import { Announcements } from "./announcements.ts";
import type { Attempt, Pipeline } from "./attempt.ts";
import type { GapPermit, ResumeRequest } from "./gap-permit.ts";
import { HaltStore, recordOf } from "./halt-store.ts";
import type { StoredHalt } from "./halt-store.ts";
import { SAMPLE_PERIOD_MS, resolveLiveness } from "./liveness.ts";
import type { Liveness } from "./liveness.ts";
import { INITIAL, cyclesInWindow, stateOf, step } from "./machine.ts";
import type { Machine, MachineEvent } from "./machine.ts";
import { passingFailure } from "./passing-failures.ts";
import { resumeChoices } from "./resume-choices.ts";
import { StallWatch, TIMEOUTS_TO_HALT } from "./stall-watch.ts";

/** `upToDate` means having what the source had at most this long ago. */
const FRESH_MS = 5000;
/** Neither a halt nor the answer to a resume waits longer than this for a disk that hangs. */
const DISK_PATIENCE_MS = 5000;

const briefly = (work: Promise<void>): Promise<void> =>
  Promise.race([work, sleep(DISK_PATIENCE_MS, undefined, { ref: false })]);

interface SupervisorOptions {
  readonly pipeline: Pipeline;
  readonly writer: LogWriter;
  readonly liveness: Partial<Liveness>;
  readonly haltPath: string;
  readonly logger: Logger;
}

interface SupervisorEvents {
  /** The state has changed, the feed has become up to date, or the supervisor is stopping. */
  change: [];
  halt: [HaltRecord];
}

/** Runs one pipeline after another as the state machine directs, and keeps the halt that ends them. */
export class Supervisor extends EventEmitter<SupervisorEvents> {
  /** Set once the log holds all that it will, so that subscribers get `halted` last. Only a hopeless stall does not wait. */
  halted: HaltRecord | undefined;
  /** The log holds all that the source had at this time. */
  caughtUpAt: number | undefined;
  stopped = false;
  readonly #options: SupervisorOptions;
  readonly #liveness: Liveness;
  readonly #announce: Announcements;
  readonly #stalls: StallWatch;
  readonly #haltStore: HaltStore;
  /** Stops waiting for work that a stall holds up. */
  #abandon = (): void => {};
  #lastInterruption: Interruption | undefined;
  #machine: Machine = INITIAL;
  #running = Promise.resolve();
  #abort = new AbortController();
  /** Lapses as soon as the feed gets anywhere without it: it was given for the halt that the operator saw. */
  #permit: (GapPermit & { transactions: number }) | undefined;

  constructor(options: SupervisorOptions) {
    super();
    // Any number of callers may wait for a change.
    this.setMaxListeners(0);
    this.#options = options;
    this.#liveness = resolveLiveness(options.liveness);
    this.#haltStore = new HaltStore(options.haltPath);
    this.#announce = new Announcements(options.logger);
    this.#stalls = new StallWatch(this.#liveness.streamTimeoutMs, {
      onChange: (problem) => {
        this.#announce.stallChanged(problem);
        this.emit("change");
      },
      onHopeless: (problem) => {
        this.halt(new Halt("receiver_down", `${problem} That has lasted for ${TIMEOUTS_TO_HALT} stream timeouts.`));
        this.#abandon();
      },
    });
  }

  get state(): State {
    if (this.halted !== undefined) return "halted";
    if (this.#stalls.problem !== undefined) return "stalled";
    const state = stateOf(this.#machine);
    return state === "halted" ? "reconnecting" : state;
  }

  /** Why it is not streaming, in one sentence that anyone may read. */
  get problem(): string | undefined {
    if (this.state === "streaming") return undefined;
    if (this.halted) return `The feed has halted (${this.halted.reason}), and needs an operator.`;
    return this.#stalls.problem ?? this.#lastInterruption?.problem ?? "The gateway is connecting to its source.";
  }

  /** How the halt that stands can be ended. */
  choicesUnder(capture: Capture): ResumeChoices {
    const { phase } = this.#machine;
    return phase.name === "halted" ? resumeChoices(phase.halt, capture) : { choices: [] };
  }

  get upToDate(): boolean {
    return this.state === "streaming" && Date.now() - (this.caughtUpAt ?? 0) < FRESH_MS;
  }

  get budgets(): Status["budgets"] {
    const [machine, liveness] = [this.#machine, this.#liveness];
    return {
      commandRetries: { used: machine.failures, max: liveness.maxCommandRetries },
      reconnectCycles: {
        used: cyclesInWindow(machine, performance.now(), liveness).length,
        max: liveness.maxReconnectCycles,
      },
    };
  }

  /** Resolves once the log is readable and `prepare` has run, or the feed has halted. The pipeline connects later. */
  async start(prepare: () => Promise<void>): Promise<void> {
    const recovering = this.#options.writer.recover().then(prepare);
    const [stored, recovered] = await Promise.allSettled([this.#haltStore.load(), recovering]);
    if (stored.status === "fulfilled" && stored.value !== undefined) {
      this.#dispatch({ type: "halt", halt: stored.value.halt });
      return this.#publish(stored.value);
    }
    for (const result of [recovered, stored]) if (result.status === "rejected") this.#haltFor(result.reason);
    this.#running = this.#run();
    if (this.#machine.phase.name === "halted") await this.#running;
  }

  /** Halts for a failure of the storage outside the pipeline. The first reason stands. */
  halt(error: unknown): void {
    // The writer remembers such a failure, so the pipeline meets it at its next write and starts again.
    if (passingFailure(toHalt(error)) === undefined) this.#haltFor(error);
  }

  /**
   * The operator's act. It does nothing unless the feed is halted.
   * @throws Refusal
   */
  async resume({ acceptGap = false, toNow = false, haltId }: ResumeRequest = {}): Promise<boolean> {
    const { writer } = this.#options;
    const { phase } = this.#machine;
    if (haltId !== undefined && haltId !== this.halted?.id) throw new Refusal("halt_changed");
    if (phase.name !== "halted" || this.halted === undefined || this.stopped) return false;
    const { segment } = phase.halt.details;
    this.halted = this.#lastInterruption = undefined;
    this.#permit = acceptGap ? { halt: phase.halt, toNow, transactions: writer.totals.transactions } : undefined;
    this.#announce.resumed(acceptGap);
    this.#dispatch({ type: "resume" });
    const prepared = (async (): Promise<void> => {
      await (typeof segment === "string" ? writer.repair(segment, acceptGap) : writer.rollBack());
      if (this.#machine.phase.name !== "halted") await this.#haltStore.clear();
    })().catch((error: unknown) => this.#haltFor(error));
    this.#running = this.#unlessAbandoned(this.#stalls.onDisk(prepared)).then(() => this.#run());
    await briefly(prepared);
    return true;
  }

  async stop(): Promise<void> {
    this.stopped = true;
    this.#abort.abort();
    this.emit("change");
    await this.#running;
    this.#stalls.stop();
  }

  async #run(): Promise<void> {
    for (;;) {
      const { phase, epoch } = this.#machine;
      if (phase.name === "halted") return this.#storeAndPublish(phase.halt);
      if (this.stopped) return;
      const { signal } = (this.#abort = new AbortController());
      if (phase.name === "waiting") {
        await rest(phase.delayMs, signal);
        this.#dispatch({ type: "retryDue", epoch });
      } else {
        await this.#unlessAbandoned(this.#connect(epoch, signal));
      }
    }
  }

  async #connect(epoch: number, signal: AbortSignal): Promise<void> {
    const { pipeline, writer } = this.#options;
    await pipeline(this.#attempt(epoch, signal)).catch((error: unknown) => this.#onFailure(error, epoch));
    // If it was abandoned and the feed has been resumed since, the writer is another connection's.
    if (epoch === this.#machine.epoch)
      await this.#stalls.onDisk(writer.rollBack()).catch((error: unknown) => this.halt(error));
  }

  #unlessAbandoned(work: Promise<void>): Promise<void> {
    return Promise.race([work, new Promise<void>((resolve) => (this.#abandon = resolve))]);
  }

  #attempt(epoch: number, signal: AbortSignal): Attempt {
    const { totals } = this.#options.writer;
    const { transactions } = totals;
    let establishedAt: number | undefined;
    const verified = (): void => {
      if (totals.transactions > transactions) this.#dispatch({ type: "progressed", epoch });
      // While a permit stands a gap may be about to be written, and whoever subscribed from now would run into it.
      if (this.#gapPermit() === undefined && this.#dispatch({ type: "verified", epoch })) this.#announce.streaming();
    };
    return {
      signal,
      stalls: this.#stalls,
      established: () => {
        establishedAt ??= Date.now();
        if (this.#dispatch({ type: "established", epoch })) this.#announce.established(epoch);
      },
      verified,
      caughtUp: (at) => {
        if (epoch !== this.#machine.epoch) return;
        const { upToDate } = this;
        this.caughtUpAt = at;
        // Transactions without GTIDs lie past the point at which a feed seems to have caught up, so it gets time to meet them.
        if (at >= (establishedAt ?? Infinity) + SAMPLE_PERIOD_MS / 2) this.#permit = undefined;
        verified();
        this.#dispatch({ type: "progressed", epoch });
        if (this.upToDate !== upToDate) this.emit("change");
      },
      gapPermit: () => (signal.aborted ? undefined : this.#gapPermit()),
      spendGapPermit: () => (this.#permit = undefined),
    };
  }

  #gapPermit(): GapPermit | undefined {
    return this.#permit?.transactions === this.#options.writer.totals.transactions ? this.#permit : undefined;
  }

  #onFailure(error: unknown, epoch: number): void {
    if (epoch !== this.#machine.epoch) return;
    const cause = error instanceof Interruption ? error : passingFailure(toHalt(error));
    if (cause === undefined) return this.#haltFor(toHalt(error));
    this.#lastInterruption = cause;
    this.#announce.interrupted(cause, epoch);
    this.#dispatch({ type: "interrupted", epoch, cause, at: performance.now(), jitter: Math.random() });
  }

  #haltFor(error: unknown): void {
    this.#dispatch({ type: "halt", halt: toHalt(error, "storage_failed") });
  }

  /** Says whether the event counted. */
  #dispatch(event: MachineEvent): boolean {
    const [before, { state }] = [this.#machine, this];
    this.#machine = step(before, event, this.#liveness);
    if (this.#machine.phase.name === "halted") this.#abort.abort();
    if (this.state !== state) this.emit("change");
    return this.#machine !== before;
  }

  async #storeAndPublish(halt: Halt): Promise<void> {
    const stored = { halt, at: new Date().toISOString() };
    // Before a feed has streamed there is nothing to protect, and fixing the cause and restarting should just work.
    if (this.#options.writer.log.tip !== undefined) {
      const storing = this.#haltStore.store(stored);
      await briefly(storing.catch((error: unknown) => this.#announce.notStored(toHalt(error, "storage_failed"))));
    }
    this.#publish(stored);
  }

  #publish(stored: StoredHalt): void {
    this.halted = recordOf(stored, this.#options.writer.log.tip);
    this.#announce.halted(stored.halt);
    this.emit("halt", this.halted);
    this.emit("change");
  }
}
