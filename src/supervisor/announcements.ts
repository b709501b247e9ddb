import { channel } from "node:diagnostics_channel";
import type { Logger } from "pino";
import { remedyOf } from "../model/halts.ts";
import type { Halt, HaltReason } from "../model/halts.ts";
import type { Interruption } from "../model/interruption.ts";

const channels = {
  established: channel("tailrace:connection:established"),
  streamTimeout: channel("tailrace:stream:timeout"),
  connectionHalt: channel("tailrace:connection:halt"),
  assemblerHalt: channel("tailrace:assembler:halt"),
};

/** These arise past the connection, as does any halt over one transaction's content. */
const RECEIVER_REASONS: readonly HaltReason[] = ["receiver_down", "storage_failed", "log_corrupt"];
/** These are the connection's own, even when they strike within a transaction. */
const CONNECTION_REASONS: readonly HaltReason[] = [
  "checksum_mismatch",
  "server_id_conflict",
  "source_identity_mismatch",
  "unrecognized_dump_error",
];

/** Tells the log and `diagnostics_channel` what the supervisor has seen. */
export class Announcements {
  readonly #logger: Logger;

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  established(epoch: number): void {
    channels.established.publish({ epoch });
  }

  streaming(): void {
    this.#logger.info("Streaming.");
  }

  interrupted({ message, stalled }: Interruption, epoch: number): void {
    if (stalled) channels.streamTimeout.publish({ epoch });
    this.#logger.warn({ stalled }, message);
  }

  stallChanged(problem: string | undefined): void {
    if (problem === undefined) this.#logger.info("The stall has ended.");
    else this.#logger.error({ state: "stalled" }, `Stalled: ${problem}`);
  }

  halted({ reason, message, details }: Halt): void {
    const inReceiver = RECEIVER_REASONS.includes(reason) || ("gtid" in details && !CONNECTION_REASONS.includes(reason));
    (inReceiver ? channels.assemblerHalt : channels.connectionHalt).publish({ reason, message, details });
    this.#logger.error({ reason, details, remedy: remedyOf(reason) }, `Halted (${reason}): ${message}`);
  }

  notStored({ message }: Halt): void {
    this.#logger.warn(`The halt could not be stored, so a restart will try again. ${message}`);
  }

  resumed(acceptGap: boolean): void {
    this.#logger.warn({ acceptGap }, "An operator has resumed the feed.");
  }
}
