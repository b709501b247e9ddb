const TICKS_PER_TIMEOUT = 8;
/** A stall that lasts for this many timeouts halts the feed. */
export const TIMEOUTS_TO_HALT = 15;

/** The parts of the gateway itself that can stall, and how to say so. A blocked disk blocks the thread too, so it is first. */
const PROBLEMS = {
  disk: "A write or a sync of the gateway's log is making no progress.",
  thread: "The thread that reads the source is making no progress.",
} as const;

export type Part = keyof typeof PROBLEMS;

/** Work that a part has begun and not finished. */
export interface Task {
  progress(): void;
  finish(): void;
}

interface StallListener {
  /** Called with nothing when the stall has healed. */
  onChange(problem: string | undefined): void;
  onHopeless(problem: string): void;
}

/**
 * Notices when the gateway's own parts owe work and make no progress. It counts ticks and reads no clock, so time for
 * which the whole process was suspended is no stall.
 */
export class StallWatch {
  /** Set while a part has been quiet for the timeout. */
  problem: string | undefined;
  readonly #listener: StallListener;
  readonly #timer: NodeJS.Timeout;
  readonly #parts = {
    disk: { problem: PROBLEMS.disk, tasks: 0, quietTicks: 0 },
    thread: { problem: PROBLEMS.thread, tasks: 0, quietTicks: 0 },
  };

  constructor(timeoutMs: number, listener: StallListener) {
    this.#listener = listener;
    this.#timer = setInterval(() => this.#tick(), timeoutMs / TICKS_PER_TIMEOUT).unref();
  }

  begin(name: Part): Task {
    const part = this.#parts[name];
    part.tasks++;
    const progress = (): void => {
      part.quietTicks = 0;
      if (this.problem !== undefined) this.#judge();
    };
    return {
      progress,
      finish() {
        part.tasks--;
        progress();
      },
    };
  }

  onDisk<Result>(work: Promise<Result>): Promise<Result> {
    const task = this.begin("disk");
    return work.finally(() => task.finish());
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  #tick(): void {
    const parts = Object.values(this.#parts);
    for (const part of parts) if (part.tasks > 0) part.quietTicks++;
    this.#judge();
    const hopeless = parts.find(({ quietTicks }) => quietTicks > TIMEOUTS_TO_HALT * TICKS_PER_TIMEOUT);
    if (hopeless === undefined) return;
    // After a resume, a part that is still stuck gets as long again.
    for (const part of parts) part.quietTicks = Math.min(part.quietTicks, TICKS_PER_TIMEOUT + 1);
    this.#listener.onHopeless(hopeless.problem);
  }

  #judge(): void {
    const problem = Object.values(this.#parts).find(({ quietTicks }) => quietTicks > TICKS_PER_TIMEOUT)?.problem;
    if (problem === this.problem) return;
    this.problem = problem;
    this.#listener.onChange(problem);
  }
}
