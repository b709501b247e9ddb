import type { Capture } from "../model/capture.ts";
import type { Attempt } from "../supervisor/attempt.ts";
import type { Supervisor } from "../supervisor/supervisor.ts";
import type { Snapshots } from "./feed.ts";

/** Where a gateway's changes come from: MySQL or, on an edge, NATS. */
export interface Upstream {
  readonly capture: Capture;
  readonly snapshots: Snapshots;
  /** Set if the gateway keeps no named consumers, to say why. */
  readonly consumersRefusal?: string;
  /** Called once the log is recovered, before the first attempt. */
  prepare?(): Promise<void>;
  /** A `Pipeline`. */
  run(attempt: Attempt): Promise<void>;
  /** Called once, with the supervisor that will run it. */
  watch?(supervisor: Supervisor): void;
  close(): Promise<void>;
}
