import { deserialize, serialize } from "node:v8";
import { Doubt } from "../doubt.ts";
import type { Store } from "./store.ts";

const BATCH_BYTES = 64 << 10;

/** A queue that keeps all but its newest items in the store. One exists at a time. */
export class Backlog<Item> {
  readonly #store: Store;
  #newest: Item[] = [];
  #newestBytes = 0;
  #storedBatches = 0;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Whether one more `take` leaves it empty. */
  get isShort(): boolean {
    return this.#storedBatches === 0;
  }

  add(item: Item, bytes: number): void {
    this.#newest.push(item);
    if ((this.#newestBytes += bytes) < BATCH_BYTES) return;
    const batch = serialize(this.#takeNewest());
    this.#store.database.run("INSERT INTO backlog (changes) VALUES (?)", [batch]);
    this.#storedBatches++;
    this.#store.noteWritten(batch.length);
  }

  /** The oldest few. */
  take(): Item[] {
    if (this.isShort) return this.#takeNewest();
    const [oldest] = this.#store.database.all(
      "DELETE FROM backlog WHERE number = (SELECT min(number) FROM backlog) RETURNING changes",
    );
    this.#storedBatches--;
    if (!(oldest?.changes instanceof Uint8Array)) throw new Doubt("store_failed");
    return deserialize(oldest.changes);
  }

  clear(): void {
    this.#takeNewest();
    this.#storedBatches = 0;
    this.#store.database.exec("DELETE FROM backlog");
  }

  #takeNewest(): Item[] {
    this.#newestBytes = 0;
    return this.#newest.splice(0);
  }
}
