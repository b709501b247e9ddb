import { escape } from "mysql2";
import type { Log } from "../../log/log.ts";
import { Refusal } from "../../model/errors.ts";
import { Fingerprint } from "../../model/gtid/fingerprint.ts";
import { readCommitting, readExecuted } from "../../mysql/gtid-variables.ts";
import type { RawSession } from "../../mysql/rows/raw-session.ts";
import type { SessionPool } from "../../mysql/rows/session-pool.ts";

const VISIBILITY_SECONDS = 5;
const COMMIT_SECONDS = 1;

/** One snapshot's access to MySQL. Whatever it reads is at least as new as the log was when it began. */
export class SnapshotSource {
  readonly #pool: SessionPool;
  readonly #log: Log;
  readonly #abort = new AbortController();
  readonly #caughtUp = new WeakSet<RawSession>();

  constructor(pool: SessionPool, log: Log) {
    this.#pool = pool;
    this.#log = log;
  }

  /** The binary log runs ahead of what SELECT sees, and after a failover each connection may lead to another server. */
  use<T>(work: (session: RawSession) => Promise<T>): Promise<T> {
    return this.#pool.use(this.#abort.signal, async (session) => {
      if (
        !this.#caughtUp.has(session) &&
        !(await waitFor(session, String(this.#log.tip!.gtidSet), VISIBILITY_SECONDS))
      ) {
        throw new Refusal("unavailable", "MySQL does not show all the transactions that the gateway has read.");
      }
      this.#caughtUp.add(session);
      return work(session);
    });
  }

  /** How many transactions the source has, counting every one whose rows could have been read so far. */
  transactionCount(): Promise<bigint> {
    return this.#pool.use(this.#abort.signal, async (session) => {
      const query = session.query.bind(session);
      await waitFor(session, String(await readCommitting(query)), COMMIT_SECONDS);
      return new Fingerprint(await readExecuted(query)).count;
    });
  }

  /** Drops the work that still waits for a connection. */
  close(): void {
    this.#abort.abort(new Refusal("unavailable", "The snapshot was closed."));
  }
}

async function waitFor(session: RawSession, gtids: string, seconds: number): Promise<boolean> {
  if (gtids === "") return true;
  const [row] = await session.query(`SELECT WAIT_FOR_EXECUTED_GTID_SET(${escape(gtids)}, ${seconds}) AS late`);
  return row!.late === "0";
}
