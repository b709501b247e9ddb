import { mkdirSync } from "node:fs";
import { TransactionWriter } from "../../src/capture/transactions/transaction-writer.ts";
import { LogWriter } from "../../src/log/log-writer.ts";
import { Capture } from "../../src/model/capture.ts";
import { encodeCheckpoint } from "../../src/model/checkpoint.ts";
import { GtidSet } from "../../src/model/gtid/gtid-set.ts";

export const SERIES = "3e11fa47-71ca-11e1-9e33-c80aa9429562";

/** Opens or makes a log, and writes made-up transactions to it as a pipeline would. Their GTIDs count from 1. */
export async function openSyntheticLog(directory: string, segmentBytes: number) {
  mkdirSync(directory, { recursive: true });
  const writer = new LogWriter(directory, segmentBytes);
  const capture = new Capture();
  await writer.recover();
  if (writer.log.tip === undefined) {
    const checkpoint = encodeCheckpoint({ count: 0n, digest: 0n, committedAt: 0, capture: capture.digest, change: 0 });
    await writer.begin({ checkpoint, gtidSet: "", capture: capture.spec, historyChanged: false });
  }
  const transactions = new TransactionWriter(
    writer.log.tip?.gtidSet ?? new GtidSet(),
    capture.digest,
    (block) => void writer.append(block),
    writer.log.cache.memory.allocate,
  );

  const log = {
    writer,
    transactions,
    /** Leaves the transaction open. */
    begin: (changes: number, noteLength = 10) => {
      const number = transactions.count + 1n;
      const time = 1.8e15 + Number(number);
      const note = "n".repeat(noteLength);
      transactions.begin({ gtid: { series: SERIES, number }, originalTime: time, immediateTime: time });
      for (let id = 0; id < changes; id++) {
        transactions.beginChange();
        transactions.out.text(
          `{"op":"insert","schema":"s","table":"t","key":{"id":${id}},"after":{"id":${id},"note":"${note}"}}`,
        );
      }
    },
    commit(changes: number, noteLength?: number) {
      log.begin(changes, noteLength);
      transactions.commit();
    },
    /** Syncs, and gives the log's checkpoint. */
    flush: async () => {
      transactions.flush();
      await writer.drain();
      return writer.log.tip!.checkpoint;
    },
  };
  return log;
}
