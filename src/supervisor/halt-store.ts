import { constants, existsSync } from "node:fs";
import { open, readFile } from "node:fs/promises";
import { writeDurably } from "../log/storage/durable-file.ts";
import { Halt, isHaltReason } from "../model/halts.ts";
import { haltRecordSchema } from "../model/status.ts";

/** The file always has this size and is overwritten in place, so that a full disk cannot keep a halt from being stored. */
const RESERVED_BYTES = 16 << 10;

const storedSchema = haltRecordSchema.pick({ reason: true, message: true, at: true, details: true });

export interface StoredHalt {
  readonly halt: Halt;
  readonly at: string;
}

function padded(text: string): Buffer {
  const bytes = Buffer.alloc(Math.max(RESERVED_BYTES, Buffer.byteLength(text)), " ");
  bytes.write(text);
  return bytes;
}

/** Reserves the file if need be. One that holds anything but a halt or blanks counts as a halt. */
export async function loadHalt(path: string): Promise<StoredHalt | undefined> {
  if (!existsSync(path)) await writeDurably(path, padded(""));
  const text = await readFile(path, "utf8");
  if (text.trim() === "") return undefined;
  try {
    const { reason, message, at, details } = storedSchema.parse(JSON.parse(text));
    return { halt: new Halt(isHaltReason(reason) ? reason : "receiver_down", message, details), at };
  } catch {
    return { halt: new Halt("storage_failed", "A halt was stored, and cannot be read."), at: new Date().toISOString() };
  }
}

/** With nothing to store, clears the halt. */
export async function storeHalt(path: string, stored?: StoredHalt): Promise<void> {
  const { reason, message, details } = stored?.halt ?? {};
  const bytes = padded(stored ? JSON.stringify({ reason, message, at: stored.at, details }) : "");
  const file = await open(path, constants.O_WRONLY | constants.O_CREAT, 0o600);
  try {
    await file.writeFile(bytes);
    await file.truncate(bytes.length);
    await file.datasync();
  } finally {
    await file.close();
  }
}
