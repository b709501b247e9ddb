import type { ErrorMessage, HaltedMessage } from "../model/messages.ts";

/** What the gateway refused, or what went wrong on the way to it. */
export class TailraceError extends Error {
  override readonly name: string = "TailraceError";
  /** The gateway's code, or `halted`, `connection_failed`, `unexpected_response` or `transaction_too_large`. */
  readonly code: string;
  readonly retryable: boolean;
  /** The HTTP status, if the error came as one. */
  readonly status: number | undefined;
  /** With `data_gap`: a checkpoint past the gap. */
  readonly resumeFrom: string | undefined;

  constructor(
    { code, message, retryable, resumeFrom }: Omit<ErrorMessage, "type">,
    { status, ...options }: { status?: number; cause?: unknown } = {},
  ) {
    super(message, options);
    this.code = code;
    this.retryable = retryable;
    this.status = status;
    this.resumeFrom = resumeFrom;
  }
}

/** The feed has stopped until an operator resumes it. Everything before the halt has been delivered. */
export class HaltedError extends TailraceError {
  override readonly name = "HaltedError";
  readonly reason: string;
  /** Where to resume. Null if the feed has never streamed. */
  readonly checkpoint: string | null;

  constructor({ reason, checkpoint }: HaltedMessage) {
    super({ code: "halted", message: `The feed has halted: ${reason}. GET /halt has the remedy.`, retryable: false });
    this.reason = reason;
    this.checkpoint = checkpoint;
  }
}

export const errorOf = (message: HaltedMessage | ErrorMessage): TailraceError =>
  message.type === "halted" ? new HaltedError(message) : new TailraceError(message);

export const connectionFailed = (message: string, cause?: unknown): TailraceError =>
  new TailraceError({ code: "connection_failed", message, retryable: true }, { cause });
