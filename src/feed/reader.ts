import type { Outgoing } from "../model/layout/outgoing.ts";

/** What one read gives. The list is the caller's own, unless it has `frames`. */
export type Messages = Outgoing[] & {
  /** On a list that many subscribers are handed: what each transport has made of it, for them all. */
  frames?: Map<object, readonly Buffer[]>;
};

/** One subscriber's way through the feed. Streams and pages pull from it, and nothing is ever pushed. */
export interface Reader {
  /** Whether it has a `where`, and so may go through much of the log for each message that it sends. */
  readonly hasWhere?: boolean;
  /**
   * What the subscriber should be told at the start, a sentence each. The feed looks at it just after opening the
   * reader.
   */
  readonly warnings?: readonly string[];
  /** Warnings that arise on the way. Checkpoint messages and pages carry them for as long as they stand. */
  readonly standingWarnings?: readonly string[];
  /** Resumes after everything that `read` has given. */
  readonly checkpoint: string;
  /** Whether it has read all that there is for now. */
  readonly atTip: boolean;
  /** Whether having read all that there is makes the subscriber current. A snapshot must converge first. */
  readonly converged: boolean;
  /** Whether the last message was a part of a transaction with more to follow. */
  readonly midTransaction: boolean;
  /** The log address that it has reached. */
  readonly address: number;
  /**
   * The next messages: about one batch of work, which may yield none.
   * @throws Refusal, once everything before the obstacle has been given.
   */
  read(): Promise<Messages>;
  /** At the tip: resolves when there may be more, or on `wake`. */
  wait(): Promise<void>;
  wake(): void;
  close(): void;
}

/** Both kinds of warning as a message has them: each once, and nothing if there are none. */
export const mergeWarnings = (
  warnings: readonly string[] = [],
  standingWarnings: readonly string[] = [],
): string[] | undefined =>
  warnings.length + standingWarnings.length === 0 ? undefined : [...new Set([...warnings, ...standingWarnings])];
