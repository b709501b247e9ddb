import type { Gtid, GtidSet } from "../../model/gtid/gtid-set.ts";
import type { Moment } from "../../mysql/catalogue/reading.ts";

/**
 * Sorts the stream's transactions by whether a read view shows them. First come those that it surely does, then a few
 * that it may, and then all the rest. A change of the middle kind can be applied again by its primary key. A cascade cannot:
 * nothing tells whether the rows that it changed have been read before it or after it.
 */
export class ViewWindow {
  /** Counts of GTIDs: the last transaction that the view surely shows, and the last that it may. */
  shownUntil: bigint;
  maybeUntil = 0n;
  #moment: Moment | undefined;
  #isClosed = false;
  readonly #unsorted: [Gtid, bigint][] = [];
  readonly #unrepeatable = new Set<bigint>();

  /** @param shownUntil The view will be opened only once the server shows this many of the stream's transactions. */
  constructor(shownUntil: bigint) {
    this.shownUntil = shownUntil;
  }

  /** Whether a change that cannot be applied again may or may not be in the view, which is then of no use. */
  get isSpoiled(): boolean {
    return [...this.#unrepeatable].some((count) => count > this.shownUntil && count <= this.maybeUntil);
  }

  /** Whether the stream has brought all that the view can show. */
  isPassedBy(committed: GtidSet): boolean {
    return this.#moment !== undefined && (this.#isClosed || committed.contains(this.#moment.latest));
  }

  open(moment: Moment): void {
    this.#moment = moment;
    for (const [gtid, count] of this.#unsorted.splice(0)) this.begin(gtid, count);
  }

  begin(gtid: Gtid, count: bigint): void {
    const moment = this.#moment;
    if (this.#isClosed) return;
    if (moment === undefined) this.#unsorted.push([gtid, count]);
    else if (this.maybeUntil === 0n && moment.earliest.has(gtid)) this.shownUntil = count;
    else if (moment.latest.has(gtid)) this.maybeUntil = count;
    else this.#isClosed = true;
  }

  noteUnrepeatable(count: bigint): void {
    if (count > this.shownUntil && !this.#isClosed) this.#unrepeatable.add(count);
  }
}
