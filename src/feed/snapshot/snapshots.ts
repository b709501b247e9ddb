import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { decodeCheckpoint } from "../../model/checkpoint.ts";
import { Refusal } from "../../model/errors.ts";
import type { SourceAddress } from "../../mysql/address.ts";
import { SessionPool } from "../../mysql/rows/session-pool.ts";
import type { Cursor } from "../cursor.ts";
import type { Feed, Snapshots } from "../feed.ts";
import { digestOf } from "../filters/filter-digest.ts";
import type { Filter } from "../filters/filter.ts";
import type { Reader } from "../reader.ts";
import { Bookmarks } from "./bookmarks.ts";
import { Catalog } from "./catalog.ts";
import { explainFailure } from "./failures.ts";
import { Replay, keepingSnapshot } from "./replay.ts";
import { decodeSnapshotCheckpoint, isSnapshotCheckpoint } from "./snapshot-checkpoint.ts";
import { SnapshotReader } from "./snapshot-reader.ts";
import type { SnapshotContext } from "./snapshot-reader.ts";
import { SnapshotSource } from "./snapshot-source.ts";

/** How long a new snapshot waits for the log to reach the present. */
const CATCH_UP_MS = 3000;
const RETRY_MS = 5;

interface SnapshotOptions {
  readonly source: SourceAddress;
  readonly connections: number;
  readonly logger: Logger;
}

/** Snapshots without locks: fix a checkpoint, read the rows by key, then replay the log from that checkpoint. */
export class MysqlSnapshots implements Snapshots {
  readonly #options: SnapshotOptions;
  readonly #pool: SessionPool;
  readonly #bookmarks = new Bookmarks();

  constructor(options: SnapshotOptions) {
    this.#options = options;
    this.#pool = new SessionPool(options.source, options.connections);
  }

  owns(from: string): boolean {
    return from === "snapshot" || isSnapshotCheckpoint(from);
  }

  async open(feed: Feed, from: string, filter: Filter): Promise<Reader> {
    if (from !== "snapshot") return this.#resume(feed, from, filter);
    return this.#begin(feed, filter).catch((error: unknown) => {
      throw explainFailure(error);
    });
  }

  async close(): Promise<void> {
    this.#pool.close();
  }

  async #begin(feed: Feed, filter: Filter): Promise<Reader> {
    if (!filter.ops.includes("insert")) {
      throw new Refusal("invalid_request", "A snapshot sends its rows as inserts, so `ops` must include insert.");
    }
    const source = new SnapshotSource(this.#pool, feed.log);
    if (!feed.health.halted) await catchUp(feed, await source.transactionCount());
    // The checkpoint is fixed first, so that a table is either found by the plan or created in the replay.
    const context = this.#contextOf(feed, await feed.openCursor("now", filter), source);
    const reader = new SnapshotReader(context, { rows: 0, estimate: 0 });
    if (feed.health.halted) return reader;
    await reader.scan.plan().catch((error: unknown) => {
      reader.close();
      throw error;
    });
    for (const warning of reader.warnings) this.#options.logger.warn(warning);
    return reader;
  }

  async #resume(feed: Feed, from: string, filter: Filter): Promise<Reader> {
    const position = decodeSnapshotCheckpoint(from);
    if (position.filter !== digestOf(filter)) {
      throw new Refusal(
        "invalid_request",
        "Until it converges, a snapshot resumes only with the `tables`, `ops`, `columns`, `changed`, `where` and token scope that it began with.",
      );
    }
    const cursor = await feed.openCursor(position.plain, filter).catch((error: unknown) => {
      throw keepingSnapshot(error, position);
    });
    const { stage } = position;
    if ("target" in stage) return new Replay(feed, cursor, position.filter, BigInt(stage.target));
    const context = this.#contextOf(feed, cursor, new SnapshotSource(this.#pool, feed.log));
    // A place that is spelt otherwise was reached with the tables in another order, so all are read again.
    const isPlaced = stage.place === undefined || context.catalog.spellsAlike(stage.place);
    return new SnapshotReader(context, isPlaced ? stage : { rows: 0, estimate: 0 });
  }

  #contextOf(feed: Feed, cursor: Cursor, source: SnapshotSource): SnapshotContext {
    const catalog = new Catalog(cursor.filter, feed.capture, feed.log);
    return { feed, cursor, filter: digestOf(cursor.filter), source, catalog, bookmarks: this.#bookmarks };
  }
}

/** An older checkpoint would be as right, but an ALTER from before the request would then invalidate the snapshot. */
async function catchUp({ log, health }: Feed, count: bigint): Promise<void> {
  const deadline = Date.now() + CATCH_UP_MS;
  while (decodeCheckpoint(log.tip!.checkpoint).count < count && !health.halted && Date.now() < deadline) {
    await sleep(RETRY_MS);
  }
}
