/** How long subscribers may hold the thread before the log, new requests and timers get their turn. */
const SLICE_MS = 2;
/** Beside other tokens, one that is paced gets a fifth of the thread's time, and can save up this much of it. */
const PACE = { ONE_IN: 5, SAVED_MS: 10 } as const;
/** A token counts as alone once no other has had a turn for this long. */
const ALONE_MS = 2000;

const SETTLED = Promise.resolve();

/** A queue whose `shift` stays cheap at any length. */
class Queue<Item> {
  #front: Item[] = [];
  #back: Item[] = [];

  get isEmpty(): boolean {
    return this.#front.length === 0 && this.#back.length === 0;
  }

  push(item: Item): void {
    this.#back.push(item);
  }

  shift(): Item | undefined {
    if (this.#front.length === 0 && this.#back.length > 0) [this.#front, this.#back] = [this.#back.toReversed(), []];
    return this.#front.pop();
  }
}

/** The subscribers of one token that wait for one kind of turn. Unless it is empty, it stands in its line or rests. */
interface Party {
  readonly workload: Workload;
  readonly line: Queue<Party>;
  readonly waiters: Queue<() => void>;
}

/** What the scheduler knows of one token. */
export class Workload {
  readonly parties = new Map<Queue<Party>, Party>();
  readonly isPaced: boolean;
  /** When it will have rested enough for the work that it has had done. */
  restedAt = 0;

  constructor(isPaced: boolean) {
    this.isPaced = isPaced;
  }
}

/**
 * The lines of subscribers without a `where` (wide) and with one (narrow), served in alternation. A subscriber to
 * everything needs many turns, and must not wait for 10,000 tenants before each.
 */
class Lines {
  readonly wide = new Queue<Party>();
  readonly narrow = new Queue<Party>();
  #isWideNext = false;

  shift(): Party | undefined {
    this.#isWideNext = !this.#isWideNext;
    return this.#isWideNext ? (this.wide.shift() ?? this.narrow.shift()) : (this.narrow.shift() ?? this.wide.shift());
  }
}

/**
 * Gives turns to one token after another, however many subscribers each has, and to those near the tip ahead of those
 * that replay. A commit needs the thread several times on its way to a socket, so a busy token also leaves it idle.
 */
export class Scheduler {
  /** Of the gateway itself, and of all who have no JWT. */
  readonly trusted = new Workload(false);
  readonly #live = new Lines();
  readonly #replaying = new Lines();
  #isServing = false;
  #sliceEnd = 0;
  #latest = { workload: this.trusted, beganAt: 0 };
  #aloneFrom = 0;

  /** The turn lasts for as long as the caller then awaits nothing but settled promises. */
  turn(isLive: boolean, hasWhere = false, workload = this.trusted): Promise<void> {
    const line = (isLive ? this.#live : this.#replaying)[hasWhere ? "narrow" : "wide"];
    let party = workload.parties.get(line);
    if (party === undefined) workload.parties.set(line, (party = { workload, line, waiters: new Queue() }));
    const { waiters } = party;
    if (waiters.isEmpty) this.#lineUp(party);
    return new Promise((resolve) => waiters.push(resolve));
  }

  /** Whether the token has to rest after its turns, since others need the thread too. */
  paces(workload: Workload, now = performance.now()): boolean {
    return workload.isPaced && now < this.#aloneFrom;
  }

  /** Has the token rest for work that has just been done for it, in a turn or outside one. */
  charge(workload: Workload, ms: number, now = performance.now()): void {
    if (!this.paces(workload, now)) return;
    workload.restedAt = Math.max(workload.restedAt, now - ms - PACE.SAVED_MS * PACE.ONE_IN) + ms * PACE.ONE_IN;
  }

  #lineUp(party: Party): void {
    party.line.push(party);
    if (this.#isServing) return;
    this.#isServing = true;
    setImmediate(this.#beginSlice);
  }

  readonly #beginSlice = (): void => {
    const now = performance.now();
    this.#sliceEnd = now + SLICE_MS;
    // One replaying subscriber goes first in every slice, so that live ones cannot starve them all.
    this.#beginTurn(this.#replaying.shift() ?? this.#live.shift(), now);
  };

  #beginTurn(party: Party | undefined, now: number): void {
    for (; party && party.workload.restedAt > now; party = this.#live.shift() ?? this.#replaying.shift()) {
      setTimeout((rested) => this.#lineUp(rested), party.workload.restedAt - now, party);
    }
    this.#isServing = party !== undefined;
    if (party === undefined) return;
    const { workload, line, waiters } = party;
    if (workload !== this.#latest.workload) this.#aloneFrom = now + ALONE_MS;
    this.#latest = { workload, beganAt: now };
    waiters.shift()!();
    if (!waiters.isEmpty) line.push(party);
    void SETTLED.then(this.#awaitEndOfTurn);
  }

  /** A tick that is asked for within a microtask comes only once there are no microtasks left. */
  readonly #awaitEndOfTurn = (): void => process.nextTick(this.#endTurn);

  readonly #endTurn = (): void => {
    const now = performance.now();
    const { workload, beganAt } = this.#latest;
    this.charge(workload, now - beganAt, now);
    if (now > this.#sliceEnd) setImmediate(this.#beginSlice);
    else this.#beginTurn(this.#live.shift() ?? this.#replaying.shift(), now);
  };
}
