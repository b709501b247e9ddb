import { join } from "node:path";
import { crc32 } from "node:zlib";
import type { Database } from "node-sqlite3-wasm";
import { z } from "zod";
import { Doubt, regardless } from "../doubt.ts";
import { Copy } from "./copy.ts";
import type { CopyShape, Entry } from "./copy.ts";
import { databaseBytes, deleteStore, openDatabase, spareDiskBytes, usedBytes, writeAheadBytes } from "./database.ts";
import { Journal, parseSteps } from "./journal.ts";
import type { Step } from "./journal.ts";

export interface StoreOptions {
  readonly directory: string;
  readonly maxBytes: number;
  /** A store that was made under another is deleted. */
  readonly identity: string;
  /** How many transactions have been committed, and how many of those the log durably holds. */
  readonly position: { count(): bigint; durableCount(): bigint };
}

/** Of the store's size, at most this is set aside for the journal and SQLite's write-ahead log. */
const RESERVE = { MOST_BYTES: 256 << 20, MOST_SHARE: 1 / 4 } as const;
/** The journal, and SQLite's cache, may each take this share of the reserve. */
const SLACK_SHARE = 1 / 16;
const MOST_FRAME_BYTES = 512 << 10;
/** Checking a larger store would hold up the feed. Its damage is found when it is met. */
const MOST_CHECKED_BYTES = 64 << 20;

/** All but the number and the shape are null until a copy is published. */
const copyRows = z.array(
  z.object({
    number: z.number(),
    shape: z.string(),
    bytes: z.number().nullable(),
    name: z.string().nullable(),
    signature: z.string().nullable(),
    since: z.coerce.bigint().nullable(),
  }),
);

/** How much of a store of this size is left for rows. */
export const capacityOf = (maxBytes: number): number =>
  maxBytes - Math.min(RESERVE.MOST_BYTES, maxBytes * RESERVE.MOST_SHARE);

/**
 * The copies, as of a position in the log. Changes reach the store before their transactions leave for the log, so after
 * a crash it is never behind. Opening it takes back what the log lacks, from the steps that it keeps until they are durable.
 */
export class Store {
  /** The copies that follow the stream, by the names that they were published under. */
  readonly published = new Map<string, { readonly copy: Copy; readonly signature: string }>();
  /** Whether every table that a cascade can change is among them. It is kept with each commit. */
  isComplete = false;
  /** As of the last write. */
  usedBytes = 0;
  spareDiskBytes = Infinity;
  readonly database: Database;
  readonly #options: StoreOptions;
  readonly #journal: Journal;
  readonly #slackBytes: number;
  readonly #copies = new Map<number, Copy>();
  readonly #changed = new Set<Copy>();
  #generation = 0;
  /** Transactions up to this count cannot be taken back. */
  #floor = 0n;
  #savedCount = -1n;
  #unmeasuredBytes = 0;

  private constructor(database: Database, options: StoreOptions) {
    this.database = database;
    this.#options = options;
    this.#slackBytes = slackOf(options);
    this.#journal = new Journal(join(options.directory, "journal"));
  }

  /** Gives an empty one if what is there is damaged, or cannot be brought to the log's position. */
  static async open(options: StoreOptions): Promise<Store> {
    const attempt = async (): Promise<Store> => {
      const store = new Store(await openDatabase(options.directory, slackOf(options)), options);
      try {
        store.#recover();
        return store;
      } catch (error) {
        store.close();
        throw error;
      }
    };
    if (databaseBytes(options.directory) > options.maxBytes) deleteStore(options.directory);
    return attempt().catch(() => {
      deleteStore(options.directory);
      return attempt();
    });
  }

