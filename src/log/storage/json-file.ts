import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { z } from "zod";
import { DRAFT_SUFFIX } from "./durable-file.ts";
import { onDisk, syncDirectory } from "./on-disk.ts";

/** A value in a file, for a thread that may block. After any crash, the file holds the old value or the new one. */
export class JsonFile<Value> {
  readonly #path: string;
  readonly #schema: z.ZodType<Value>;

  constructor(path: string, schema: z.ZodType<Value>) {
    this.#path = path;
    this.#schema = schema;
  }

  read(): Value | undefined {
    const path = this.#path;
    return onDisk(() => (existsSync(path) ? this.#schema.parse(JSON.parse(readFileSync(path, "utf8"))) : undefined));
  }

  write(value: Value): void {
    const [directory, draft] = [dirname(this.#path), this.#path + DRAFT_SUFFIX];
    if (onDisk(() => mkdirSync(directory, { recursive: true })) !== undefined) syncDirectory(dirname(directory));
    onDisk(() => writeFileSync(draft, JSON.stringify(value), { flush: true, mode: 0o600 }));
    onDisk(() => renameSync(draft, this.#path));
    syncDirectory(directory);
  }
}
