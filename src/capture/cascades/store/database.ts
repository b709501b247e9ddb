import { mkdirSync, rmSync, statSync, statfsSync } from "node:fs";
import { dirname, join } from "node:path";
import { crc32 } from "node:zlib";
import type { Database } from "node-sqlite3-wasm";
import { Doubt, inStore } from "../doubt.ts";

const PAGE_BYTES = 8192;
const MOST_CACHE_BYTES = 24 << 20;
/** The log needs the disk more than the store does, so this much of it stays free. */
const KEPT_FREE = { MOST_BYTES: 1 << 30, MOST_SHARE: 0.05 } as const;

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS position (identity, generation, count, floor, isComplete);
  CREATE TABLE IF NOT EXISTS copies (number INTEGER PRIMARY KEY AUTOINCREMENT, shape, bytes, name, signature, since);
  CREATE TABLE IF NOT EXISTS undo (number INTEGER PRIMARY KEY, count, sum, steps);
  CREATE TABLE IF NOT EXISTS backlog (number INTEGER PRIMARY KEY, changes)`;

const pathIn = (directory: string): string => join(directory, "rows.sqlite");
const sizeOf = (path: string): number => inStore(() => statSync(path, { throwIfNoEntry: false })?.size ?? 0);

export const databaseBytes = (directory: string): number => sizeOf(pathIn(directory));
export const writeAheadBytes = (directory: string): number => sizeOf(`${pathIn(directory)}-wal`);

export function usedBytes(database: Database): number {
  const [used] = database.all(
    "SELECT page_count - freelist_count AS pages FROM pragma_page_count, pragma_freelist_count",
  );
  return Number(used!.pages) * PAGE_BYTES;
}

/** How much more the disk can give. It is negative once the disk is too full. */
export function spareDiskBytes(directory: string): number {
  const { bavail, blocks, bsize } = inStore(() => statfsSync(dirname(directory)));
  return bavail * bsize - Math.min(KEPT_FREE.MOST_BYTES, blocks * bsize * KEPT_FREE.MOST_SHARE);
}

export const deleteStore = (directory: string): void =>
  inStore(() => rmSync(directory, { recursive: true, force: true }));

/**
 * This SQLite is WebAssembly, so it runs wherever Node does, and a thread that is terminated in the midst of it leaves
 * nothing but a lock directory. A native binding aborts the whole process there. It is loaded only once it is needed.
 * @param slackBytes How much may gather in memory before it is written.
 */
export async function openDatabase(directory: string, slackBytes: number): Promise<Database> {
  const { default: sqlite } = await import("node-sqlite3-wasm").catch(() => {
    throw new Doubt("store_failed");
  });
  const database = inStore(() => {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    // The data directory's own lock shows that nobody else has it open.
    rmSync(`${pathIn(directory)}.lock`, { recursive: true, force: true });
    return new sqlite.Database(pathIn(directory));
  });
  try {
    database.function("crc32", (image) => (image instanceof Uint8Array ? crc32(image) : null));
    const cachePages = Math.ceil(Math.min(slackBytes, MOST_CACHE_BYTES) / PAGE_BYTES);
    database.exec(`PRAGMA locking_mode = EXCLUSIVE; PRAGMA page_size = ${PAGE_BYTES}; PRAGMA journal_mode = WAL;
      PRAGMA synchronous = NORMAL; PRAGMA cache_size = ${cachePages}; PRAGMA wal_autocheckpoint = ${cachePages};
      PRAGMA journal_size_limit = ${cachePages * PAGE_BYTES}; BEGIN; ${SCHEMA}`);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}
