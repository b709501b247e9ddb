import { existsSync } from "node:fs";
import { access, constants, readFile } from "node:fs/promises";
import { dirname } from "node:path";
import { writeDurably } from "../log/storage/durable-file.ts";
import { ConfigError } from "../model/errors.ts";

/** Holds the checkpoint of the last output. It is written behind the output, which never waits for the disk. */
export class CheckpointFile {
  /** What the file held when it was opened. */
  readonly stored: string | undefined;
  readonly #path: string;
  #latest: string | undefined;
  #written: string | undefined;
  #writing = Promise.resolve();
  #failure: ConfigError | undefined;

  private constructor(path: string, stored: string | undefined) {
    this.#path = path;
    this.stored = this.#written = stored;
  }

  static async open(path: string): Promise<CheckpointFile> {
    try {
      await access(dirname(path), constants.W_OK);
      const text = existsSync(path) ? (await readFile(path, "utf8")).trim() : "";
      if (/\s/.test(text)) throw new Error("It holds something other than a checkpoint.");
      return new CheckpointFile(path, text || undefined);
    } catch (error) {
      throw unusable(path, error);
    }
  }

  /** @throws ConfigError if an earlier write failed. */
  keep(checkpoint: string): void {
    if (this.#failure) throw this.#failure;
    this.#latest = checkpoint;
    this.#writing = this.#writing.then(() => this.#write());
  }

  async close(): Promise<void> {
    await this.#writing;
    if (this.#failure) throw this.#failure;
  }

  async #write(): Promise<void> {
    if (this.#latest === this.#written) return;
    this.#written = this.#latest;
    await writeDurably(this.#path, `${this.#written}\n`).catch((error: unknown) => {
      this.#failure = unusable(this.#path, error);
    });
  }
}

const unusable = (path: string, error: unknown): ConfigError =>
  new ConfigError("invalid_config", `--checkpoint-file ${path} cannot be used. ${String(error)}`);
