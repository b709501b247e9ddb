import { createHash } from "node:crypto";
import { mkdirSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { onDisk, syncDirectory } from "../../log/storage/on-disk.ts";
import { HeldEvents } from "./held-events.ts";

/** `preparedAt` and `settledAt` are the log's count of GTIDs once it holds the prepare, and the commit or rollback. */
export interface Prepared {
  readonly id: string;
  readonly preparedAt: bigint;
  settledAt?: bigint;
  readonly held: HeldEvents;
}

const FILE_NAME = /^([\da-f]{32})-(\d+)(?:-(\d+))?\.xa$/;

const idOf = (xid: string): string => createHash("sha256").update(xid).digest("hex").slice(0, 32);

/**
 * XA transactions between their prepare and their outcome. Whatever prefix of the log survives a crash, every
 * transaction that is unsettled there has a file: each is saved before its prepare leaves for the log, and deleted only
 * once its outcome is durable. Its name holds both counts, so the log's own count says which files still apply.
 * The log also lists the unsettled ones, since a copy of the directory may hold files from an earlier moment than its log.
 */
export class PreparedTransactions {
  readonly #directory: string;
  readonly #unsettled = new Map<string, Prepared>();
  /** Those whose file is out of date. */
  readonly #changed = new Set<Prepared>();
  readonly #settled = new Set<Prepared>();

  /** @param listed What `list` gave at the end of the log, unless the log has never been told. */
  constructor(directory: string, durableCount: bigint, listed: readonly string[] | undefined) {
    this.#directory = directory;
    if (onDisk(() => mkdirSync(directory, { recursive: true })) !== undefined) syncDirectory(dirname(directory));
    const stillPrepared = listed && new Set(listed);
    const names = onDisk(() => readdirSync(directory));
    for (const name of names) {
      const [, id, preparedAt, settledAt] = FILE_NAME.exec(name) ?? [];
      if (id === undefined || preparedAt === undefined) continue;
      const prepared = { id, preparedAt: BigInt(preparedAt), held: new HeldEvents(join(directory, name), "saved") };
      const isSettled = settledAt !== undefined && BigInt(settledAt) <= durableCount;
      if (isSettled || stillPrepared?.has(preparedAt) === false || prepared.preparedAt > durableCount)
        prepared.held.discard();
      else this.#revive(prepared);
    }
    if (names.length > 0) syncDirectory(directory);
  }

  list(): string[] {
    return Array.from(this.#unsettled.values(), ({ preparedAt }) => String(preparedAt));
  }

  /** Begins to hold a transaction's events. It is not listed until `prepare`, since it may yet commit in one phase. */
  start(xid: string, preparedAt: bigint): Prepared {
    const name = { id: idOf(xid), preparedAt };
    return { ...name, held: new HeldEvents(this.#pathOf(name), "memory") };
  }

  prepare(prepared: Prepared): void {
    // An xid is free for reuse only once it is settled, even if that was kept out of the binary log.
    this.#settle(prepared.id, prepared.preparedAt);
    this.#unsettled.set(prepared.id, prepared);
    this.#changed.add(prepared);
  }

  /** Gives undefined if the prepare was never seen. */
  settle(xid: string, settledAt: bigint): HeldEvents | undefined {
    return this.#settle(idOf(xid), settledAt);
  }

  /** Brings the files up to date. A transaction whose prepare and outcome leave for the log together needs none. */
  save(committedCount: bigint): void {
    let isDirectoryChanged = false;
    for (const prepared of this.#changed) {
      const { held, settledAt } = prepared;
      if (!held.isSaved && settledAt !== undefined && settledAt <= committedCount) {
        held.discard();
        continue;
      }
      held.moveTo(this.#pathOf(prepared));
      held.save();
      if (settledAt !== undefined) this.#settled.add(prepared);
      isDirectoryChanged = true;
    }
    this.#changed.clear();
    if (isDirectoryChanged) syncDirectory(this.#directory);
  }

  release(durableCount: bigint): void {
    for (const prepared of this.#settled) {
      if (prepared.settledAt! > durableCount) continue;
      prepared.held.discard();
      this.#settled.delete(prepared);
    }
  }

  #settle(id: string, settledAt: bigint): HeldEvents | undefined {
    const prepared = this.#unsettled.get(id);
    if (prepared === undefined) return undefined;
    prepared.settledAt = settledAt;
    this.#unsettled.delete(id);
    this.#changed.add(prepared);
    return prepared.held;
  }

  /** Of two with one xid, the later stands. */
  #revive(prepared: Prepared): void {
    const other = this.#unsettled.get(prepared.id);
    if (other !== undefined && other.preparedAt > prepared.preparedAt) return prepared.held.discard();
    other?.held.discard();
    prepared.held.moveTo(this.#pathOf(prepared));
    this.#unsettled.set(prepared.id, prepared);
  }

  #pathOf({ id, preparedAt, settledAt }: Omit<Prepared, "held">): string {
    return join(this.#directory, `${id}-${preparedAt}${settledAt === undefined ? "" : `-${settledAt}`}.xa`);
  }
}
