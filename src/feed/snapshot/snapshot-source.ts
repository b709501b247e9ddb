import { setTimeout as sleep } from "node:timers/promises";
import type { Log } from "../../log/log.ts";
import type { KnownExclusions } from "../../model/capture-state.ts";
import { decodeCheckpoint } from "../../model/checkpoint.ts";
import { Refusal } from "../../model/errors.ts";
import type { GtidSet } from "../../model/gtid/gtid-set.ts";
import { readCommitting, readExecuted, waitForExecuted } from "../../mysql/gtid-variables.ts";
import type { Claim } from "../../mysql/rows/admission.ts";
import type { RawSession } from "../../mysql/rows/raw-session.ts";
import type { SessionPool } from "../../mysql/rows/session-pool.ts";
import { Holding } from "../shares/memory.ts";
import type { Share } from "../shares/shares.ts";
import type { Chunk } from "./chunk.ts";
import type { TableReader } from "./table-reader.ts";

const VISIBILITY_SECONDS = 5;
const COMMIT_SECONDS = 1;
/** How long a snapshot waits for the log, if columns are excluded, and how often it looks. */
const LOG_WAIT = { MOST_MS: 30_000, EVERY_MS: 2 } as const;

/** One snapshot's access to MySQL. Whatever it reads is at least as new as the log was when it began. */
export class SnapshotSource {
  readonly #pool: SessionPool;
  readonly #log: Log;
  readonly #share: Share;
  readonly #claim: Claim;
  /** The latest chunk. */
  readonly #holding: Holding;
  readonly #abort = new AbortController();
  readonly #caughtUp = new WeakSet<RawSession>();

  constructor(pool: SessionPool, log: Log, share: Share) {
    this.#pool = pool;
    this.#log = log;
    this.#share = share;
    this.#claim = { user: share, isLimited: share.id !== undefined };
    this.#holding = new Holding(share.memory);
  }

  /** The binary log runs ahead of what SELECT sees, and after a failover each connection may lead to another server. */
  use<T>(work: (session: RawSession) => Promise<T>, table?: string): Promise<T> {
    return this.#pool.use(
      this.#abort.signal,
      async (session) => {
        if (
          !this.#caughtUp.has(session) &&
          !(await waitForExecuted(session.query, this.#log.tip!.gtidSet, VISIBILITY_SECONDS))
        ) {
          throw new Refusal("unavailable", "MySQL does not show all the transactions that the gateway has read.");
        }
        this.#caughtUp.add(session);
        return work(session);
      },
      { ...this.#claim, table },
    );
  }

  /** Reads the next chunk once the token has room for it. Its memory counts until the next, or `releaseChunk`. */
  async readChunk(reader: TableReader, table: string): Promise<Chunk> {
    const [share, holding, { signal }] = [this.#share, this.#holding, this.#abort];
    const read = async (session: RawSession): Promise<Chunk | undefined> => {
      // Others may have taken the room while this waited for a connection.
      if (!holding.mayGrow) return undefined;
      const takeTurn = share.isPaced ? () => this.turn() : undefined;
      const chunk = await reader.read(session, share.isPaced || !share.memory.hasPlenty, takeTurn);
      const { bytes, length } = chunk.changes.out;
      // The chunk before it is still there, and messages are a copy.
      if (!signal.aborted) holding.keepWorkingOn([bytes], bytes.length + length);
      return chunk;
    };
    for (; ; await share.memory.waitForRoom()) {
      signal.throwIfAborted();
      const chunk = holding.mayGrow ? await this.use(read, table) : undefined;
      if (chunk) return chunk;
    }
  }

  releaseChunk(): void {
    this.#holding.release();
  }

  /** For the work of turning a chunk into messages. */
  turn(): Promise<void> {
    return this.#share.turn(false);
  }

  /** How many transactions the source has, counting every one whose rows could have been read so far. */
  async transactionCount(): Promise<bigint> {
    return (await this.committed()).count;
  }

  /** Rows can be read a moment before their transaction is in `gtid_executed`, so commits under way are waited for. */
  committed(): Promise<GtidSet> {
    return this.#pool.use(
      this.#abort.signal,
      async ({ query }) => {
        await waitForExecuted(query, await readCommitting(query), COMMIT_SECONDS);
        return readExecuted(query);
      },
      this.#claim,
    );
  }

  /** Which columns are excluded depends on every rename that the source has made, and only the log knows of those. */
  async untilExclusionsKnown(): Promise<void> {
    const log = this.#log;
    if (log.excluded.isEmpty) return;
    const count = await this.transactionCount();
    const isKnown = (known: KnownExclusions | undefined): boolean =>
      known !== undefined &&
      decodeCheckpoint(known.checkpoint).count >= count &&
      String(known.confirmed.toSorted()) === String(log.excluded.patterns);
    for (
      const deadline = Date.now() + LOG_WAIT.MOST_MS;
      !isKnown(log.knownExclusions);
      await sleep(LOG_WAIT.EVERY_MS)
    ) {
      this.#abort.signal.throwIfAborted();
      if (Date.now() > deadline) {
        throw new Refusal("unavailable", "The gateway is too far behind MySQL to know which columns to exclude.");
      }
    }
  }

  /** Drops the work that still waits for a connection. */
  close(): void {
    this.releaseChunk();
    this.#abort.abort(new Refusal("unavailable", "The snapshot was closed."));
  }
}
