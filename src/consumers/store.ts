import { mkdir, readFile, readdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { crc32 } from "node:zlib";
import { unusableDirectory } from "../log/storage/data-directory.ts";
import { DRAFT_SUFFIX, sync, writeDurably } from "../log/storage/durable-file.ts";
import { Refusal } from "../model/errors.ts";
import type { ConsumerRecord } from "./record.ts";

/*
 * A consumer is one file:
 *   tailrace-consumer <version> <CRC-32 of the rest>\n
 *   <the record as JSON>\n
 *   <the body of the delivery, if there is one>
 */
const VERSION = 1;
const HEADER = /^tailrace-consumer (\d+) (\d+)\n/;
const LONGEST_HEADER = 64;
const SUFFIX = ".consumer";

/** Keeps consumers in a directory. Whatever it has answered is durable. */
export class ConsumerStore {
  readonly #directory: string;

  constructor(directory: string) {
    this.#directory = directory;
  }

  /** Readies the directory, and gives the names in it. @throws ConfigError */
  async open(): Promise<string[]> {
    const files = await this.#ready().catch((error: unknown) => {
      throw unusableDirectory(dirname(this.#directory), error);
    });
    return files
      .filter((file) => file.endsWith(SUFFIX))
      .map((file) => file.slice(0, -SUFFIX.length).replace(/\+(.)/g, (_, letter: string) => letter.toUpperCase()));
  }

  /** For a file that cannot be trusted, gives the refusal that every use of the consumer should meet. */
  async load(name: string): Promise<ConsumerRecord | Refusal> {
    const refusal = (why: string): Refusal =>
      new Refusal(
        "internal",
        `The file of consumer ${name} ${why}, so its position is unknown. Restore it and restart, or DELETE the consumer.`,
      );
    try {
      const bytes = await readFile(this.#pathOf(name));
      const [header = "", version, checksum] = HEADER.exec(bytes.toString("latin1", 0, LONGEST_HEADER)) ?? [];
      if (Number(version) > VERSION) return refusal("comes from a later release");
      const rest = bytes.subarray(header.length);
      if (Number(checksum) !== crc32(rest)) return refusal("is damaged");
      const end = rest.indexOf("\n");
      const { delivery, ...record } = JSON.parse(rest.toString("utf8", 0, end));
      return { ...record, delivery: delivery && { ...delivery, body: rest.subarray(end + 1) } };
    } catch {
      return refusal("cannot be read");
    }
  }

  save(name: string, { delivery, ...record }: ConsumerRecord): Promise<void> {
    const json = JSON.stringify({ ...record, delivery: delivery && { ...delivery, body: undefined } });
    const rest = [Buffer.from(`${json}\n`), ...(delivery ? [delivery.body] : [])];
    const checksum = rest.reduce((sum, bytes) => crc32(bytes, sum), 0);
    const header = Buffer.from(`tailrace-consumer ${VERSION} ${checksum}\n`);
    return writeDurably(this.#pathOf(name), Buffer.concat([header, ...rest]));
  }

  async remove(name: string): Promise<void> {
    await rm(this.#pathOf(name), { force: true });
    await sync(this.#directory);
  }

  async #ready(): Promise<string[]> {
    if (await mkdir(this.#directory, { recursive: true, mode: 0o700 })) await sync(dirname(this.#directory));
    const files = await readdir(this.#directory);
    for (const file of files) if (file.endsWith(DRAFT_SUFFIX)) await rm(join(this.#directory, file));
    return files;
  }

  /** Capitals are marked, since some file systems ignore case. */
  #pathOf(name: string): string {
    return join(this.#directory, name.replace(/[A-Z]/g, (letter) => `+${letter.toLowerCase()}`) + SUFFIX);
  }
}
