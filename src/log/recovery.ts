import { readdir, rm, stat, truncate } from "node:fs/promises";
import { basename, join } from "node:path";
import { Halt } from "../model/halts.ts";
import { BLOCK_HEADER, BlockKind, MAGIC, blockKind, blockLength, blockSynced, isIntactBlock } from "./block.ts";
import { Segment, damaged, isSegmentName, readRange } from "./segment.ts";
import { sync } from "./storage/durable-file.ts";
import { TABLE_FILE, loadTables } from "./table-file.ts";
import { TableHistory } from "./table-history.ts";
import type { TableRecords } from "./table-history.ts";
import { Tip } from "./tip.ts";

const SEARCH_BYTES = 4 << 20;

export interface Recovered {
  /** Oldest first, with no hole between them. */
  readonly segments: Segment[];
  readonly tip: Tip | undefined;
  readonly tables: TableHistory;
  /** If set, nothing on disk was changed, and the other members describe the part that can still be served. */
  readonly damage: Halt | undefined;
}

const segmentPaths = async (directory: string): Promise<string[]> =>
  (await readdir(directory))
    .filter(isSegmentName)
    .toSorted()
    .map((name) => join(directory, name));

/** Gives damage as a value, and throws on any other failure. */
function asDamage(error: unknown): Halt {
  if (error instanceof Halt) return error;
  throw error;
}

const load = async (path: string): Promise<Segment | Halt> =>
  Segment.load(path, (await stat(path)).size).catch(asDamage);

/** Reads every segment's opening and all of the newest, cuts off a torn tail, and syncs what is left. */
export async function recover(directory: string): Promise<Recovered> {
  const segments: Segment[] = [];
  let damage: Halt | undefined;
  for (const found of (await Promise.all((await segmentPaths(directory)).map(load))).toReversed()) {
    if (found instanceof Halt) damage ??= found;
    else if (segments.length === 0 || found.end === segments[0]?.base) segments.unshift(found);
    else damage ??= damaged(found.path, found.end - found.base);
  }
  const newest = segments.at(-1);
  if (newest === undefined) return { segments, tip: undefined, tables: new TableHistory(), damage };

  const tables = await loadTables(directory, newest.base).catch((error: unknown) => {
    damage ??= asDamage(error);
    return new TableHistory();
  });
  const { tip, committed, intact, records } = await scan(newest);
  for (const written of records) if (written.address <= committed) tables.add(written);
  if (await wasSyncedPast(newest, intact)) damage ??= damaged(newest.path, intact - newest.base);
  if (damage === undefined) await cut(newest, committed);
  tip.endAt(committed);
  return { segments, tip, tables, damage };
}

/**
 * Does what an operator's resume asks of a damaged segment. The newest is cut at the damage, and the source supplies
 * the rest again. Any other cannot be mended here, and goes, with all that are older, only if the loss is accepted.
 */
export async function repair(directory: string, name: string, acceptLoss: boolean): Promise<void> {
  if (name === TABLE_FILE) return acceptLoss ? rm(join(directory, name), { force: true }) : undefined;
  const paths = await segmentPaths(directory);
  const index = paths.findIndex((path) => basename(path) === name);
  const [path, next] = [paths[index], paths[index + 1]];
  if (path === undefined) return;
  const found = await load(path);
  if (found instanceof Segment) {
    const { committed } = await scan(found);
    if (next === undefined) return cut(found, committed);
    if (committed === Number.parseInt(basename(next), 10)) return;
  } else if (next === undefined && index > 0) {
    return rm(path);
  }
  if (!acceptLoss) throw new Halt("log_corrupt", `Segment ${name} is still damaged.`, { segment: name });
  for (const old of paths.slice(0, index + 1)) await rm(old);
}

async function cut(segment: Segment, address: number): Promise<void> {
  await truncate(segment.path, address - segment.base);
  await sync(segment.path);
}

/** Finds how far the blocks are intact, and where the last commit among them ends. */
async function scan(
  segment: Segment,
): Promise<{ tip: Tip; committed: number; intact: number; records: TableRecords[] }> {
  const tip = new Tip(segment);
  const records: TableRecords[] = [];
  let [committed, intact] = [segment.first, segment.first];
  while (intact < segment.end) {
    const span = await segment.read(intact).catch(asDamage);
    if (span instanceof Halt) break;
    tip.absorb(span);
    records.push(...span.tableRecords());
    while (intact < span.end) {
      const at = intact - span.address;
      intact += blockLength(span.bytes, at);
      if (blockKind(span.bytes, at) === BlockKind.COMMITTED) committed = intact;
    }
  }
  return { tip, committed, intact, records };
}

/**
 * Power loss may tear anything written since the last sync, in any order, so an intact block after a bad one proves
 * nothing by itself. A block that was written after the bad one had been synced proves damage.
 */
async function wasSyncedPast({ path, base, end }: Segment, bad: number): Promise<boolean> {
  for (let from = bad; from < end; from += SEARCH_BYTES) {
    const bytes = await readRange(path, from - base, SEARCH_BYTES + BLOCK_HEADER);
    for (
      let at = bytes.indexOf(MAGIC);
      at >= 0 && at + BLOCK_HEADER <= bytes.length;
      at = bytes.indexOf(MAGIC, at + 1)
    ) {
      const [address, length] = [from + at, blockLength(bytes, at)];
      if (blockSynced(bytes, at) <= bad || address + length > end) continue;
      if (isIntactBlock(await readRange(path, address - base, length), 0, address)) return true;
    }
  }
  return false;
}
