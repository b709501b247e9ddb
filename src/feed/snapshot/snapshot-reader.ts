import type { Outgoing } from "../../model/layout/outgoing.ts";
import type { Cursor } from "../cursor.ts";
import type { Feed } from "../feed.ts";
import type { Reader } from "../reader.ts";
import type { Bookmarks } from "./bookmarks.ts";
import type { Catalog } from "./catalog.ts";
import { explainFailure } from "./failures.ts";
import { Replay } from "./replay.ts";
import { Scan } from "./scan.ts";
import type { Step } from "./scan.ts";
import { encodeSnapshotCheckpoint } from "./snapshot-checkpoint.ts";
import type { RowsStage } from "./snapshot-checkpoint.ts";
import type { SnapshotSource } from "./snapshot-source.ts";

export interface SnapshotContext {
  readonly feed: Feed;
  /** Where the replay will start. */
  readonly cursor: Cursor;
  /** The digest of the cursor's filter. */
  readonly filter: number;
  readonly source: SnapshotSource;
  readonly catalog: Catalog;
  readonly bookmarks: Bookmarks;
}

/** The rows of a snapshot, and then its replay. It asks nothing of MySQL until it is read. */
export class SnapshotReader implements Reader {
  readonly scan: Scan;
  readonly #context: SnapshotContext;
  readonly #steps: AsyncGenerator<Step, bigint>;
  #stage: RowsStage;
  #isAsking = false;
  #arrived: IteratorResult<Step, bigint> | { readonly error: unknown } | undefined;
  #interrupt: (() => void) | undefined;
  #replay: Replay | undefined;

  constructor(context: SnapshotContext, stage: RowsStage) {
    const { source, catalog, bookmarks } = (this.#context = context);
    this.#stage = stage;
    this.scan = new Scan(
      { source, catalog, filter: context.cursor.filter, checkpointOf: (at) => this.#encode(at) },
      stage,
    );
    this.#steps = this.scan.steps(bookmarks.find(stage.bookmark) ?? stage.place);
  }

  get warnings(): readonly string[] {
    return this.#context.catalog.warnings;
  }

  get checkpoint(): string {
    return this.#replay?.checkpoint ?? this.#encode(this.#stage);
  }

  /** A halted feed cannot vouch for its source, so no more rows are read from it. */
  get atTip(): boolean {
    return this.#replay?.atTip ?? this.#context.feed.health.halted !== undefined;
  }

  get converged(): boolean {
    return this.#replay?.converged ?? false;
  }

  get midTransaction(): boolean {
    return this.#replay?.midTransaction ?? false;
  }

  get address(): number {
    return this.#context.cursor.address;
  }

  read(): Promise<readonly Outgoing[]> {
    return this.#replay?.read() ?? this.#readRows();
  }

  wait(): Promise<void> {
    return this.#replay?.wait() ?? Promise.resolve();
  }

  /** Also ends a read that waits for MySQL, so that a slow query holds up no checkpoint and no shutdown. */
  wake(): void {
    this.#interrupt?.();
    this.#context.cursor.wake();
  }

  close(): void {
    this.#interrupt?.();
    this.#context.source.close();
    this.#context.cursor.close();
  }

  async #readRows(): Promise<readonly Outgoing[]> {
    const { feed, cursor, filter } = this.#context;
    if (this.atTip) return [];
    // Refuses once retention has taken the start of the replay, since more rows would then be in vain.
    feed.log.segmentAt(cursor.address);
    if (!this.#isAsking) void this.#ask();
    if (this.#arrived === undefined) await new Promise<void>((resolve) => (this.#interrupt = resolve));
    const arrived = this.#arrived;
    if (arrived === undefined) return [];
    if ("error" in arrived) throw explainFailure(arrived.error);
    if (arrived.done) {
      this.#replay = new Replay(feed, cursor, filter, arrived.value);
      return this.#replay.read();
    }
    [this.#isAsking, this.#arrived] = [false, undefined];
    const { stage, unseen, messages } = arrived.value;
    this.#stage = unseen ? { ...stage, bookmark: this.#context.bookmarks.add(unseen) } : stage;
    return messages;
  }

  async #ask(): Promise<void> {
    this.#isAsking = true;
    this.#arrived = await this.#steps.next().catch((error: unknown) => ({ error }));
    this.#interrupt?.();
  }

  #encode(stage: RowsStage): string {
    return encodeSnapshotCheckpoint({ plain: this.#context.cursor.checkpoint, filter: this.#context.filter, stage });
  }
}
