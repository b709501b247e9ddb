import { Refusal } from "../../model/errors.ts";
import { mayHoldNoticeOrKeylessRow, outgoing } from "../../model/layout/outgoing.ts";
import type { Outgoing } from "../../model/layout/outgoing.ts";
import { tableKey } from "../../model/table-name.ts";
import { catchUp } from "../barrier.ts";
import type { Cursor } from "../cursor.ts";
import type { Feed } from "../feed.ts";
import { Discontinuity } from "../gaps.ts";
import type { Messages, Reader } from "../reader.ts";
import type { Pass, StartPass } from "../snapshot/pass.ts";
import type { RowsStage } from "../snapshot/snapshot-checkpoint.ts";
import { causeOf, isFull } from "./causes.ts";
import type { CopyState } from "./copy-state.ts";
import { nextReloadAt, onceCurrent, restlessTables, withReloadBegun, withReloadEnded } from "./pacing.ts";
import { Reload, keylessWarnings } from "./reload.ts";
import { reshapedAfter, staledBy } from "./sift.ts";
import { StaleTables } from "./stale-tables.ts";
import type { Subscriber } from "./stale-tables.ts";
import { checkpointsOf, isSettled } from "./sync-checkpoint.ts";

const NONE: ReadonlySet<string> = new Set();

export interface SyncContext extends Subscriber {
  readonly feed: Feed;
  readonly startPass: StartPass;
}

/** A cursor at a copy's place. What lies between the two, or has been lost, makes tables stale. @throws Refusal */
export async function openCursorFor({ feed, filter }: SyncContext, copy: CopyState): Promise<Cursor> {
  for (;;) {
    try {
      const cursor = await feed.openCursor(copy.plain, filter);
      copy.moveTo(cursor.checkpoint);
      return cursor;
    } catch (error) {
      stepOver(feed, copy, error);
    }
  }
}

/** Throws the error again, unless reloading tables makes up for it. */
function stepOver({ log }: Feed, copy: CopyState, error: unknown): void {
  if (error instanceof Discontinuity) return copy.jumpTo(error.checkpoint, { opening: error.checkpoint });
  const isLost = error instanceof Refusal && ["checkpoint_expired", "checkpoint_unknown"].includes(error.code);
  if (!isLost) throw error;
  if (copy.midTransaction) throw new Refusal("unavailable", "Retention has removed the rest of a transaction. Resume.");
  copy.jumpTo(log.tip!.checkpoint);
}

/** Follows the log, and stops now and then to read the tables that have gone stale. */
export class SyncReader implements Reader {
  readonly #context: SyncContext;
  readonly #copy: CopyState;
  #cursor: Cursor;
  /** What the cursor has read and the copy has yet to take, last first. */
  #pending: Outgoing[] = [];
  #reloading: { readonly pass: Pass; readonly reload: Reload } | undefined;
  #lastReload: Reload | undefined;
  #isClosed = false;

  constructor(context: SyncContext, copy: CopyState, cursor: Cursor) {
    this.#context = context;
    this.#copy = copy;
    this.#cursor = cursor;
    if (copy.state.reload) this.#startReload();
  }

  /** The reload that is under way. */
  get pass(): Pass | undefined {
    return this.#reloading?.pass;
  }

