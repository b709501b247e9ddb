import type { Halt } from "./halts.ts";

export interface InterruptionTraits {
  /** The other side went silent, and did not close or refuse. */
  readonly stalled?: boolean;
  /** We chose to connect again, and nothing failed that a budget is there to count. */
  readonly deliberate?: boolean;
  /** For `/health`, which needs no token: one sentence that names no host, account or table. */
  readonly problem?: string;
}

/** A failure that a new connection may cure. Whether to try one is the supervisor's decision. */
export class Interruption extends Error {
  override readonly name = "Interruption";
  readonly stalled: boolean;
  readonly deliberate: boolean;
  readonly problem: string;

  constructor(message: string, { stalled = false, deliberate = false, problem }: InterruptionTraits = {}) {
    super(message);
    this.stalled = stalled;
    this.deliberate = deliberate;
    this.problem = problem ?? (stalled ? "The source has gone silent." : "The connection to the source has failed.");
  }
}

/** A halt that is put off for some more tries, since its cause often passes within moments. */
export class PostponedHalt extends Interruption {
  readonly halt: Halt;
  readonly retries: number;

  constructor(halt: Halt, retries: number, problem: string) {
    super(`${halt.message} ${problem}`, { deliberate: true, problem });
    this.halt = halt;
    this.retries = retries;
  }
}
