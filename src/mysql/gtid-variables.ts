import { escape } from "mysql2";
import { GtidSet } from "../model/gtid/gtid-set.ts";
import type { SourceQuery } from "./source-query.ts";

/** `gtid_owned` follows each GTID with `#` and the thread that owns it. The next UUID comes with no comma before it. */
const OWNER = /#\d+?(?:([\da-f]{8}-)|(?=[:,\s]|$))/g;

/** The transactions that the server has committed. Rows show a moment before their GTID is in this set. */
export const readExecuted = (query: SourceQuery): Promise<GtidSet> => readSet(query, "gtid_executed");

/** The committed transactions that are in none of the server's binary logs. */
export const readPurged = (query: SourceQuery): Promise<GtidSet> => readSet(query, "gtid_purged");

/** The transactions that are being committed. Each is in this set until it is executed, so ask for this one first. */
export const readCommitting = (query: SourceQuery): Promise<GtidSet> => readSet(query, "gtid_owned");

async function readSet(query: SourceQuery, variable: string): Promise<GtidSet> {
  const [row] = await query(`SELECT @@global.${variable} AS gtids`);
  return GtidSet.parse(
    String(row?.gtids).replaceAll(OWNER, (_, nextUuid?: string) => (nextUuid ? `,${nextUuid}` : "")),
  );
}

/** Says whether the server had executed all of these transactions within the time. */
export async function waitForExecuted(query: SourceQuery, set: GtidSet, seconds: number): Promise<boolean> {
  if (set.isEmpty) return true;
  const [row] = await query(`SELECT WAIT_FOR_EXECUTED_GTID_SET(${escape(String(set))}, ${seconds}) AS late`);
  return Number(row!.late) === 0;
}
