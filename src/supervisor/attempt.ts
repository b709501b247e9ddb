import type { GapPermit } from "./gap-permit.ts";
import type { StallWatch } from "./stall-watch.ts";

/** What a pipeline may tell its supervisor during one connection. Once that has ended, these calls do nothing. */
export interface Attempt {
  readonly signal: AbortSignal;
  /** To be told of all work that the pipeline waits for from the disk or a thread. */
  readonly stalls: Pick<StallWatch, "begin" | "onDisk">;
  /** The first frame has arrived. */
  established(): void;
  /** The source is the right one, and the log has begun. Said again whenever the log has grown. */
  verified(): void;
  /** The log durably holds all that the source had at that time. */
  caughtUp(at: number): void;
  /** What the operator has agreed to lose, if anything. It is for the pipeline to judge whether an obstacle is that. */
  gapPermit(): GapPermit | undefined;
  /** A permit is good for one gap. */
  spendGapPermit(): void;
}

/** Feeds the log over one connection. It rejects with a `Halt` or an `Interruption`, or ends when the signal aborts. */
export type Pipeline = (attempt: Attempt) => Promise<void>;
