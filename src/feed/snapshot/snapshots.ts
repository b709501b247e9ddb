import type { Logger } from "pino";
import { Refusal } from "../../model/errors.ts";
import type { GtidSet } from "../../model/gtid/gtid-set.ts";
import type { SourceAddress } from "../../mysql/address.ts";
import { SessionPool } from "../../mysql/rows/session-pool.ts";
import { catchUp, catchUpWithTables } from "../barrier.ts";
import type { Feed, Snapshots } from "../feed.ts";
import { digestOf } from "../filters/filter-digest.ts";
import type { Filter } from "../filters/filter.ts";
import type { Reader } from "../reader.ts";
import { isBeginning } from "../seek-time.ts";
import type { Share } from "../shares/shares.ts";
import { openSync } from "../sync/open-sync.ts";
import type { Beginning } from "../sync/open-sync.ts";
import { Crowd } from "../sync/pacing.ts";
import type { SyncReader } from "../sync/sync-reader.ts";
import { Bookmarks } from "./bookmarks.ts";
import { explainFailure } from "./failures.ts";
import { Pass } from "./pass.ts";
import type { StartPass } from "./pass.ts";
import { Replay, keepingSnapshot } from "./replay.ts";
import { NO_ROWS_YET, decodeSnapshotCheckpoint } from "./snapshot-checkpoint.ts";
import { SnapshotReader } from "./snapshot-reader.ts";
import { SnapshotSource } from "./snapshot-source.ts";
import { SnapshotTables } from "./snapshot-tables.ts";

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
  readonly #crowd = new Crowd();

  constructor(options: SnapshotOptions) {
    this.#options = options;
    this.#pool = new SessionPool(options.source, options.connections);
  }

  async open(feed: Feed, from: string, filter: Filter): Promise<Reader> {
    if (from === "snapshot") {
      return this.#begin(feed, filter).catch((error: unknown) => {
        throw explainFailure(error);
      });
    }
    if (!filter.sync) return this.#resume(feed, from, filter);
    if (!isBeginning(from)) return this.#openSync(feed, filter, from);
    return this.#openSync(feed, filter, { plain: await feed.checkpointAt(from, filter), isEmpty: false });
  }

  committed({ log }: Feed, share: Share): Promise<GtidSet> {
    return new SnapshotSource(this.#pool, log, share).committed().catch((error: unknown) => {
      throw explainFailure(error, "the source's position");
    });
  }

  async close(): Promise<void> {
    this.#pool.close();
  }

  async #begin(feed: Feed, filter: Filter): Promise<Reader> {
    if (!filter.ops.includes("insert")) {
      throw new Refusal("invalid_request", "A snapshot sends its rows as inserts, so `ops` must include insert.");
    }
    // An older checkpoint would be as right, but the replay would then meet DDL from before the request.
    if (!feed.health.halted) await catchUp(feed, await this.#sourceFor(feed, filter).transactionCount());
    // The checkpoint is fixed first, so that a table is either found by the plan or created in the replay.
    const reader = filter.sync
      ? await this.#openSync(feed, filter, { plain: feed.log.tip!.checkpoint, isEmpty: true })
      : new SnapshotReader(feed, await feed.openCursor("now", filter), this.#passesFor(feed, filter), NO_ROWS_YET);
    if (feed.health.halted) return reader;
    const tables = await reader.pass?.scan.plan(true).catch((error: unknown) => {
      reader.close();
      throw error;
    });
    await catchUpWithTables(feed, tables ?? []);
    for (const warning of reader.pass?.scan.warnings ?? []) this.#options.logger.warn(warning);
    return reader;
  }

  #openSync(feed: Feed, filter: Filter, from: string | Beginning): Promise<SyncReader> {
    return openSync({ feed, filter, startPass: this.#passesFor(feed, filter) }, this.#crowd, from);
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
    // A place that is spelt otherwise was reached with the tables in another order, so all are read again.
    const names = stage.place ? [stage.place.schema, stage.place.table] : [];
    const isPlaced = names.every((name) => feed.capture.spell(name) === name);
    return new SnapshotReader(feed, cursor, this.#passesFor(feed, filter), isPlaced ? stage : NO_ROWS_YET);
  }

  #sourceFor({ log, shares }: Feed, filter: Filter): SnapshotSource {
    return new SnapshotSource(this.#pool, log, shares.of(filter.scope));
  }

  #passesFor(feed: Feed, filter: Filter): StartPass {
    return (stage, checkpointOf, rules) => {
      const [source, snapshotTables] = [
        this.#sourceFor(feed, filter),
        new SnapshotTables(filter, feed.capture, feed.log),
      ];
      return new Pass({ source, snapshotTables, filter, rules, checkpointOf }, this.#bookmarks, stage);
    };
  }
}
