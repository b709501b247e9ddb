/// <reference lib="es2024.sharedmemory" />

/** How far a reader may run ahead of the disk. */
const WINDOW_BYTES = 8 << 20;

/** Back-pressure between whatever reads the source and the writer of the log, in memory that two threads can share. */
export class WriteWindow {
  readonly memory: SharedArrayBuffer;
  readonly #durableCount: BigUint64Array;
  readonly #bytesInFlight: Int32Array;
  /** The bytes in flight when a claim last failed. It is worth trying again once they differ. */
  #fullAt = 0;

  constructor(memory = new SharedArrayBuffer(12)) {
    this.memory = memory;
    this.#durableCount = new BigUint64Array(memory, 0, 1);
    this.#bytesInFlight = new Int32Array(memory, 8, 1);
  }

  /** The size of the GTID set after the last durable block. */
  get durableCount(): bigint {
    return Atomics.load(this.#durableCount, 0);
  }

  /** Blocks this thread until there is room. Its socket goes unread meanwhile, so the source waits too. */
  claim(bytes: number): void {
    while (!this.#tryClaim(bytes)) Atomics.wait(this.#bytesInFlight, 0, this.#fullAt);
  }

  /** As `claim`, for a reader on the writer's own thread. */
  async claimWhenFree(bytes: number): Promise<void> {
    while (!this.#tryClaim(bytes)) await Atomics.waitAsync(this.#bytesInFlight, 0, this.#fullAt).value;
  }

  release(bytes: number, durableCount = this.durableCount): void {
    Atomics.store(this.#durableCount, 0, durableCount);
    Atomics.sub(this.#bytesInFlight, 0, bytes);
    Atomics.notify(this.#bytesInFlight, 0);
  }

  #tryClaim(bytes: number): boolean {
    this.#fullAt = Atomics.load(this.#bytesInFlight, 0);
    if (this.#fullAt >= WINDOW_BYTES) return false;
    Atomics.add(this.#bytesInFlight, 0, bytes);
    return true;
  }
}
