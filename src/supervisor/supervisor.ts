import { EventEmitter } from "node:events";
import type { Logger } from "pino";
import type { LogWriter } from "../log/log-writer.ts";
import { Refusal } from "../model/errors.ts";
import { HALTS, toHalt } from "../model/halts.ts";
import type { Halt } from "../model/halts.ts";
import { Interruption } from "../model/interruption.ts";
import type { State } from "../model/messages.ts";
import type { HaltRecord, Status } from "../model/status.ts";
import { rest } from "../model/timing/rest.ts";
import { Announcements } from "./announcements.ts";
import type { Attempt, Pipeline } from "./attempt.ts";
import type { GapPermit, ResumeRequest } from "./gap-permit.ts";
import { idOf, loadHalt, storeHalt } from "./halt-store.ts";
import type { StoredHalt } from "./halt-store.ts";
import { resolveLiveness } from "./liveness.ts";
import type { Liveness } from "./liveness.ts";
import { INITIAL, cyclesInWindow, stateOf, step } from "./machine.ts";
import type { Machine, MachineEvent } from "./machine.ts";

/** `upToDate` means having what the source had at most this long ago. */
const FRESH_MS = 5000;

interface SupervisorOptions {
  readonly pipeline: Pipeline;
  readonly writer: LogWriter;
  readonly liveness: Partial<Liveness>;
  readonly haltPath: string;
  readonly logger: Logger;
}

interface SupervisorEvents {
  /** The state has changed, or the feed has become up to date. */
  change: [];
  halt: [HaltRecord];
}

/** Runs one pipeline after another as the state machine directs, and keeps the halt that ends them. */
export class Supervisor extends EventEmitter<SupervisorEvents> {
  /** Set only once the log holds all that it will, so that `halted` always comes last. */
  halted: HaltRecord | undefined;
  /** The log holds all that the source had at this time. */
  caughtUpAt: number | undefined;
  readonly #options: SupervisorOptions;
  readonly #liveness: Liveness;
  readonly #announce: Announcements;
  #machine: Machine = INITIAL;
  #running = Promise.resolve();
  #abort = new AbortController();
  #stopped = false;
  /** Lapses as soon as the feed gets anywhere without it: it was given for the halt that the operator saw. */
  #permit: (GapPermit & { transactions: number }) | undefined;

  constructor(options: SupervisorOptions) {
    super();
    this.#options = options;
    this.#liveness = resolveLiveness(options.liveness);
    this.#announce = new Announcements(options.logger);
  }

  get state(): State {
    const state = stateOf(this.#machine);
    return state === "halted" && this.halted === undefined ? "reconnecting" : state;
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
    const { writer, haltPath } = this.#options;
    const recovering = writer.recover().then(prepare);
    const [stored, recovered] = await Promise.allSettled([loadHalt(haltPath), recovering]);
    if (stored.status === "fulfilled" && stored.value !== undefined) {
      this.#dispatch({ type: "halt", halt: stored.value.halt });
      return this.#publish(stored.value);
    }
    for (const result of [recovered, stored]) if (result.status === "rejected") this.halt(result.reason);
    this.#running = this.#run();
    if (this.#machine.phase.name === "halted") await this.#running;
  }

  /** Halts for a failure of the storage outside the pipeline. The first reason stands. */
  halt(error: unknown): void {
    this.#dispatch({ type: "halt", halt: toHalt(error, "storage_failed") });
  }

  /**
   * The operator's act. It does nothing unless the feed is halted.
   * @throws Refusal
   */
  async resume({ acceptGap = false, toNow = false, haltId }: ResumeRequest = {}): Promise<boolean> {
    const { writer, haltPath } = this.#options;
    const { phase } = this.#machine;
    if (haltId !== undefined && haltId !== this.halted?.id) throw new Refusal("halt_changed");
    if (phase.name !== "halted" || this.halted === undefined || this.#stopped) return false;
    const { segment } = phase.halt.details;
    this.halted = undefined;
    this.#permit = acceptGap ? { halt: phase.halt, toNow, transactions: writer.totals.transactions } : undefined;
    this.#announce.resumed(acceptGap);
    this.#dispatch({ type: "resume" });
    const prepared = (async (): Promise<void> => {
      await (typeof segment === "string" ? writer.repair(segment, acceptGap) : writer.rollBack());
      await storeHalt(haltPath);
    })().catch((error: unknown) => this.halt(error));
    this.#running = prepared.then(() => this.#run());
    await prepared;
    return true;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.#abort.abort();
    await this.#running;
  }

  async #run(): Promise<void> {
    for (;;) {
      const { phase, epoch } = this.#machine;
      if (phase.name === "halted") return this.#storeAndPublish(phase.halt);
      if (this.#stopped) return;
      const { signal } = (this.#abort = new AbortController());
      if (phase.name === "waiting") {
        await rest(phase.delayMs, signal);
        this.#dispatch({ type: "retryDue", epoch });
      } else {
        await this.#options
          .pipeline(this.#attempt(epoch, signal))
          .catch((error: unknown) => this.#onFailure(error, epoch));
        await this.#options.writer.rollBack().catch((error: unknown) => this.halt(error));
      }
    }
  }

  #attempt(epoch: number, signal: AbortSignal): Attempt {
    // While a permit stands a gap may be about to be written, and whoever subscribed from now would run into it.
    const verified = (): void => {
      if (this.#gapPermit() === undefined && this.#dispatch({ type: "verified", epoch })) this.#announce.streaming();
    };
    return {
      signal,
      established: () => {
        if (this.#dispatch({ type: "established", epoch })) this.#announce.established(epoch);
      },
      verified,
      caughtUp: (at) => {
        if (epoch !== this.#machine.epoch) return;
        const { upToDate } = this;
        this.caughtUpAt = at;
        this.#permit = undefined;
        verified();
        if (this.upToDate !== upToDate) this.emit("change");
      },
      gapPermit: () => this.#gapPermit(),
      spendGapPermit: () => (this.#permit = undefined),
    };
  }

  #gapPermit(): GapPermit | undefined {
    return this.#permit?.transactions === this.#options.writer.totals.transactions ? this.#permit : undefined;
  }

  #onFailure(error: unknown, epoch: number): void {
    if (!(error instanceof Interruption)) return this.halt(toHalt(error));
    this.#announce.interrupted(error, epoch);
    this.#dispatch({ type: "interrupted", epoch, cause: error, at: performance.now(), jitter: Math.random() });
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
    const { writer, haltPath } = this.#options;
    const stored = { halt, at: new Date().toISOString() };
    // Before a feed has streamed there is nothing to protect, and fixing the cause and restarting should just work.
    if (writer.log.tip !== undefined) {
      await storeHalt(haltPath, stored).catch((error: unknown) =>
        this.#announce.notStored(toHalt(error, "storage_failed")),
      );
    }
    this.#publish(stored);
  }

  #publish(stored: StoredHalt): void {
    const { halt, at } = stored;
    const { reason, message, details } = halt;
    const { checkpoint = null, gtidSet } = this.#options.writer.log.tip ?? {};
    const { loss, remedy } = HALTS[reason];
    this.halted = {
      id: idOf(stored),
      reason,
      message,
      at,
      loss,
      remedy,
      checkpoint,
      gtidSet: gtidSet?.toString() ?? null,
      details,
    };
    this.#announce.halted(halt);
    this.emit("halt", this.halted);
    this.emit("change");
  }
}
