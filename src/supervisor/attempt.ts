/** How far an operator has allowed a pipeline to step over what cannot be had. */
export type GapPermit = "nearest" | "present";

/** What a pipeline may say to its supervisor during one connection. Once that is over, nothing said here counts. */
export interface Attempt {
  readonly signal: AbortSignal;
  /** The first frame has arrived. */
  established(): void;
  /** The source is the right one, and the log has begun. Said again whenever the log has grown. */
  verified(): void;
  /** The log durably holds all that the source had at that time. */
  caughtUp(at: number): void;
  /** Uses up the operator's permit, if there is one. */
  takeGapPermit(): GapPermit | undefined;
}

/** Feeds the log over one connection. It rejects with a `Halt` or an `Interruption`, or ends when the signal aborts. */
export type Pipeline = (attempt: Attempt) => Promise<void>;
