import { setImmediate as nextLoop, setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Log } from "../log/log.ts";
import type { Opening } from "../log/segment.ts";
import { Stretch } from "./filters/stretch.ts";

/** Fewer cursors than this read on their own. It is more than one token may open by default. */
const LEAST_CURSORS = 128;
/** A cursor that is closer to the tip finds its few spans in the cache. */
const LEAST_LAG_BYTES = 512 << 10;
const STRETCH_BYTES = { PER_CURSOR: 64 << 10, MOST: 96 << 20 } as const;
/** So much is checked and indexed at a time, between which others have the thread. */
const READ_BYTES = 2 << 20;
/** How far ahead of the convoy a cursor waits for it. */
const WAITING_RANGE_BYTES = 4 * STRETCH_BYTES.MOST;
const GATHERING_MS = 100;
/** A log that grows by so much between two looks is taking in a backlog. */
const BACKLOG = { LEAST_BYTES: 256 << 10, LOOK_EVERY_MS: 50, MOST_MS_PER_CURSOR: 0.1 } as const;
const LINGERING = { MOST_MS: 2000, EVERY_MS: 5 } as const;

interface Waiter {
  readonly cursor: { readonly address: number };
  /** Resolves once the cursor has had its turn. */
  goOn(): Promise<void>;
}

const isSeamless = ({ gap, previous, capture }: Opening): boolean =>
  gap === undefined && isDeepStrictEqual(previous?.capture, capture);

/**
 * Keeps many cursors with a `where` in step once they fall behind. They wait for one long stretch of the log, which is
 * read and indexed once. Each then finds all its rows with one look-up, and sends them with one write.
 */
export class Convoy {
  readonly #log: Log;
  #waiting: Waiter[] = [];
  #stretch: Stretch | undefined;
  /** Where the stretch starts that is being read or served. */
  #address: number | undefined;
  #isMoving = false;
  /** For one stretch after another. New memory for each would cost a full garbage collection every 64 MB. */
  #memory: Buffer | undefined;

  constructor(log: Log) {
    this.#log = log;
    log.on("repair", () => (this.#stretch = undefined));
  }

  stretchAt(address: number): Stretch | undefined {
    const stretch = this.#stretch;
    return stretch && stretch.address <= address && address < stretch.end ? stretch : undefined;
  }

  isWorthWaitingAt(address: number): boolean {
    if (this.#log.readers < LEAST_CURSORS || this.#log.end - address < LEAST_LAG_BYTES) return false;
    const lead = address - (this.#address ?? address);
    return lead > -STRETCH_BYTES.MOST && lead < WAITING_RANGE_BYTES;
  }

  /** Resolves in the cursor's turn, once there is a stretch at its address or it should read on its own. */
  wait(cursor: Waiter["cursor"], takeTurn: () => Promise<void>): Promise<void> {
    if (!this.#isMoving) void this.#move();
    return new Promise((resolve) => this.#waiting.push({ cursor, goOn: () => takeTurn().then(resolve) }));
  }

  async #move(): Promise<void> {
    this.#isMoving = true;
    do {
      await this.#gather();
      const addresses = Float64Array.from(this.#waiting, ({ cursor }) => cursor.address).toSorted();
      // A few stragglers must not hold back all the others.
      const start = (this.#address = addresses.find(
        (address, i) => (addresses[i + LEAST_CURSORS - 1] ?? Infinity) < address + STRETCH_BYTES.MOST / 4,
      ));
      const bytes = Math.min(addresses.length * STRETCH_BYTES.PER_CURSOR, STRETCH_BYTES.MOST);
      if (start !== undefined) await this.#waitForBacklog(start + bytes);
      this.#stretch = start === undefined ? undefined : await this.#read(start, bytes);
      const end = this.#stretch?.end ?? Infinity;
      const served = this.#waiting.filter(({ cursor }) => cursor.address < end);
      this.#waiting = this.#waiting.filter(({ cursor }) => cursor.address >= end);
      const turns = served.map((waiter) => waiter.goOn());
      if (this.#stretch) await Promise.all(turns).then(() => this.#linger(served));
      this.#stretch = undefined;
    } while (this.#waiting.length > 0);
    [this.#isMoving, this.#address, this.#memory] = [false, undefined, undefined];
  }

  /** Cursors come one turn at a time, so this waits for as long as more do. */
  async #gather(): Promise<void> {
    const deadline = performance.now() + GATHERING_MS;
    let known: number;
    do {
      known = this.#waiting.length;
      await nextLoop();
    } while (this.#waiting.length > known && performance.now() < deadline);
  }

  /**
   * A round costs each cursor a write, however little that holds. So while a backlog pours in, it waits for a whole
   * stretch, though for no longer than such a round takes.
   */
  async #waitForBacklog(wanted: number): Promise<void> {
    const log = this.#log;
    const deadline = performance.now() + this.#waiting.length * BACKLOG.MOST_MS_PER_CURSOR - BACKLOG.LOOK_EVERY_MS;
    for (let seen = 0; log.end < wanted && log.end - seen >= BACKLOG.LEAST_BYTES && performance.now() < deadline;) {
      seen = log.end;
      await sleep(BACKLOG.LOOK_EVERY_MS);
    }
  }

  /** A cursor with many rows needs many turns. While a lot of those are left, their stretch must not be built again. */
  async #linger(served: readonly Waiter[]): Promise<void> {
    const deadline = performance.now() + LINGERING.MOST_MS;
    const areManyLeft = (): boolean =>
      served.filter(({ cursor }) => this.stretchAt(cursor.address)).length >= LEAST_CURSORS;
    await nextLoop();
    while (areManyLeft() && performance.now() < deadline) await sleep(LINGERING.EVERY_MS);
  }

  /** It stops before anything unusual, which each cursor must meet for itself. */
  async #read(start: number, bytes: number): Promise<Stretch | undefined> {
    const log = this.#log;
    const { generation } = log;
    const end = Math.min(start + bytes, log.end);
    const room = end - start + READ_BYTES;
    if (this.#memory === undefined || this.#memory.length < room) this.#memory = Buffer.allocUnsafeSlow(room);
    const memory = this.#memory;
    const stretch = new Stretch(start, memory.buffer);
    try {
      while (stretch.end < end) {
        const segment = log.segmentAt(stretch.end);
        const { base, first, opening } = segment;
        if (stretch.end === base && (first === segment.end || !isSeamless(opening))) break;
        const at = stretch.end - start;
        stretch.add(await log.readInto(memory.subarray(at, at + READ_BYTES), Math.max(stretch.end, first)), log.tables);
      }
    } catch {
      // A cursor that reads on its own is told what is wrong.
    }
    return generation === log.generation && stretch.end > start ? stretch : undefined;
  }
}
