import type { Capture } from "../model/capture.ts";
import type { CascadeStatus } from "../model/cascade-status.ts";
import { Refusal } from "../model/errors.ts";
import type { Attempt } from "../supervisor/attempt.ts";
import type { Supervisor } from "../supervisor/supervisor.ts";
import type { Snapshots } from "./feed.ts";

/** Tables must be read, and this gateway has no MySQL to read them from. */
export class NeedsMysql extends Refusal {
  constructor(message: string) {
    super("invalid_request", message);
  }
}

/** Where a gateway's changes come from: MySQL or, on an edge, NATS. */
export interface Upstream {
  readonly capture: Capture;
  readonly snapshots: Snapshots;
  /** Only where MySQL is read. */
  cascades?(): CascadeStatus;
  /** Called once the log is recovered, before the first attempt. */
  prepare?(): Promise<void>;
  /** Fills the log until the attempt is aborted. It rejects with a `Halt` or an `Interruption`. */
  run(attempt: Attempt): Promise<void>;
  /** Called once, with the supervisor that will run it. */
  watch?(supervisor: Supervisor): void;
  close(): Promise<void>;
}
