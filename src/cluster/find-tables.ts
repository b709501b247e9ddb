import type { Log } from "../log/log.ts";
import { Halt } from "../model/halts.ts";
import type { TableRecord } from "../model/table-shape.ts";
import type { Stream } from "./stream.ts";
import { Transcriber } from "./transcriber.ts";

/** Each search that finds nothing is followed by one that starts this many times as far back. */
const WIDENING = 8;

/** The messages that can be read, and the one `at` which the edge goes on. */
interface Stretch {
  readonly first: number;
  readonly at: number;
  readonly last: number;
}

/**
 * The table records for an edge that steps over a gap, within which any table may have changed. Only some positions
 * repeat them all, so they come from the nearest of those: before the edge's new place if there is one, or else after it.
 */
export async function findTables(
  stream: Stream,
  log: Log,
  stretch: Stretch,
  signal: AbortSignal,
): Promise<TableRecord[] | undefined> {
  for (let back = 1; ; back *= WIDENING) {
    const first = Math.max(stretch.at - back, stretch.first);
    const tables = await search(stream, log, { ...stretch, first }, signal);
    if (tables !== undefined || first === stretch.first) return tables;
  }
}

async function search(
  stream: Stream,
  log: Log,
  { first, at, last }: Stretch,
  signal: AbortSignal,
): Promise<TableRecord[] | undefined> {
  const newScout = (): Transcriber => new Transcriber(log, { needsTables: true });
  let scout = newScout();
  for await (const parcel of stream.read(first, signal)) {
    if (parcel === "quiet") break;
    if (scout.accept(parcel) instanceof Halt) scout = newScout();
    if (parcel.sequence >= (scout.isJoined ? at : last)) break;
  }
  return scout.isJoined ? scout.tables : undefined;
}
