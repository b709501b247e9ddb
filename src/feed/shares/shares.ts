import { LRUCache } from "lru-cache";
import { Refusal } from "../../model/errors.ts";
import type { Filter } from "../filters/filter.ts";
import { comparisonsOf } from "../filters/predicate.ts";
import type { Scope } from "../filters/scope-claims.ts";
import { LogReads } from "./log-reads.ts";
import { Holding, MemoryBudget, MemoryShare } from "./memory.ts";
import { Scheduler, Workload } from "./scheduler.ts";

/** What the gateway holds for subscribers, beside its caches. docs/access.md states these. */
const BUDGET_BYTES = { MESSAGES: 192 << 20, FILTERS: 64 << 20 } as const;
/** The most that one share gets of each. */
const MOST = { JWT: 1 / 4, TRUSTED: 1 / 2 } as const;
const LOG_READS = { JWT: 1, TRUSTED: 16 } as const;
/** Reading the log takes time outside any turn: to copy it, check it, index it and collect it as garbage. */
const READ_BYTES_PER_MS = 1 << 20;
/** What a filter takes for each name or value in it, and how much of that comes with a seat. */
const FILTER_BYTES = { PER_ITEM: 200, WITH_SEAT: 16 << 10 } as const;
/**
 * A token that polls has no seat between two requests. Its share is remembered, so that it cannot shed the rest that it
 * owes.
 */
const REMEMBERED_TOKENS = 1000;

interface SeatLimits {
  readonly maxSubscribers: number;
  readonly maxSubscribersPerToken: number;
}

/** A JWT's claims. Anyone else is trusted, and has none. */
type Claims = (Scope & { readonly id?: string }) | undefined;

/**
 * What one JWT may use of the gateway, or what all other callers (the trusted) may use together. A seat is room for one
 * subscriber.
 */
export class Share {
  /** Undefined for the trusted. */
  readonly id: string | undefined;
  readonly memory: MemoryShare;
  readonly logReads: LogReads;
  /** Those still being opened, and answers that are still unread, included. */
  seats = 0;
  readonly #filters: MemoryShare;
  readonly #scheduler: Scheduler;
  readonly #workload: Workload;

  constructor({ scheduler, messages, filters }: Shares, id?: string) {
    const most = id === undefined ? MOST.TRUSTED : MOST.JWT;
    this.id = id;
    this.memory = new MemoryShare(messages, most);
    this.#filters = new MemoryShare(filters, most);
    this.logReads = new LogReads(id === undefined ? LOG_READS.TRUSTED : LOG_READS.JWT);
    this.#scheduler = scheduler;
    this.#workload = id === undefined ? scheduler.trusted : new Workload(true);
  }

  get isPaced(): boolean {
    return this.#scheduler.paces(this.#workload);
  }

  turn(isLive: boolean, hasWhere?: boolean): Promise<void> {
    return this.#scheduler.turn(isLive, hasWhere, this.#workload);
  }

  /** For bytes that were read from the disk because this token asked for them. */
  chargeForRead(bytes: number): void {
    this.#scheduler.charge(this.#workload, bytes / READ_BYTES_PER_MS);
  }

  /** Undefined for a filter of ordinary size. @throws Refusal if there is no room for it. */
  holdFilter(filter: Filter): Holding | undefined {
    const bytes = weigh(filter) - FILTER_BYTES.WITH_SEAT;
    if (bytes <= 0) return undefined;
    if (this.#filters.room <= 0) {
      const message = "This token's open subscriptions have long filters, and fill its share of memory. Close some.";
      throw new Refusal("too_many_subscribers", message);
    }
    const holding = new Holding(this.#filters);
    holding.add([], bytes);
    return holding;
  }
}

function weigh({ key, conditions, request, scope }: Filter): number {
  const operands = conditions.flatMap(comparisonsOf).map((comparison) => comparison.operands);
  const lists = [request.tables, request.columns, request.changed, scope?.tables, scope?.columns, ...operands];
  // Its text is held as the URL, as the key, as parsed and as compared.
  return lists.reduce((sum, list) => sum + (list ? 1 + list.length : 0) * FILTER_BYTES.PER_ITEM, 4 * key.length);
}

/** Divides seats, memory and the thread's time among tokens. */
export class Shares {
  readonly scheduler = new Scheduler();
  readonly messages = new MemoryBudget(BUDGET_BYTES.MESSAGES);
  readonly filters = new MemoryBudget(BUDGET_BYTES.FILTERS);
  readonly #limits: SeatLimits;
  readonly #trusted = new Share(this);
  readonly #seated = new Map<string, Share>();
  readonly #unseated = new LRUCache<string, Share>({ max: REMEMBERED_TOKENS });
  #seats = 0;

  constructor(limits: SeatLimits) {
    this.#limits = limits;
  }

  of(claims: Claims): Share {
    if (claims?.id === undefined) return this.#trusted;
    let share = this.#seated.get(claims.id) ?? this.#unseated.get(claims.id);
    if (share === undefined) this.#unseated.set(claims.id, (share = new Share(this, claims.id)));
    return share;
  }

  /** Gives the function that frees the seat, which must be called once. @throws Refusal */
  takeSeat(share: Share): () => void {
    const { maxSubscribers, maxSubscribersPerToken } = this.#limits;
    if (this.#seats >= maxSubscribers) {
      throw new Refusal("too_many_subscribers", `The gateway serves at most ${maxSubscribers} subscribers at once.`);
    }
    if (share.id !== undefined && share.seats >= maxSubscribersPerToken) {
      const message = `One token serves at most ${maxSubscribersPerToken} subscribers at once.`;
      throw new Refusal("too_many_subscribers", message);
    }
    return this.keepSeat(share);
  }

  /** As `takeSeat`, for one who has been admitted already. */
  keepSeat(share: Share): () => void {
    this.#countSeat(share, 1);
    return () => this.#countSeat(share, -1);
  }

  #countSeat(share: Share, change: 1 | -1): void {
    this.#seats += change;
    share.seats += change;
    if (share.id === undefined) return;
    const [from, to] = share.seats > 0 ? [this.#unseated, this.#seated] : [this.#seated, this.#unseated];
    from.delete(share.id);
    to.set(share.id, share);
  }
}