  get spareBytes(): number {
    return capacityOf(this.#options.maxBytes) - this.usedBytes;
  }

  /** A copy that no restart keeps, until it is published. */
  create(shape: CopyShape): Copy {
    const { lastInsertRowid } = this.database.run("INSERT INTO copies (shape) VALUES (?)", [JSON.stringify(shape)]);
    const copy = new Copy(this.database, Number(lastInsertRowid), shape);
    this.#copies.set(copy.number, copy);
    copy.create();
    return copy;
  }

  /** @param since The count from which the copy is right. It holds once `commit` has been called. */
  publish(copy: Copy, name: string, signature: string, since: bigint): void {
    const values = [JSON.stringify(name), signature, since, copy.number];
    this.database.run("UPDATE copies SET name = ?, signature = ?, since = ? WHERE number = ?", values);
    this.#follow(copy, name, signature);
    this.#changed.add(copy);
  }

  /** It holds once `commit` has been called. */
  drop(copy: Copy, name: string): void {
    if (this.published.get(name)?.copy === copy) this.published.delete(name);
    this.#changed.delete(copy);
    this.#copies.delete(copy.number);
    copy.drop();
    this.database.run("DELETE FROM copies WHERE number = ?", [copy.number]);
  }

  /** For what is written with no journal, so that the store's size is still watched. */
  noteWritten(bytes: number): void {
    this.#unmeasuredBytes += bytes;
    if (this.#unmeasuredBytes >= Math.min(MOST_FRAME_BYTES, this.#slackBytes)) this.measure();
  }

  /** Call before committed transactions leave for the log. */
  save(): void {
    const count = this.#options.position.count();
    if (count !== this.#savedCount) this.#writeJournal(count);
  }

  commit(): void {
    const { identity, position } = this.#options;
    const [count, durable] = [position.count(), position.durableCount()];
    const { database } = this;
    this.#journal.write(this.#generation, count);
    database.run("DELETE FROM undo WHERE count < ?", [durable]);
    if (durable > this.#floor) this.#floor = durable;
    for (const { count: last, steps } of this.#journal.frames) {
      if (last < this.#floor) continue;
      database.run("INSERT INTO undo (count, sum, steps) VALUES (?, ?, ?)", [last, crc32(steps), steps]);
    }
    // A crash within a transaction that is too large to take back costs a load, which is better than a notice now.
    if (usedBytes(database) > capacityOf(this.#options.maxBytes) && this.#undoBytes() > 2 * this.#slackBytes) {
      database.exec("DELETE FROM undo");
      this.#floor = count + 1n;
    }
    for (const copy of this.#changed)
      database.run("UPDATE copies SET bytes = ? WHERE number = ?", [copy.bytes, copy.number]);
    this.#changed.clear();
    database.exec("DELETE FROM position");
    database.run("INSERT INTO position VALUES (?, ?, ?, ?, ?)", [
      identity,
      ++this.#generation,
      count,
      this.#floor,
      this.isComplete,
    ]);
    database.exec("COMMIT; BEGIN");
    this.#journal.clear();
    this.#savedCount = count;
    this.usedBytes = usedBytes(database);
  }

  /** For a store that is to be deleted. It never fails. */
  close(): void {
    for (const open of [...this.#copies.values(), this.#journal, this.database]) regardless(() => open.close());
  }

  #follow(copy: Copy, name: string, signature: string): void {
    copy.onChange = this.#onChange;
    this.published.set(name, { copy, signature });
  }

  readonly #onChange = (copy: Copy, isAdded: boolean, entries: readonly Entry[]): void => {
    const count = this.#options.position.count();
    for (const entry of entries) this.#journal.add(count + 1n, copy.number, isAdded, entry);
    this.#changed.add(copy);
    if (this.#journal.unwrittenBytes >= Math.min(MOST_FRAME_BYTES, this.#slackBytes)) this.#writeJournal(count);
  };

  #writeJournal(count: bigint): void {
    const bytes = this.#journal.unwrittenBytes;
    this.#journal.write(this.#generation, count);
    this.#savedCount = count;
    if (this.#journal.writtenBytes >= this.#slackBytes) this.commit();
    this.noteWritten(bytes);
  }

  measure(): void {
    const { directory } = this.#options;
    this.#unmeasuredBytes = 0;
    this.usedBytes = usedBytes(this.database);
    if (this.spareBytes < 0 || writeAheadBytes(directory) > 4 * this.#slackBytes) this.commit();
    this.spareDiskBytes = spareDiskBytes(directory);
  }

  #recover(): void {
    const { database } = this;
    const { identity, position, directory } = this.#options;
    const count = position.count();
    const [stored] = database.all("SELECT * FROM position");
    if (stored !== undefined) {
      const frames = this.#journal.read((this.#generation = Number(stored.generation)));
      const reached = frames.at(-1)?.count ?? BigInt(Number(stored.count));
      if (stored.identity !== identity || count < Number(stored.floor) || count > reached)
        throw new Doubt("store_failed");
      this.isComplete = stored.isComplete === 1;
      this.#reopenCopies(count);
      const copies = this.#copies;
      if (databaseBytes(directory) + writeAheadBytes(directory) <= MOST_CHECKED_BYTES)
        this.#check([...copies.values()]);
      const take = ({ copy, entry }: Step, isAdded: boolean): void => {
        if (isAdded) copies.get(copy)?.add([entry]);
        else if (copies.get(copy)?.remove(entry) === false) throw new Doubt("store_failed");
      };
      for (const { number } of database.all("SELECT number FROM undo WHERE count >= ? ORDER BY 1 DESC", [count])) {
        for (const step of this.#readUndo(Number(number)).toReversed())
          if (step.count > count) take(step, !step.isAdded);
      }
      for (const { steps } of frames)
        for (const step of parseSteps(steps)) if (step.count <= count) take(step, step.isAdded);
      for (const [name, { copy, signature }] of this.published) this.#follow(copy, name, signature);
      for (const copy of copies.values()) this.#changed.add(copy);
    }
    database.exec("DELETE FROM undo; DELETE FROM backlog");
    this.commit();
    this.measure();
  }

  #reopenCopies(count: bigint): void {
    for (const { number, shape, bytes, name, signature, since } of copyRows.parse(
      this.database.all("SELECT * FROM copies"),
    )) {
      const copy = new Copy(this.database, number, JSON.parse(shape));
      if (name === null || since === null || signature === null || since > count) {
        this.drop(copy, "");
        this.isComplete = false;
        continue;
      }
      copy.bytes = bytes ?? 0;
      this.#copies.set(copy.number, copy);
      this.published.set(JSON.parse(name), { copy, signature });
    }
  }

  #undoBytes(): number {
    return Number(this.database.all("SELECT total(length(steps)) AS bytes FROM undo")[0]!.bytes);
  }

  #readUndo(number: number): Step[] {
    const [{ sum, steps } = {}] = this.database.all("DELETE FROM undo WHERE number = ? RETURNING sum, steps", [number]);
    if (!(steps instanceof Uint8Array) || crc32(steps) !== sum) throw new Doubt("store_failed");
    return parseSteps(steps);
  }

  #check(copies: readonly Copy[]): void {
    const [verdict] = this.database.all("PRAGMA integrity_check(1)");
    if (verdict?.integrity_check !== "ok" || copies.some((copy) => copy.isDamaged())) throw new Doubt("store_failed");
  }
}

const slackOf = ({ maxBytes }: StoreOptions): number => (maxBytes - capacityOf(maxBytes)) * SLACK_SHARE;
