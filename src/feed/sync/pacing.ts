import { formatTablePattern, tableNamed } from "../../model/table-patterns.ts";
import { NO_ROWS_YET } from "../snapshot/snapshot-checkpoint.ts";
import { among, isFull, isNames, joined } from "./causes.ts";
import type { Cause } from "./causes.ts";
import type { SyncState } from "./sync-checkpoint.ts";

/* When stale tables are read. All of it is kept in the state, so that pages are paced as streams are. */

/** A migration's next statement may be on its way, so a table is left alone for this long after going stale. */
export const SETTLE_MS = 250;
/** A reader that has not reached the tip this long after its tables were due reads them where it stands. */
const BEHIND_MS = 3000;
/** A table rests for as long as it took to read, within these bounds. */
const REST_MS = { LEAST: 250, MOST: 30_000 } as const;
/** A few statements of one migration may each meet a reload, so it takes this many repeats to warn. */
const RESTLESS_REPEATS = 2;
const CROWD_MS = { SPACING: 5, MOST: 5000 } as const;

/** Spreads the reloads of subscribers whose tables go stale at one moment. */
export class Crowd {
  #freeAt = 0;

  /** How long one more subscriber should wait. */
  join(now: number): number {
    const ahead = Math.max(this.#freeAt - now, 0);
    if (ahead >= CROWD_MS.MOST) return Math.round(Math.random() * CROWD_MS.MOST);
    this.#freeAt = now + ahead + CROWD_MS.SPACING;
    return ahead;
  }
}

/** A checkpoint may come from a gateway with another clock, so no time in it is taken to lie too far ahead. */
export function withOwnClock(state: SyncState, now: number): SyncState {
  const { stale, rest } = state;
  return {
    ...state,
    stale: stale && { ...stale, due: Math.min(stale.due, now + SETTLE_MS + CROWD_MS.MOST) },
    rest: rest && { ...rest, until: Math.min(rest.until, now + REST_MS.MOST) },
  };
}

/** When the next reload is to begin. Infinity if no table is stale. */
export function nextReloadAt({ stale, rest }: SyncState, atTip: boolean): number {
  if (stale === undefined) return Infinity;
  if (isFull(stale.causes)) return 0;
  const due = rest && stale.causes.every(among(rest.causes)) ? Math.max(stale.due, rest.until) : stale.due;
  return atTip ? due : due + BEHIND_MS;
}

/** The state once a reload of the stale tables has begun. Those that still rest are left for later. */
export function withReloadBegun(state: SyncState, now: number): SyncState {
  const { stale, rest } = state;
  const rests = among(rest && now < rest.until && !isFull(stale!.causes) ? rest.causes : []);
  const [left, causes] = [stale!.causes.filter(rests), stale!.causes.filter((cause) => !rests(cause))];
  const reload = { causes, began: now, isFirst: false, stage: NO_ROWS_YET };
  return { ...state, stale: left.length > 0 ? { ...stale!, causes: left } : undefined, reload };
}

/** The state once a reload has ended, and its tables rest. */
export function withReloadEnded(state: SyncState, now: number): SyncState {
  const { reload, rest } = state;
  if (reload === undefined || reload.isFirst) return { ...state, reload: undefined };
  const resting = rest && now < rest.until ? joined(rest.causes, reload.causes) : reload.causes;
  const until = Math.max(now + Math.min(Math.max(now - reload.began, REST_MS.LEAST), REST_MS.MOST), rest?.until ?? 0);
  const repeats = (rest?.repeats ?? 0) + Number(reload.causes.some(among(rest?.causes)));
  return { ...state, reload: undefined, rest: isFull(resting) ? undefined : { causes: resting, until, repeats } };
}

/** The state once the copy is current. It is the same object if there is nothing to forget. */
export function onceCurrent(state: SyncState, now: number): SyncState {
  const { rest } = state;
  if (rest === undefined || (rest.repeats === 0 && now < rest.until)) return state;
  return { ...state, rest: now < rest.until ? { ...rest, repeats: 0 } : undefined };
}

/** A warning for each table that has been read again and again and is stale once more, with the copy never current in between. */
export function restlessTables({ stale, reload, rest }: SyncState): string[] {
  if (rest === undefined || rest.repeats < RESTLESS_REPEATS) return [];
  return joined(stale?.causes ?? [], reload?.causes ?? [])
    .filter(among(rest.causes))
    .map((cause) => `${nameOf(cause)} goes stale faster than it can be read, so the copy is not up to date.`);
}

const nameOf = (cause: Cause): string =>
  isNames(cause) && cause[0] !== null ? formatTablePattern(tableNamed(cause[0], cause[1])) : "Every table (*.*)";
