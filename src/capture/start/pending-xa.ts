import { EventType, isOnePhaseCommit } from "../events/event.ts";
import type { BinlogEvent } from "../events/event.ts";
import { payloadEvents } from "../events/payload.ts";
import { isBegin } from "../events/query-event.ts";
import { readStatement } from "../events/statement.ts";

/** Follows which XA transactions are prepared and not yet settled. A log that began among them would lack their rows. */
export class PendingXa {
  readonly #serverVersion: number;
  readonly #prepared = new Set<string>();
  #started = "";

  constructor(serverVersion: number) {
    this.#serverVersion = serverVersion;
  }

  get isEmpty(): boolean {
    return this.#prepared.size === 0;
  }

  see(event: BinlogEvent): void {
    if (event.type === EventType.TRANSACTION_PAYLOAD) {
      for (const inner of payloadEvents(event)) this.see(inner);
    } else if (event.type === EventType.XA_PREPARE) {
      if (!isOnePhaseCommit(event)) this.#prepared.add(this.#started);
    } else if (event.type === EventType.QUERY && !isBegin(event)) {
      this.#seeStatement(event);
    }
  }

  #seeStatement(event: BinlogEvent): void {
    const { statement } = readStatement(event, { serverVersion: this.#serverVersion, foldsNames: false });
    if (statement.kind === "xa_start") this.#started = statement.xid;
    else if (statement.kind === "xa_commit" || statement.kind === "xa_rollback") this.#prepared.delete(statement.xid);
  }
}
