import { randomUUID } from "node:crypto";
import { EventEmitter, setMaxListeners } from "node:events";
import type { Log } from "../log/log.ts";
import { Refusal } from "../model/errors.ts";
import { ColumnRemover } from "../model/layout/column-remover.ts";
import { Turns } from "../model/timing/turns.ts";
import { locate } from "./backlog.ts";
import { bodyIdOf, bodyIdsOf, withBodyId } from "./record.ts";
import type { ConsumerRecord } from "./record.ts";
import type { Body, ConsumerStore, Stored } from "./store.ts";

type Step = (record: ConsumerRecord) => ConsumerRecord | Promise<ConsumerRecord>;

export const noSuchConsumer = (name: string): Refusal =>
  new Refusal("not_found", `There is no consumer named ${name}.`);

/**
 * One consumer's record, as this process last saw it in the store. It changes one step at a time, and in memory only
 * once it has in the store. A step that another gateway got ahead of is taken again, from what that one stored.
 */
export class StoredRecord extends EventEmitter<{ change: [before: ConsumerRecord] }> {
  readonly name: string;
  readonly #store: ConsumerStore;
  readonly #log: Log;
  readonly #turns = new Turns();
  #stored: Stored;
  #outdated = newOutdated();
  /** What every use of it meets, once it has been deleted or has moved. */
  #gone: Refusal | undefined;

  constructor(store: ConsumerStore, name: string, stored: Stored, log: Log) {
    super();
    this.#log = log;
    this.#store = store;
    this.name = name;
    this.#stored = stored;
  }

  /** The same object for as long as the record is unchanged. */
  get current(): ConsumerRecord {
    return this.#stored.record;
  }

  /** Aborts when `current` changes, or is gone. */
  get outdated(): AbortSignal {
    return this.#outdated.signal;
  }

  get isGone(): boolean {
    return this.#gone !== undefined;
  }

  /** Gives the record as the store has it now. @throws Refusal */
  refresh(): Promise<ConsumerRecord> {
    return this.change((record) => record);
  }

  /** Takes one step, and gives the record once it is durable. The step may run more than once. @throws Refusal */
  change(step: Step, bodies?: readonly Body[]): Promise<ConsumerRecord> {
    return this.#turns.take(async () => {
      for (;;) {
        await this.#load();
        const next = await step(this.current);
        if (next === this.current) return next;
        const saved = await this.#store.save(this.name, next, this.#stored, bodies);
        if (saved === undefined) continue;
        this.#adopt(saved);
        return next;
      }
    });
  }

  /** Takes a step that was worked out from `start`, unless another has been taken since. Says whether it did. */
  async replace(start: ConsumerRecord, next: ConsumerRecord, bodies?: readonly Body[]): Promise<boolean> {
    return (await this.change((record) => (record === start ? next : record), bodies)) === next;
  }

  /**
   * A stored page or dead letter, without the columns that have been excluded since it was stored.
   * @param first The checkpoint of its first message.
   */
  async readBody(id: string, first: string | undefined): Promise<Buffer> {
    return this.#withoutExcluded(await this.#store.readBody(this.name, id), first);
  }

  /** No retention removes a waiting page or a letter, so those that hold a column which is now excluded are stored again. */
  async removeExcluded(): Promise<void> {
    if (this.#log.excluded.isEmpty) return;
    const { delivery, deadLetters = [] } = this.current;
    const waiting = delivery ? [{ bodyId: bodyIdOf(delivery), first: delivery.first }] : [];
    for (const { bodyId: old, first } of [...waiting, ...deadLetters]) {
      if (!bodyIdsOf(this.current).includes(old)) continue;
      const body = await this.#store.readBody(this.name, old);
      const rest = await this.#withoutExcluded(body, first);
      if (rest.length === body.length) continue;
      const id = randomUUID();
      await this.change((record) => withBodyId(record, old, id), [{ id, read: () => rest }]);
    }
  }

  remove(): Promise<void> {
    return this.#turns.take(async () => {
      await this.#store.remove(this.name);
      this.forget();
    });
  }

  /** Removes it from this store if `copy` says that another has it. No step is taken meanwhile. */
  moveOut(copy: (record: ConsumerRecord) => Promise<boolean>): Promise<boolean> {
    return this.#turns.take(async () => {
      if (this.isGone) return true;
      if (!(await copy(this.current))) return false;
      await this.#store.remove(this.name);
      this.forget(new Refusal("unavailable", "The consumer has just moved to NATS. Ask again."));
      return true;
    });
  }

  /** Ends all use of it in this process. */
  forget(why = noSuchConsumer(this.name)): void {
    if (this.isGone) return;
    this.#gone = why;
    this.#outdated.abort();
    this.emit("change", this.current);
  }

  async #withoutExcluded(body: Buffer, first: string | undefined): Promise<Buffer> {
    const log = this.#log;
    if (log.excluded.isEmpty) return body;
    const place = first === undefined ? undefined : await locate(log, first).catch(() => undefined);
    let excluded = await log.excludedSince(place?.address ?? 0);
    // Where the log does not hold the body's place, any rename may have come later, also one that it no longer holds.
    for (const table of place ? [] : log.tables.recordsAt(log.end)) {
      for (const former of table.formerNames ?? []) excluded = excluded.alsoUnder(former, table);
    }
    return new ColumnRemover(excluded).fromStored(body);
  }

  async #load(): Promise<void> {
    const stored = this.isGone ? undefined : await this.#store.load(this.name);
    if (stored === undefined) this.forget();
    if (this.#gone) throw this.#gone;
    if (stored && stored.revision !== this.#stored.revision) this.#adopt(stored);
  }

  #adopt(stored: Stored): void {
    const [before, outdated] = [this.current, this.#outdated];
    this.#stored = stored;
    if (!this.isGone) this.#outdated = newOutdated();
    outdated.abort();
    this.emit("change", before);
  }
}

/** Every long poll of the consumer listens to it. */
function newOutdated(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}
