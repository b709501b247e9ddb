/*
 * A share may grow while it is smaller than a set part of what is free. So one token stops at a fixed size, many get
 * equal and smaller ones, and something is always left for the next to come.
 */

/** How often those who wait for room look for it, and how long they wait before they look after other things. */
const WAIT = { EVERY_MS: 5, MOST_MS: 200 } as const;
/** While others wait for its memory, a peer has this long to read what it was sent. */
const PATIENCE = { LEAST_MS: 5000, BYTES_PER_MS: 2000 } as const;

/** Counts the memory behind some views. What many of them share counts once. */
class Pins {
  bytes = 0;
  /** A Map would keep buffers from being collected young: see `UnderWay`. */
  readonly #counts = new WeakMap<ArrayBufferLike, number>();
  readonly #mostForOne: number;

  constructor(mostForOne: number) {
    this.#mostForOne = mostForOne;
  }

  count(buffer: ArrayBufferLike, change: 1 | -1): void {
    const before = this.#counts.get(buffer) ?? 0;
    if (before + change === 0) this.#counts.delete(buffer);
    else this.#counts.set(buffer, before + change);
    if (before === 0 || before + change === 0) this.bytes += change * Math.min(buffer.byteLength, this.#mostForOne);
  }
}

/** Memory that a peer has yet to read. Dropping the peer frees it. */
interface Unread {
  readonly share: MemoryShare;
  readonly dueAt: number;
  drop(): void;
}

export class MemoryBudget {
  readonly size: number;
  readonly pins: Pins;
  /** Oldest first. */
  readonly unread = new Set<Unread>();

  constructor(size: number) {
    this.size = size;
    // One row may be larger than the whole budget, and must not stop everyone while it is on its way.
    this.pins = new Pins(size / 3);
  }

  get free(): number {
    return this.size - this.pins.bytes;
  }
}

/** One token's part of a budget. */
export class MemoryShare {
  readonly budget: MemoryBudget;
  readonly pins = new Pins(Infinity);
  /** The holdings that only more reading can free, oldest first. */
  readonly working = new Set<Holding>();
  readonly #partOfFree: number;
  #wait: Promise<void> | undefined;

  /** @param most The part of the budget that it can get if it is alone. */
  constructor(budget: MemoryBudget, most: number) {
    this.budget = budget;
    this.#partOfFree = most / (1 - most);
  }

  get room(): number {
    return this.budget.free * this.#partOfFree - this.pins.bytes;
  }

  /** Long pages and large chunks are made only while half is left, so that the token's streams can go on beside them. */
  get hasPlenty(): boolean {
    return this.room > this.pins.bytes;
  }

  /** Resolves once there is room, or after a short while. Meanwhile it drops peers who keep the room and do not read. */
  waitForRoom(): Promise<void> {
    return (this.#wait ??= new Promise((resolve) => {
      const deadline = performance.now() + WAIT.MOST_MS;
      const timer = setInterval(() => {
        if (this.room <= 0 && !this.#dropOverduePeer() && performance.now() < deadline) return;
        clearInterval(timer);
        this.#wait = undefined;
        resolve();
      }, WAIT.EVERY_MS);
    }));
  }

  /** Counts what was written to a peer, until the function that this returns is called. */
  holdUnread(pieces: readonly Uint8Array[], drop: () => void): () => void {
    const holding = new Holding(this);
    holding.add(pieces);
    const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
    const unread = { share: this, dueAt: performance.now() + PATIENCE.LEAST_MS + length / PATIENCE.BYTES_PER_MS, drop };
    this.budget.unread.add(unread);
    return () => {
      this.budget.unread.delete(unread);
      holding.release();
    };
  }

  /** Another token's peer is dropped only if that token holds more, and is itself past its share. */
  #dropOverduePeer(): boolean {
    const now = performance.now();
    for (const unread of this.budget.unread) {
      const { share, dueAt } = unread;
      if (dueAt > now || share.room > 0 || share.pins.bytes < this.pins.bytes) continue;
      this.budget.unread.delete(unread);
      unread.drop();
      return true;
    }
    return false;
  }
}

/** The memory that one thing holds, out of a share. */
export class Holding {
  readonly #share: MemoryShare;
  #buffers: Set<ArrayBufferLike> | undefined;
  #otherBytes = 0;

  constructor(share: MemoryShare) {
    this.#share = share;
  }

  /**
   * Whether it may take more. With no room, the oldest holder of work in progress still may, or they could all wait for
   * each other.
   */
  get mayGrow(): boolean {
    return this.#share.room > 0 || this.#share.working.values().next().value === this;
  }

  /** @param otherBytes What it holds beside those views. */
  add(views: readonly Uint8Array[], otherBytes = 0): void {
    const buffers = (this.#buffers ??= new Set());
    const added = views.map(({ buffer }) => buffer).filter((buffer) => buffers.size < buffers.add(buffer).size);
    this.#otherBytes += otherBytes;
    this.#count(added, otherBytes, 1);
  }

  /** Replaces all that it holds with work in progress. */
  keepWorkingOn(views: readonly Uint8Array[], otherBytes = 0): void {
    this.#empty();
    this.add(views, otherBytes);
    this.#share.working.add(this);
  }

  release(): void {
    if (this.#buffers === undefined) return;
    this.#empty();
    this.#share.working.delete(this);
  }

  #empty(): void {
    this.#count([...(this.#buffers ?? [])], this.#otherBytes, -1);
    [this.#buffers, this.#otherBytes] = [undefined, 0];
  }

  #count(buffers: readonly ArrayBufferLike[], otherBytes: number, change: 1 | -1): void {
    for (const pins of [this.#share.pins, this.#share.budget.pins]) {
      for (const buffer of buffers) pins.count(buffer, change);
      pins.bytes += change * otherBytes;
    }
  }
}
