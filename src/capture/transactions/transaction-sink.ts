import type { ChangeSink } from "../../model/layout/change-sink.ts";
import type { Notice } from "../../model/messages.ts";

export interface TransactionSink extends ChangeSink {
  /** Ends the open transaction. Every GTID ends so, also one with no changes. */
  commit(): void;
  /** How many GTIDs are committed. */
  readonly count: bigint;
}

export function writeNotice(sink: ChangeSink, notice: Notice): void {
  sink.beginChange();
  sink.out.text(JSON.stringify(notice));
}
