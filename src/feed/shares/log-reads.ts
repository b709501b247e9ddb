/** Lets a token read only so many places of the log at once, since each takes the disk and then holds a span. */
export class LogReads {
  readonly #most: number;
  /** How many readers each address has. */
  readonly #readers = new Map<number, number>();
  /** By address, in the order in which those were first asked for. */
  readonly #waiting = new Map<number, (() => void)[]>();

  constructor(most: number) {
    this.#most = most;
  }

  async run<T>(address: number, read: () => Promise<T>): Promise<T> {
    if (this.#readers.has(address) || this.#readers.size < this.#most) this.#count(address, 1);
    else await new Promise<void>((resolve) => this.#wait(address, resolve));
    try {
      return await read();
    } finally {
      this.#count(address, -1);
      this.#admitNext();
    }
  }

  #wait(address: number, resolve: () => void): void {
    const waiters = this.#waiting.get(address);
    if (waiters) waiters.push(resolve);
    else this.#waiting.set(address, [resolve]);
  }

  #admitNext(): void {
    if (this.#readers.size >= this.#most) return;
    const [address, waiters] = this.#waiting.entries().next().value ?? [];
    if (address === undefined || waiters === undefined) return;
    this.#waiting.delete(address);
    this.#count(address, waiters.length);
    for (const resolve of waiters) resolve();
  }

  #count(address: number, change: number): void {
    const readers = (this.#readers.get(address) ?? 0) + change;
    if (readers === 0) this.#readers.delete(address);
    else this.#readers.set(address, readers);
  }
}
