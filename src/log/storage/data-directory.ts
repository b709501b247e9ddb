import { randomInt } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, open, readFile } from "node:fs/promises";
import type { FileHandle } from "node:fs/promises";
import { join, resolve } from "node:path";
import { tryLock } from "fs-native-extensions";
import { z } from "zod";
import { ConfigError } from "../../model/errors.ts";
import { writeDurably } from "./durable-file.ts";

/** The version of everything in the directory. docs/log-format.md describes it. */
const FORMAT = 2;

const identitySchema = z.object({ format: z.number(), serverId: z.number() });

/** The gateway's directory, held by one process at a time. */
export interface DataDirectory {
  /** Chosen once, far above the ids that people give to servers. */
  readonly serverId: number;
  readonly log: string;
  readonly xa: string;
  /** What has been seen of the source outside its binary log. */
  readonly source: string;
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
    if (!tryLock(held.fd)) {
      throw new ConfigError("data_dir_locked", `Another gateway is using ${root}. Give each its own --data-dir.`);
    }
    return {
      serverId: await readIdentity(join(root, "tailrace.json")),
      log: join(root, "log"),
      xa: join(root, "xa"),
      source: join(root, "source"),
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

async function readIdentity(path: string): Promise<number> {
  if (!existsSync(path)) {
    await writeDurably(path, JSON.stringify({ format: FORMAT, serverId: randomInt(2 ** 24, 2 ** 31) }));
  }
  const stored: unknown = JSON.parse(await readFile(path, "utf8"));
  const { format } = identitySchema.pick({ format: true }).parse(stored);
  if (format < 1 || format > FORMAT) {
    throw new ConfigError("data_dir_format", `${path} has format ${format}; this release reads up to ${FORMAT}.`);
  }
  const { serverId } = identitySchema.parse(stored);
  // Older files are read as they are. The mark comes first, so that an older release never meets newer ones.
  if (format < FORMAT) await writeDurably(path, JSON.stringify({ format: FORMAT, serverId }));
  return serverId;
}
