/** Who wants a connection, and for which table. */
export interface Claim {
  /** Stands for one token. */
  readonly user?: object;
  /** Whether the user may have only half of the connections. */
  readonly isLimited?: boolean;
  /** As `displayName` gives it. */
  readonly table?: string;
}

interface Waiter {
  readonly claim: Claim;
  admit(): void;
}

/**
 * Hands out places to one user after another, however many requests each has waiting. A query on a locked table keeps
 * its place until it times out, so no limited user and no table gets them all.
 */
export class Admission {
  readonly #size: number;
  readonly #admitted = new Set<Waiter>();
  /** By user, the one who was served longest ago first, and then by table. */
  readonly #waiting = new Map<Claim["user"], Map<Claim["table"], Set<Waiter>>>();

  constructor(size: number) {
    this.#size = size;
  }

  /** Resolves with the function that gives the place back. A claim that is aborted is let through without one. */
  enter(claim: Claim, signal: AbortSignal): Promise<() => void> {
    return new Promise((resolve) => {
      const leave = (): void => {
        this.#admitted.delete(waiter);
        this.#admitNext();
      };
      const waiter: Waiter = { claim, admit: () => (signal.removeEventListener("abort", giveUp), resolve(leave)) };
      const giveUp = (): void => {
        this.#stopWaiting(waiter);
        resolve(() => {});
      };
      if (signal.aborted) return resolve(() => {});
      signal.addEventListener("abort", giveUp, { once: true });
      const tables = this.#waiting.get(claim.user) ?? new Map<Claim["table"], Set<Waiter>>();
      this.#waiting.set(claim.user, tables.set(claim.table, (tables.get(claim.table) ?? new Set()).add(waiter)));
      this.#admitNext();
    });
  }

  #admitNext(): void {
    for (let waiter = this.#findNext(); waiter !== undefined; waiter = this.#findNext()) {
      const { user } = waiter.claim;
      this.#stopWaiting(waiter);
      const tables = this.#waiting.get(user);
      if (tables && this.#waiting.delete(user)) this.#waiting.set(user, tables);
      this.#admitted.add(waiter);
      waiter.admit();
    }
  }

  #findNext(): Waiter | undefined {
    if (this.#admitted.size >= this.#size) return undefined;
    for (const tables of this.#waiting.values()) {
      for (const [first] of tables.values()) if (first && this.#allows(first.claim)) return first;
    }
    return undefined;
  }

  #allows({ user, isLimited, table }: Claim): boolean {
    let [ofUser, onTable] = [0, 0];
    for (const { claim } of this.#admitted) {
      if (isLimited && claim.user === user) ofUser++;
      if (table !== undefined && claim.table === table) onTable++;
    }
    return ofUser < Math.max(this.#size >> 1, 1) && onTable < Math.max(this.#size - 1, 1);
  }

  #stopWaiting(waiter: Waiter): void {
    const { user, table } = waiter.claim;
    const tables = this.#waiting.get(user)!;
    const waiters = tables.get(table)!;
    waiters.delete(waiter);
    // The table goes to the back too, so that a user's long snapshot does not keep its other ones waiting.
    tables.delete(table);
    if (waiters.size > 0) tables.set(table, waiters);
    if (tables.size === 0) this.#waiting.delete(user);
  }
}
