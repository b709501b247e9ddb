/** An address, or what is being sought. */
type Target = number | string;

/** Lets a token read only so many places of the log at once, since each takes the disk and then holds a span. */
export class LogReads {
  readonly #most: number;
  /** How many readers each place has. */
  readonly #readers = new Map<Target, number>();
  /** By place, in the order in which those were first asked for. */
  readonly #waiting = new Map<Target, (() => void)[]>();

  constructor(most: number) {
    this.#most = most;
  }

  async run<T>(place: Target, read: () => Promise<T>): Promise<T> {
    if (this.#readers.has(place) || this.#readers.size < this.#most) this.#count(place, 1);
    else await new Promise<void>((resolve) => this.#wait(place, resolve));
    try {
      return await read();
    } finally {
      this.#count(place, -1);
      this.#admitNext();
    }
  }

  #wait(place: Target, resolve: () => void): void {
    const waiters = this.#waiting.get(place);
    if (waiters) waiters.push(resolve);
    else this.#waiting.set(place, [resolve]);
  }

  #admitNext(): void {
    if (this.#readers.size >= this.#most) return;
    const [place, waiters] = this.#waiting.entries().next().value ?? [];
    if (place === undefined || waiters === undefined) return;
    this.#waiting.delete(place);
    this.#count(place, waiters.length);
    for (const resolve of waiters) resolve();
  }

  #count(place: Target, change: number): void {
    const readers = (this.#readers.get(place) ?? 0) + change;
    if (readers === 0) this.#readers.delete(place);
    else this.#readers.set(place, readers);
  }
}
