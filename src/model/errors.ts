import type { ErrorMessage } from "./messages.ts";

interface ErrorKind {
  readonly status: number;
  /** Whether the same request may succeed later. */
  readonly retryable: boolean;
  readonly meaning: string;
}

/** Every way in which a request or a subscription is refused. On WebSocket the close code is 4000 + status. */
export const ERRORS = {
  invalid_request: {
    status: 400,
    retryable: false,
    meaning: "A parameter or the body is wrong; the message says how.",
  },
  checkpoint_invalid: { status: 400, retryable: false, meaning: "The checkpoint is mangled, or is not a checkpoint." },
  unauthorized: { status: 401, retryable: false, meaning: "The token is missing or not valid." },
  token_expired: { status: 401, retryable: false, meaning: "The token is past its `exp`. Resume with a new one." },
  forbidden: { status: 403, retryable: false, meaning: "The token, origin or host does not allow this." },
  not_found: { status: 404, retryable: false, meaning: "There is no such route or consumer." },
  consumer_busy: { status: 409, retryable: true, meaning: "Another pull holds the consumer's lease." },
  halt_changed: {
    status: 409,
    retryable: false,
    meaning: "That halt no longer stands, and nothing was resumed. Read the state again.",
  },
  consumer_stopped: {
    status: 409,
    retryable: false,
    meaning: "The consumer has 100 dead letters. Retry or discard one.",
  },
  lease_lost: { status: 409, retryable: false, meaning: "The lease has passed to another pull." },
  snapshot_invalidated: {
    status: 409,
    retryable: false,
    meaning: "A table was renamed, dropped or altered before the snapshot converged. Take a new one.",
  },
  checkpoint_expired: { status: 410, retryable: false, meaning: "The log no longer reaches back to the checkpoint." },
  checkpoint_unknown: { status: 410, retryable: false, meaning: "The checkpoint belongs to another history." },
  data_gap: { status: 410, retryable: false, meaning: "Changes are missing here. `resumeFrom` lies past them." },
  request_too_large: { status: 413, retryable: false, meaning: "The request is past a stated limit." },
  too_many_subscribers: { status: 429, retryable: true, meaning: "The gateway or the token has no room for one more." },
  internal: { status: 500, retryable: true, meaning: "The gateway failed; its log says where." },
  log_corrupt: { status: 500, retryable: false, meaning: "The next part of the log is damaged, and is not served." },
  checkpoint_ahead: { status: 503, retryable: true, meaning: "This gateway has yet to reach the checkpoint." },
  unavailable: { status: 503, retryable: true, meaning: "The gateway cannot serve this just now." },
} as const satisfies Record<string, ErrorKind>;

export type ErrorCode = keyof typeof ERRORS;

interface RefusalExtras {
  readonly resumeFrom?: string;
  readonly retryAfterMs?: number;
}

/** Ends one request or subscription, and nothing else. The message is shown to the caller. */
export class Refusal extends Error {
  override readonly name = "Refusal";
  readonly code: ErrorCode;
  readonly extras: RefusalExtras;

  constructor(code: ErrorCode, message: string = ERRORS[code].meaning, extras: RefusalExtras = {}) {
    super(message);
    this.code = code;
    this.extras = extras;
  }

  get status(): number {
    return ERRORS[this.code].status;
  }

  toMessage(): ErrorMessage {
    const { code, message } = this;
    return { type: "error", code, message, retryable: ERRORS[code].retryable, resumeFrom: this.extras.resumeFrom };
  }
}

/** A setting that the gateway will not start with. The command exits 78. */
export class ConfigError extends Error {
  override readonly name = "ConfigError";
  /** Stable, for scripts: `invalid_config`, `invalid_liveness_config`, `data_dir_locked` and the like. */
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}
