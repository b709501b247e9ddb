// Real events, read from the server's own file and fed straight to an assembler. For tests that need many halts, or
// crashes at exact points.
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { EventType, HEADER } from "../../src/capture/events/event.ts";
import type { BinlogEvent } from "../../src/capture/events/event.ts";
import { ExclusionGuard } from "../../src/capture/exclusions/exclusion-guard.ts";
import { TableRecorder } from "../../src/capture/tables/table-recorder.ts";
import { Assembler } from "../../src/capture/transactions/assembler.ts";
import { ByteWriter } from "../../src/model/bytes/byte-writer.ts";
import { Capture } from "../../src/model/capture.ts";
import { ExcludedColumns } from "../../src/model/excluded-columns.ts";
import { Fingerprint } from "../../src/model/gtid/fingerprint.ts";
import { GtidSet } from "../../src/model/gtid/gtid-set.ts";
import type { Mysql } from "../support/mysql.ts";

const CHECKSUM_BYTES = 4;

/** The events of each transaction that `write` logs, without the GTID, and the count of GTIDs before the first. */
export async function record(mysql: Mysql, write: string | (() => Promise<unknown>)) {
  const count = new Fingerprint(GtidSet.parse(await mysql.executed())).count;
  const { Log_name: name, File_size: size } = (await mysql.source.sql("SHOW BINARY LOGS")).at(-1);
  await (typeof write === "string" ? mysql.sql(write) : write());
  const file = await mysql.source.readLog(name);
  const transactions: BinlogEvent[][] = [];
  for (let start = Number(size); start < file.length; start += file.readUInt32LE(start + HEADER.SIZE)) {
    const type = file[start + HEADER.TYPE];
    const end = start + file.readUInt32LE(start + HEADER.SIZE) - CHECKSUM_BYTES;
    if (type === EventType.GTID) transactions.push([]);
    else transactions.at(-1).push({ type, bytes: file, start, end });
  }
  return { transactions, count };
}

export const newXaDirectory = (mysql: Mysql) => mkdtempSync(join(mysql.server.directory, "xa-"));

export function newAssembler(mysql: Mysql, count: bigint, options = {}) {
  const out = new ByteWriter();
  const committed: string[] = [];
  const sink = {
    out,
    count,
    beginChange: () => out.length > 0 && out.text(","),
    recordState() {},
    markDerived() {},
    commit() {
      committed.push(`[${out.written().toString()}]`);
      out.length = 0;
      sink.count++;
    },
  };
  const exclusions = new ExclusionGuard(ExcludedColumns.NONE, undefined);
  const assembler = new Assembler({
    exclusions,
    sink,
    capture: new Capture(),
    recorder: new TableRecorder({ recordTables() {} }, new Capture(), [], exclusions),
    xaDirectory: join(mysql.server.directory, "no-xa"),
    query: mysql.sql,
    store: { directory: join(mysql.server.directory, "no-store"), maxBytes: 0 },
    source: undefined,
    durableCount: () => sink.count,
    onNews() {},
    serverVersion: 99_999,
    foldsNames: false,
    ...options,
  });
  return {
    assembler,
    sink,
    /** One array of changes for each commit. */
    committed: (): any[][] => committed.map((json) => JSON.parse(json)),
    feed: async (...transactions: BinlogEvent[][]) => {
      for (const events of transactions) {
        assembler.begin();
        for (const event of events) await assembler.accept(event);
      }
    },
  };
}

/** The changes that `write` gives. Rejects with the halt, if there is one. */
export async function assemble(mysql: Mysql, write: Parameters<typeof record>[1], options = {}) {
  const { transactions, count } = await record(mysql, write);
  const { feed, committed } = newAssembler(mysql, count, options);
  await feed(...transactions);
  if (committed().length !== transactions.length) throw new Error("A transaction was left open.");
  return committed().flat();
}

/** `insert t 1`, `rename a other.b`, `cascade null`. The schema is left out where it is `home`. */
export function outline(changes: any[], home: string): string[] {
  const name = ({ schema, table }) => (schema === home || schema === null ? `${table}` : `${schema}.${table}`);
  return changes.map((change) =>
    [change.op, name(change), ...(change.to ? [name(change.to)] : Object.values(change.key ?? {}))].join(" "),
  );
}
