/** How far the reading thread may run ahead of the disk. */
const WINDOW_BYTES = 8 << 20;

/** Back-pressure between the thread that reads MySQL and the host that writes the log, in memory that they share. */
export class WriteWindow {
  readonly memory: SharedArrayBuffer;
  readonly #durableCount: BigUint64Array;
  readonly #bytesInFlight: Int32Array;

  constructor(memory = new SharedArrayBuffer(12)) {
    this.memory = memory;
    this.#durableCount = new BigUint64Array(memory, 0, 1);
    this.#bytesInFlight = new Int32Array(memory, 8, 1);
  }

  /** The size of the GTID set after the last durable block. */
  get durableCount(): bigint {
    return Atomics.load(this.#durableCount, 0);
  }

  /** Blocks the reading thread until there is room. Its socket goes unread meanwhile, so MySQL waits too. */
  claim(bytes: number): void {
    for (let used: number; (used = Atomics.load(this.#bytesInFlight, 0)) >= WINDOW_BYTES;) {
      Atomics.wait(this.#bytesInFlight, 0, used);
    }
    Atomics.add(this.#bytesInFlight, 0, bytes);
  }

  release(bytes: number, durableCount: bigint): void {
    Atomics.store(this.#durableCount, 0, durableCount);
    Atomics.sub(this.#bytesInFlight, 0, bytes);
    Atomics.notify(this.#bytesInFlight, 0);
  }
}
