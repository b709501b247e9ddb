import type { Cursor } from "../cursor.ts";
import type { Feed } from "../feed.ts";
import { digestOf } from "../filters/filter-digest.ts";
import type { Messages, Reader } from "../reader.ts";
import type { Pass, StartPass } from "./pass.ts";
import { Replay } from "./replay.ts";
import { encodeSnapshotCheckpoint } from "./snapshot-checkpoint.ts";
import type { RowsStage } from "./snapshot-checkpoint.ts";

/** The rows of a snapshot, and then its replay. */
export class SnapshotReader implements Reader {
  readonly pass: Pass;
  readonly #feed: Feed;
  /** Where the replay will start. */
  readonly #cursor: Cursor;
  /** The digest of the cursor's filter. */
  readonly #filter: number;
  #replay: Replay | undefined;

  constructor(feed: Feed, cursor: Cursor, startPass: StartPass, stage: RowsStage) {
    this.#feed = feed;
    this.#cursor = cursor;
    this.#filter = digestOf(cursor.filter);
    this.pass = startPass(stage, (at) => this.#encode(at));
  }

  get warnings(): readonly string[] {
    return this.pass.scan.warnings;
  }

  get checkpoint(): string {
    return this.#replay?.checkpoint ?? this.#encode(this.pass.stage);
  }

  /** A halted feed cannot vouch for its source, so no more rows are read from it. */
  get atTip(): boolean {
    return this.#replay?.atTip ?? this.#feed.health.halted !== undefined;
  }

  get converged(): boolean {
    return this.#replay?.converged ?? false;
  }

  get midTransaction(): boolean {
    return this.#replay?.midTransaction ?? false;
  }

  get address(): number {
    return this.#cursor.address;
  }

  read(): Promise<Messages> {
    return this.#replay?.read() ?? this.#readRows();
  }

  wait(): Promise<void> {
    return this.#replay?.wait() ?? Promise.resolve();
  }

  wake(): void {
    this.pass.wake();
    this.#cursor.wake();
  }

  close(): void {
    this.pass.close();
    this.#cursor.close();
  }

  async #readRows(): Promise<Messages> {
    if (this.atTip) return [];
    // Refuses once retention has taken the start of the replay, since more rows would then be in vain.
    this.#feed.log.segmentAt(this.#cursor.address);
    const read = await this.pass.read();
    if (typeof read !== "bigint") return read;
    this.#replay = new Replay(this.#feed, this.#cursor, this.#filter, read);
    return this.#replay.read();
  }

  #encode(stage: RowsStage): string {
    return encodeSnapshotCheckpoint({ plain: this.#cursor.checkpoint, filter: this.#filter, stage });
  }
}
