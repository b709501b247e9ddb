/**
 * The reads that are under way, by address, so that all who want one share it.
 *
 * A read is kept in a box that is emptied when it ends. A Map outgrows its table every few changes, and V8 leaves the
 * old table, entries and all, until its next full collection. Enough spans that are held that way force one.
 */
export class UnderWay<Read> {
  readonly #boxes = new Map<number, { read: Read | undefined }>();

  get(address: number): Read | undefined {
    return this.#boxes.get(address)?.read;
  }

  begin(address: number, read: Read): void {
    this.#boxes.set(address, { read });
  }

  end(address: number): void {
    this.#boxes.get(address)!.read = undefined;
    this.#boxes.delete(address);
  }
}
