import { closeSync, fsyncSync, openSync } from "node:fs";
import { toHalt } from "../../model/halts.ts";

/** Runs a blocking file operation, whose failure is a `storage_failed` halt. */
export function onDisk<Result>(operation: () => Result): Result {
  try {
    return operation();
  } catch (error) {
    throw toHalt(error, "storage_failed");
  }
}

export function syncDirectory(path: string): void {
  const directory = onDisk(() => openSync(path, "r"));
  try {
    onDisk(() => fsyncSync(directory));
  } finally {
    closeSync(directory);
  }
}
