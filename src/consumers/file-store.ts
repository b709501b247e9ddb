import { mkdir, readFile, readdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { unusableDirectory } from "../log/storage/data-directory.ts";
import { DRAFT_SUFFIX, sync, writeDurably } from "../log/storage/durable-file.ts";
import { DamagedRecord, decodeRecord, encodeRecord, seal, unseal } from "./record-format.ts";
import { bodyIdOf, bodyIdsOf } from "./record.ts";
import type { ConsumerRecord } from "./record.ts";
import type { Body, ConsumerStore, Stored } from "./store.ts";

const RECORD_SUFFIX = ".consumer";
const LETTER_SUFFIX = ".letter";
const SHARED_MARK = "shared";

interface RecordFile extends Stored {
  /** The body of the delivery shares the record's file, so that a page costs one write. */
  readonly tail: Buffer;
}

/** Capitals are marked, since some file systems ignore case. */
const toFileName = (name: string): string => name.replace(/[A-Z]/g, (letter) => `+${letter.toLowerCase()}`);
const fromFileName = (file: string): string => file.replace(/\+(.)/g, (_, letter: string) => letter.toUpperCase());

const isDelivery = ({ delivery }: ConsumerRecord, id: string): boolean =>
  delivery !== undefined && bodyIdOf(delivery) === id;

/** Keeps consumers in a directory that only this process writes: a file for each, and one for each dead letter. */
export class FileStore implements ConsumerStore {
  /** Whether this directory's gateway has ever kept consumers in the shared store. */
  hasShared = false;
  readonly #directory: string;
  readonly #loaded = new Map<string, RecordFile>();
  readonly #names = new Set<string>();
  #unreported: string[] = [];
  #revision = 0;

  constructor(directory: string) {
    this.#directory = directory;
  }

  /** @throws ConfigError */
  async open(): Promise<void> {
    const files = await this.#ready().catch((error: unknown) => {
      throw unusableDirectory(dirname(this.#directory), error);
    });
    const records = files.filter((file) => file.endsWith(RECORD_SUFFIX));
    this.#unreported = records.map((file) => fromFileName(file.slice(0, -RECORD_SUFFIX.length)));
    for (const name of this.#unreported) this.#names.add(name);
    this.hasShared = files.includes(SHARED_MARK);
  }

  async markShared(): Promise<void> {
    if (!this.hasShared) await writeDurably(join(this.#directory, SHARED_MARK), "");
    this.hasShared = true;
  }

  changedNames(): Promise<string[]> {
    return Promise.resolve(this.#unreported.splice(0));
  }

  async load(name: string): Promise<RecordFile | undefined> {
    if (this.#names.has(name) && !this.#loaded.has(name)) {
      const file = decodeRecord(name, await read(name, this.#recordPath(name)));
      this.#loaded.set(name, { ...file, revision: ++this.#revision });
    }
    return this.#loaded.get(name);
  }

  async save(
    name: string,
    record: ConsumerRecord,
    previous?: Stored,
    bodies: readonly Body[] = [],
  ): Promise<Stored | undefined> {
    const current = await this.load(name);
    if (current?.revision !== previous?.revision) return undefined;
    let tail = record.delivery && current ? current.tail : Buffer.alloc(0);
    for (const body of bodies) {
      if (isDelivery(record, body.id)) tail = await body.read();
      else await writeDurably(this.#letterPath(name, body.id), seal(await body.read()));
    }
    await writeDurably(this.#recordPath(name), encodeRecord(record, tail));
    const saved = { record, tail, revision: ++this.#revision };
    this.#names.add(name);
    this.#loaded.set(name, saved);
    const kept = bodyIdsOf(record);
    for (const { bodyId } of current?.record.deadLetters ?? []) {
      if (!kept.includes(bodyId)) await rm(this.#letterPath(name, bodyId), { force: true });
    }
    return saved;
  }

  async readBody(name: string, id: string): Promise<Buffer> {
    const file = await this.load(name);
    return file && isDelivery(file.record, id) ? file.tail : unseal(name, await read(name, this.#letterPath(name, id)));
  }

  async remove(name: string): Promise<void> {
    await rm(this.#recordPath(name), { force: true });
    await sync(this.#directory);
    this.#names.delete(name);
    this.#loaded.delete(name);
    const letters = (await readdir(this.#directory)).filter((file) => file.startsWith(`${toFileName(name)}@`));
    for (const file of letters) await rm(join(this.#directory, file));
  }

  async #ready(): Promise<string[]> {
    if (await mkdir(this.#directory, { recursive: true, mode: 0o700 })) await sync(dirname(this.#directory));
    const files = await readdir(this.#directory);
    for (const file of files) if (file.endsWith(DRAFT_SUFFIX)) await rm(join(this.#directory, file));
    return files;
  }

  #recordPath(name: string): string {
    return join(this.#directory, toFileName(name) + RECORD_SUFFIX);
  }

  #letterPath(name: string, id: string): string {
    return join(this.#directory, `${toFileName(name)}@${id}${LETTER_SUFFIX}`);
  }
}

const read = (name: string, path: string): Promise<Buffer> =>
  readFile(path).catch(() => Promise.reject(new DamagedRecord(name, "cannot be read")));
