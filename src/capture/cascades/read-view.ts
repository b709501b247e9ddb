import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { Plan } from "../../encode/plan.ts";
import { writeSelectedRow } from "../../encode/row-loop.ts";
import type { GtidSet } from "../../model/gtid/gtid-set.ts";
import { rest } from "../../model/timing/rest.ts";
import type { SourceAddress } from "../../mysql/address.ts";
import { readAtMoment } from "../../mysql/catalogue/reading.ts";
import type { Moment } from "../../mysql/catalogue/reading.ts";
import { describeTable } from "../../mysql/catalogue/table-structure.ts";
import { RawSession } from "../../mysql/rows/raw-session.ts";
import { encodedColumns, selectedValueOf, timeZoneFor, timeZoneHint } from "../../mysql/rows/selection.ts";
import type { SourceQuery } from "../../mysql/source-query.ts";
import { sqlName } from "../../mysql/sql/quoting.ts";
import { ChangeReader, HeldChanges } from "./change-reader.ts";
import { Doubt } from "./doubt.ts";
import type { TablePlan } from "./plan.ts";
import type { Entry } from "./store/copy.ts";

const BATCH_BYTES = 16 << 10;
const PROBE_PERIOD_MS = 100;
/** A probe that takes this much longer than a few round trips is queued behind DDL. */
const PROBE_PATIENCE_MS = 200;
const ROUND_TRIPS = 4;

/** A connection that reads several tables as they were at one moment, and blocks no writer. */
export class ReadView {
  readonly #session: RawSession;
  readonly #side: SourceQuery;
  readonly #patienceMs: number;

  private constructor(session: RawSession, side: SourceQuery, patienceMs: number) {
    this.#session = session;
    this.#side = side;
    this.#patienceMs = patienceMs;
  }

  /** @param side Leads to the server that the stream comes from. Another could have its transactions in another order. */
  static async connect(address: SourceAddress, side: SourceQuery): Promise<ReadView> {
    const session = await RawSession.open(address);
    try {
      const began = performance.now();
      await session.query("SET SESSION transaction_isolation = 'REPEATABLE-READ'");
      const roundTripMs = performance.now() - began;
      const [[ours], [theirs]] = [
        await session.query("SELECT @@server_uuid AS id"),
        await side("SELECT @@server_uuid AS id"),
      ];
      if (ours!.id !== theirs!.id) throw new Doubt("load_failed");
      return new ReadView(session, side, PROBE_PATIENCE_MS + ROUND_TRIPS * roundTripMs);
    } catch (error) {
      session.close();
      throw error;
    }
  }

  get isOpen(): boolean {
    return this.#session.isOpen;
  }

  /** Fixes the moment, in place of any earlier one. */
  async begin(after: GtidSet): Promise<Moment> {
    const { query } = this.#session;
    const moment = await readAtMoment(query, after, () =>
      query("START TRANSACTION WITH CONSISTENT SNAPSHOT").then(() => ({})),
    );
    await query("SAVEPOINT unlocked");
    return moment;
  }

  /** Selects the plan's columns, and no others. */
  async read(plan: TablePlan, onRows: (entries: Entry[], bytes: number) => void): Promise<void> {
    const session = this.#session;
    const structure = await describeTable(session, plan.name);
    const columns = structure.columns.filter(({ name }) => plan.columns.includes(name));
    const key = plan.key.map((column) => plan.columns[column]!);
    const reader = new ChangeReader(
      plan,
      columns.map(({ name }) => name),
      key,
    );
    const timeZone = await timeZoneFor(session, columns);
    const values = columns.map((column) => selectedValueOf(column, timeZone));
    const hint = timeZone === undefined ? "" : `/*+${timeZoneHint(timeZone)} */`;
    const changes = new HeldChanges();
    const reading = new AbortController();
    const handOver = (): void => {
      onRows(reader.entriesOf(changes), changes.out.length);
      changes.clear();
    };
    let encoding: Plan;
    await session
      .read(`SELECT ${hint} ${values.join()} FROM ${sqlName(plan.name)}`, {
        takeTurn: nextTurn,
        fields: (fields) => {
          encoding = new Plan(plan.name, encodedColumns(columns, fields), []);
          void this.#giveWayToDdl(plan, reading.signal);
        },
        row(bytes, start, end) {
          writeSelectedRow(changes, encoding, { bytes, at: start, end });
          if (changes.out.length >= BATCH_BYTES) handOver();
          return true;
        },
      })
      .finally(() => reading.abort());
    handOver();
    // This gives up the table's metadata lock, and keeps the view.
    await session.query("ROLLBACK TO SAVEPOINT unlocked");
  }

  async end(): Promise<void> {
    await this.#session.query("COMMIT");
  }

  close(): void {
    this.#session.close();
  }

  /**
   * DDL waits for our metadata lock, and every later query of the table waits behind that DDL. Seeing who waits takes a
   * privilege or the performance schema, so we send such a query ourselves, and give up the lock if it is held up.
   */
  async #giveWayToDdl({ name }: TablePlan, signal: AbortSignal): Promise<void> {
    for (await rest(PROBE_PERIOD_MS, signal); !signal.aborted; await rest(PROBE_PERIOD_MS, signal)) {
      const probe = this.#side(`SELECT /*+ SET_VAR(lock_wait_timeout = 1) */ 1 FROM ${sqlName(name)} LIMIT 0`);
      const isAnswered = await Promise.race([
        probe.then(
          () => true,
          () => false,
        ),
        this.#runOutOfPatience(),
      ]);
      if (!isAnswered && !signal.aborted) return this.#session.close(new Doubt("gave_way"));
    }
  }

  /** In steps, so that time for which this thread was busy, and could not have heard an answer, counts only once. */
  async #runOutOfPatience(): Promise<false> {
    for (let step = 0; step < ROUND_TRIPS; step++) await sleep(this.#patienceMs / ROUND_TRIPS);
    await nextTurn();
    return false;
  }
}
