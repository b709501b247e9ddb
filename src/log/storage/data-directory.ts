import { createHash, randomInt } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, open, readFile, realpath, stat } from "node:fs/promises";
import type { FileHandle } from "node:fs/promises";
import { hostname } from "node:os";
import { join, resolve } from "node:path";
import { z } from "zod";
import { ConfigError } from "../../model/errors.ts";
import { writeDurably } from "./durable-file.ts";
import { tryLock } from "./lock.ts";

/** The version of everything in the directory. docs/log-format.md describes it. */
const FORMAT = 2;

const identitySchema = z.object({ format: z.number(), serverId: z.number(), place: z.string().optional() });

/** The gateway's directory, held by one process at a time. */
export interface DataDirectory {
  /** Far above the ids that people give to servers. A copy of the directory gets another, or MySQL would evict one of the two. */
  readonly serverId: number;
  readonly log: string;
  readonly xa: string;
  /** What has been seen of the source outside its binary log. */
  readonly source: string;
  /** Copies of the tables that foreign keys can change. It may be deleted while the gateway is stopped. */
  readonly cascades: string;
  readonly consumers: string;
  readonly halt: string;
  /** Holds one event that is too large for memory. */
  readonly spill: string;
  release(): Promise<void>;
}

export const unusableDirectory = (root: string, cause: unknown): ConfigError =>
  new ConfigError("data_dir_unusable", `--data-dir ${root} cannot be used: ${String(cause)}`);

export async function openDataDirectory(path: string): Promise<DataDirectory> {
  const root = resolve(path);
  let lock: FileHandle | undefined;
  try {
    await mkdir(join(root, "log"), { recursive: true, mode: 0o700 });
    const held = (lock = await open(join(root, "lock"), "a"));
    if (!(await tryLock(held.fd))) {
      throw new ConfigError("data_dir_locked", `Another gateway is using ${root}. Give each its own --data-dir.`);
    }
    return {
      serverId: await readIdentity(join(root, "tailrace.json"), await placeOf(root)),
      log: join(root, "log"),
      xa: join(root, "xa"),
      source: join(root, "source"),
      cascades: join(root, "cascades"),
      consumers: join(root, "consumers"),
      halt: join(root, "halt.json"),
      spill: join(root, "spill"),
      release: () => held.close(),
    };
  } catch (error) {
    await lock?.close();
    if (error instanceof ConfigError) throw error;
    throw unusableDirectory(root, error);
  }
}

/**
 * Identifies this directory on this machine. A copy of the files or of the whole volume gets another value. So does a
 * move, which does no harm.
 */
async function placeOf(root: string): Promise<string> {
  const { dev, ino } = await stat(root, { bigint: true });
  return createHash("sha256")
    .update([hostname(), await realpath(root), dev, ino].join("\0"))
    .digest("hex")
    .slice(0, 16);
}

async function readIdentity(path: string, place: string): Promise<number> {
  const stored = existsSync(path) ? parseIdentity(path, await readFile(path, "utf8")) : undefined;
  if (stored?.format === FORMAT && stored.place === place) return stored.serverId;
  const serverId = randomInt(2 ** 24, 2 ** 31);
  await writeDurably(path, JSON.stringify({ format: FORMAT, serverId, place })).catch((error: unknown) => {
    // An older directory must be marked with the new format before anything is written to it, so that an older release
    // refuses it. A new server id need not be stored, and a full disk must not keep the gateway from starting and
    // trimming its log.
    if (stored?.format !== FORMAT) throw error;
  });
  return serverId;
}

function parseIdentity(path: string, text: string): z.infer<typeof identitySchema> {
  const stored: unknown = JSON.parse(text);
  const { format } = identitySchema.pick({ format: true }).parse(stored);
  if (format < 1 || format > FORMAT) {
    throw new ConfigError("data_dir_format", `${path} has format ${format}; this release reads up to ${FORMAT}.`);
  }
  return identitySchema.parse(stored);
}
