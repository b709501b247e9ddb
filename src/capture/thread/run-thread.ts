import { Worker } from "node:worker_threads";
import { Halt, toHalt } from "../../model/halts.ts";
import { Interruption } from "../../model/interruption.ts";
import type { Attempt } from "../../supervisor/attempt.ts";
import type { Task } from "../../supervisor/stall-watch.ts";
import type { Assignment, Report } from "./protocol.ts";

export type Ending = Extract<Report, { type: "halted" | "interrupted" }>;
/** What the host has to act on while the connection lasts. */
export type News = Exclude<Report, Ending | { type: "alive" }>;

/**
 * Next to nothing outlives a transaction there, so V8's usual 48 MB would save no time. The socket's buffers are freed
 * only by a collection, so a small young generation also keeps fewer of those.
 */
const RESOURCE_LIMITS = { maxYoungGenerationSizeMb: 3 } as const;

/** The worker's modules are loaded anew for each connection, and may be missing or half written during an upgrade. */
function failedToStart(error: unknown): Interruption {
  const problem = "The thread that reads the source cannot start. If the gateway is being upgraded, restart it.";
  return new Interruption(`${problem} (${String(toHalt(error).details.code)})`, { problem });
}

/**
 * Runs one connection in a thread. Resolves with how it ended, or with nothing if it was aborted, once the thread is gone.
 * @param receive May call `fail` at any later time.
 */
export async function runThread(
  assignment: Assignment,
  attempt: Attempt,
  receive: (news: News, fail: (error: unknown) => void) => void,
): Promise<Ending | undefined> {
  const { signal, stalls } = attempt;
  if (signal.aborted) return undefined;
  // A host application's own flags, such as --input-type, may not suit the thread.
  const worker = new Worker(new URL("worker.js", import.meta.url), {
    workerData: assignment,
    execArgv: [],
    resourceLimits: RESOURCE_LIMITS,
  });
  const listening = new AbortController();
  /** Set by its first report. */
  let running: Task | undefined;
  try {
    return await new Promise((resolve, reject) => {
      const onDeath = (error: unknown): void => reject(running ? error : failedToStart(error));
      worker.on("message", (report: Report) => {
        (running ??= stalls.begin("thread")).progress();
        try {
          if (report.type === "halted" || report.type === "interrupted") resolve(report);
          else if (report.type !== "alive") receive(report, reject);
        } catch (error) {
          reject(error);
        }
      });
      worker.on("error", onDeath);
      worker.on("exit", () =>
        onDeath(new Halt("receiver_down", "The pipeline's thread ended unasked.", { code: "exit" })),
      );
      signal.addEventListener("abort", () => resolve(undefined), { signal: listening.signal });
    });
  } finally {
    listening.abort();
    await worker.removeAllListeners("message").terminate();
    running?.finish();
  }
}
