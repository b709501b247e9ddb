import { createHash } from "node:crypto";
import { constants, existsSync } from "node:fs";
import { open, readFile } from "node:fs/promises";
import { writeDurably } from "../log/storage/durable-file.ts";
import type { Tip } from "../log/tip.ts";
import { Halt, isHaltReason, lossOf, remedyOf } from "../model/halts.ts";
import { haltRecordSchema } from "../model/status.ts";
import type { HaltRecord } from "../model/status.ts";
import { Turns } from "../model/timing/turns.ts";
import { PassableHalt, detourOf, detourSchema } from "./gap-permit.ts";

/** The file always has this size and is overwritten in place, so that a full disk cannot keep a halt from being stored. */
const RESERVED_BYTES = 16 << 10;

const storedSchema = haltRecordSchema
  .pick({ reason: true, message: true, at: true, details: true })
  .extend({ detour: detourSchema.optional() });

export interface StoredHalt {
  readonly halt: Halt;
  readonly at: string;
}

/** It is derived from what is stored, so it is the same after a restart. */
const idOf = ({ halt, at }: StoredHalt): string =>
  createHash("sha256").update(`${at} ${halt.reason} ${halt.message}`).digest("hex").slice(0, 16);

/** A halt as users see it. */
export function recordOf(stored: StoredHalt, tip: Tip | undefined): HaltRecord {
  const { reason, message, details } = stored.halt;
  const advice = { loss: lossOf(stored.halt), remedy: remedyOf(reason) };
  const position = { checkpoint: tip?.checkpoint ?? null, gtidSet: tip?.gtidSet.toString() ?? null };
  return { id: idOf(stored), reason, message, at: stored.at, ...advice, ...position, details };
}

/** Keeps the halt across restarts. Nobody waits long for a disk that hangs, so its writes are kept in order here. */
export class HaltStore {
  readonly #path: string;
  readonly #writes = new Turns();

  constructor(path: string) {
    this.#path = path;
  }

  load(): Promise<StoredHalt | undefined> {
    return loadHalt(this.#path);
  }

  store(stored: StoredHalt): Promise<void> {
    return this.#writes.take(() => storeHalt(this.#path, stored));
  }

  clear(): Promise<void> {
    return this.#writes.take(() => storeHalt(this.#path));
  }
}

function padded(text: string): Buffer {
  const bytes = Buffer.alloc(Math.max(RESERVED_BYTES, Buffer.byteLength(text)), " ");
  bytes.write(text);
  return bytes;
}

/** Reserves the file if need be. One that holds anything but a halt or blanks counts as a halt. */
async function loadHalt(path: string): Promise<StoredHalt | undefined> {
  if (!existsSync(path)) await writeDurably(path, padded(""));
  const text = await readFile(path, "utf8");
  if (text.trim() === "") return undefined;
  try {
    const { reason: written, message, at, details, detour } = storedSchema.parse(JSON.parse(text));
    const reason = isHaltReason(written) ? written : "receiver_down";
    return {
      halt: detour ? new PassableHalt(reason, message, details, detour) : new Halt(reason, message, details),
      at,
    };
  } catch {
    return { halt: new Halt("storage_failed", "A halt was stored, and cannot be read."), at: new Date().toISOString() };
  }
}

/** With nothing to store, clears the halt. */
async function storeHalt(path: string, stored?: StoredHalt): Promise<void> {
  const { reason, message, details } = stored?.halt ?? {};
  const bytes = padded(
    stored ? JSON.stringify({ reason, message, at: stored.at, details, detour: detourOf(stored.halt) }) : "",
  );
  const file = await open(path, constants.O_WRONLY | constants.O_CREAT, 0o600);
  try {
    await file.writeFile(bytes);
    await file.truncate(bytes.length);
    await file.datasync();
  } finally {
    await file.close();
  }
}
