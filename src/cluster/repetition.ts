/** What is no larger than this goes with every message. */
const SMALL_BYTES = 1024;
/** What is larger is repeated after this many times its size of changes, or a second for each kilobyte of it. */
const SPACING = 8;
const MS_PER_BYTE = 1;

/** Says when to repeat what a reader with nothing needs in order to start, so that it stays a small share of the stream. */
export class Repetition {
  #bytesToGo = 0;
  #dueAt = 0;

  get isDue(): boolean {
    return this.#bytesToGo <= 0 || performance.now() >= this.#dueAt;
  }

  /** Call when it has been written, with its size. */
  note(bytes: number): void {
    const isSmall = bytes <= SMALL_BYTES;
    this.#bytesToGo = isSmall ? 1 : SPACING * bytes;
    this.#dueAt = isSmall ? Infinity : performance.now() + bytes * MS_PER_BYTE;
  }

  /** Call with the size of the changes that have been written. */
  pass(bytes: number): void {
    this.#bytesToGo -= bytes;
  }

  /** Call when the stream no longer holds it. */
  forget(): void {
    this.#bytesToGo = 0;
  }
}
