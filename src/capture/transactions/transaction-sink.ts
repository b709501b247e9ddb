import type { CaptureState } from "../../model/capture-state.ts";
import type { Commit } from "../../model/gtid/commit.ts";
import type { GtidSet } from "../../model/gtid/gtid-set.ts";
import type { ChangeSink } from "../../model/layout/change-sink.ts";
import type { Notice } from "../../model/messages.ts";
import type { TableRecord } from "../../model/table-shape.ts";

export interface TransactionSink extends ChangeSink {
  /**
   * Call after `beginChange` for a change that the binary log does not hold, and that another gateway might therefore
   * give otherwise. The checkpoints of parts from there on resume only where the same changes came before them.
   */
  markDerived(): void;
  /** Records what holds of these tables from the open message on or, between transactions, from here on. */
  recordTables(records: readonly TableRecord[]): void;
  /** Records the state that holds once the open transaction has committed. Call it just before `commit`, or between transactions. */
  recordState(state: CaptureState): void;
  /** Ends the open transaction. Every GTID ends so, also one with no changes. */
  commit(): void;
  /** How many GTIDs are committed. */
  readonly count: bigint;
  readonly gtidSet: GtidSet;
  /** The transaction that has begun and not committed. */
  readonly open: Commit | undefined;
}

export function writeNotice(sink: ChangeSink, notice: Notice): void {
  sink.beginChange();
  sink.out.text(JSON.stringify(notice));
}
