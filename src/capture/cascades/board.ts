import type { CascadeStatus, CascadeTable } from "../../model/cascade-status.ts";
import type { CascadeNews } from "./states.ts";

/** What the main thread knows of the cascades, as the thread that reads MySQL last told it. */
export class CascadeBoard {
  readonly #tables = new Map<string, CascadeTable>();
  #isSettled = false;
  #storeBytes = 0;

  get status(): CascadeStatus {
    const tables = [...this.#tables].toSorted(([a], [b]) => (a < b ? -1 : 1)).map(([, table]) => table);
    const ready = this.#isSettled && tables.every(({ state }) => state !== "loading");
    return { ready, tables, storeBytes: this.#storeBytes };
  }

  /** A new connection reads the keys again. */
  unsettle(): void {
    this.#isSettled = false;
  }

  receive({ isFirst, isSettled, tables, storeBytes }: CascadeNews): void {
    if (isFirst) this.#tables.clear();
    for (const [id, table] of tables) {
      if (table === null) this.#tables.delete(id);
      else this.#tables.set(id, table);
    }
    this.#isSettled = isSettled;
    this.#storeBytes = storeBytes;
  }
}