  get warnings(): readonly string[] {
    const { log, filter, feed } = this.#context;
    if (this.#lastReload?.keyless.length) return this.pass?.scan.warnings ?? [];
    const keyless = log.tables
      .allAt(log.end)
      .filter(({ schema, table, key }) => !key && filter.wants(schema, table) && feed.capture.has(schema, table));
    return [...(this.pass?.scan.warnings ?? []), ...keylessWarnings(keyless)];
  }

  get standingWarnings(): readonly string[] {
    return [...restlessTables(this.#copy.state), ...keylessWarnings(this.#lastReload?.keyless ?? [])];
  }

  get checkpoint(): string {
    return this.#copy.checkpoint();
  }

  /** A halted feed cannot vouch for its source, so no more rows are read from it. */
  get atTip(): boolean {
    if (this.#reloading) return this.#isHalted;
    return this.#hasReadLog && !this.#isReloadDue();
  }

  get converged(): boolean {
    return isSettled(this.#copy.state);
  }

  get midTransaction(): boolean {
    return this.#copy.midTransaction;
  }

  get hasWhere(): boolean {
    return this.#cursor.hasWhere;
  }

  get address(): number {
    return this.#cursor.address;
  }

  get #hasReadLog(): boolean {
    return this.#pending.length === 0 && this.#cursor.atTip && this.#cursor.checkpoint === this.#copy.plain;
  }

  get #isHalted(): boolean {
    return this.#context.feed.health.halted !== undefined;
  }

  async read(): Promise<Messages> {
    if (!this.#reloading && this.#isReloadDue()) {
      this.#copy.state = withReloadBegun(this.#copy.state, Date.now());
      this.#startReload();
    }
    try {
      return await (this.#reloading ? this.#readTables(this.#reloading) : this.#readLog());
    } catch (error) {
      stepOver(this.#context.feed, this.#copy, error);
      await this.#reopen();
      return [];
    }
  }

  wait(): Promise<void> {
    if (!this.atTip) return Promise.resolve();
    if (this.converged) return this.#cursor.wait();

    const dueInMs = nextReloadAt(this.#copy.state, true) - Date.now();
    const timer = dueInMs < Infinity ? setTimeout(() => this.wake(), dueInMs + 1) : undefined;
    return this.#cursor.waitForAnyChange().finally(() => clearTimeout(timer));
  }

  wake(): void {
    this.pass?.wake();
    this.#cursor.wake();
  }

  close(): void {
    this.#isClosed = true;
    this.pass?.close();
    this.#cursor.close();
  }

  #isReloadDue(): boolean {
    const { state, owesLastPart } = this.#copy;
    return !!state.stale && !this.#isHalted && !owesLastPart && Date.now() >= nextReloadAt(state, this.#hasReadLog);
  }

  async #readLog(): Promise<Outgoing[]> {
    const copy = this.#copy;
    if (this.#pending.length === 0) this.#pending = (await this.#cursor.read()).toReversed();
    const reshaped = copy.state.target === undefined ? NONE : this.#reshapedAhead();
    const messages: Outgoing[] = [];
    for (let message = this.#pending.pop(); message; message = this.#pending.pop()) {
      const { stale } = copy.state;
      const kept = copy.take(message, copy.state.target === undefined ? NONE : reshaped);
      if (kept) messages.push(kept);
      if (copy.state.stale !== stale && isFull(copy.state.stale?.causes ?? [])) return messages;
    }
    this.#moveTo(this.#cursor.checkpoint);
    return messages;
  }

  #moveTo(plain: string): void {
    const copy = this.#copy;
    copy.moveTo(plain);
    if (this.converged && this.#hasReadLog) copy.state = onceCurrent(copy.state, Date.now());
  }

  /** Tables that were read a moment ago may already have had the shape that the log gives them only later. */
  #reshapedAhead(): ReadonlySet<string> {
    const { log, filter } = this.#context;
    const reshaped = reshapedAfter(log, this.#cursor.address);
    for (const [schema, table] of this.#pending
      .filter(mayHoldNoticeOrKeylessRow)
      .flatMap((one) => staledBy(one, filter))) {
      if (schema !== null && table !== null) reshaped.add(tableKey({ schema, table }));
    }
    return reshaped;
  }

  #startReload(): void {
    const [context, copy] = [this.#context, this.#copy];
    const { causes, isFirst, stage } = copy.state.reload!;
    const reload = new Reload({
      filter: context.filter,
      stale: new StaleTables(context, causes),
      isFirst,
      onInvalidated: (table) => copy.markStale([causeOf(table)], Date.now()),
    });
    const checkpointOf = (at: RowsStage): string => checkpointsOf(this.#stateAt(at))(copy.plain);
    this.#reloading = { pass: context.startPass(stage, checkpointOf, reload), reload };
    this.#lastReload = reload;
  }

  #stateAt(stage: RowsStage): CopyState["state"] {
    const { state } = this.#copy;
    return { ...state, reload: state.reload && { ...state.reload, stage } };
  }

  async #readTables({ pass, reload }: { pass: Pass; reload: Reload }): Promise<Messages> {
    const [{ feed, log }, copy] = [this.#context, this.#copy];
    if (this.#isHalted) return [];
    // Refuses once retention has taken the start of the replay, since more rows would then be in vain.
    log.segmentAt(this.#cursor.address);
    const read = await pass.read();
    if (typeof read !== "bigint") {
      copy.state = this.#stateAt(pass.stage);
      return read;
    }
    await catchUp(feed, read);
    this.#endPass();
    copy.state = { ...withReloadEnded(copy.state, Date.now()), target: String(read) };
    this.#moveTo(copy.plain);
    const changes = reload.closing();
    return changes.length === 0 ? [] : [outgoing({ type: "snapshot", checkpoint: copy.checkpoint(), changes })];
  }

  #endPass(): void {
    this.pass?.close();
    this.#reloading = undefined;
  }

  async #reopen(): Promise<void> {
    this.#endPass();
    this.#pending = [];
    const cursor = await openCursorFor(this.#context, this.#copy);
    this.#cursor.close();
    this.#cursor = cursor;
    if (this.#isClosed) cursor.close();
  }
}
