import { Undecodable } from "../../model/bytes/byte-reader.ts";
import type { CaptureState } from "../../model/capture-state.ts";
import { Halt } from "../../model/halts.ts";
import type { Statement } from "../../mysql/sql/statement.ts";
import { Cascades } from "../cascades/cascades.ts";
import type { CascadeOptions } from "../cascades/cascades.ts";
import { EventType, HEADER, isOnePhaseCommit, isRowsEvent } from "../events/event.ts";
import type { BinlogEvent } from "../events/event.ts";
import { payloadEvents } from "../events/payload.ts";
import { isBegin } from "../events/query-event.ts";
import { readStatement } from "../events/statement.ts";
import type { ExclusionGuard } from "../exclusions/exclusion-guard.ts";
import { HeldValues } from "../exclusions/held-values.ts";
import type { TableRecorder } from "../tables/table-recorder.ts";
import { Changes } from "./changes.ts";
import type { HeldEvents } from "./held-events.ts";
import { PassedWrites } from "./passed-writes.ts";
import { PreparedTransactions } from "./prepared-transactions.ts";
import type { Prepared } from "./prepared-transactions.ts";
import { TemporaryTables } from "./temporary-tables.ts";
import type { TransactionSink } from "./transaction-sink.ts";

export interface AssemblerOptions extends CascadeOptions {
  /** Holds nothing that is not durable when the assembler is made. */
  readonly sink: TransactionSink;
  /** As of the end of the log. */
  readonly state?: CaptureState;
  readonly recorder: TableRecorder;
  readonly exclusions: ExclusionGuard;
  /** Hears of DDL, other than on temporary tables, and of when it began. */
  readonly onStatement?: (statement: Statement, startedAt: number) => void;
  readonly xaDirectory: string;
}

/**
 * - `closed`: between transactions.
 * - `opened`: after a GTID. A statement here is the whole transaction, unless it is BEGIN or XA START.
 * - `grouped`: inside either of those, up to the terminator.
 * - `ended`: after the last event, until the commit.
 */
type Phase = "closed" | "opened" | "grouped" | "ended";

/** The server's promise that a reader which does not know the event may skip it. */
const IGNORABLE_FLAG = 0x80;

const misplaced = (): Halt => new Halt("unsupported_event", "The events of a transaction are out of order.");

/** Finds where transactions end, and hands what they hold to the sink. One serves one connection. */
export class Assembler {
  readonly #options: AssemblerOptions;
  readonly #sink: TransactionSink;
  readonly #cascades: Cascades;
  readonly #changes: Changes;
  readonly #prepared: PreparedTransactions;
  readonly #temporaryTables: TemporaryTables;
  readonly #passedWrites: PassedWrites;
  #isStateChanged = false;
  #phase: Phase = "closed";
  /** The XA transaction whose events are arriving. They are held undecoded, so one that is rolled back never halts. */
  #xa: { readonly prepared: Prepared; readonly values: HeldValues } | undefined;

  constructor(options: AssemblerOptions) {
    this.#options = options;
    this.#sink = options.sink;
    this.#temporaryTables = new TemporaryTables(options.state?.temporaryTables ?? [], this.#onStateChange);
    this.#passedWrites = new PassedWrites(options.state?.passedWrites, this.#onStateChange);
    this.#cascades = new Cascades(options);
    this.#changes = new Changes(options, this.#temporaryTables, this.#passedWrites, this.#cascades);
    this.#prepared = new PreparedTransactions(options.xaDirectory, options.sink.count, options.state?.prepared);
  }

  get isOpen(): boolean {
    return this.#phase !== "closed";
  }

  /** Call at a GTID event. */
  begin(): void {
    if (this.isOpen) throw new Halt("unsupported_event", "A transaction began before the last one ended.");
    this.#phase = "opened";
    this.#changes.begin();
  }

  /** Gives a promise only when it must ask the source something. Await it before the next event. */
  accept(event: BinlogEvent): Promise<void> | undefined {
    const preparing = this.#phase === "opened" ? this.#cascades.begin() : undefined;
    if (preparing !== undefined) return preparing.then(() => this.accept(event));
    try {
      if (event.type !== EventType.TRANSACTION_PAYLOAD) this.#take(event);
      else for (const inner of payloadEvents(event)) this.#take(inner);
    } catch (error) {
      if (!(error instanceof Undecodable)) throw error;
      throw new Halt("unsupported_event", `An event cannot be read: ${error.message}.`, { eventType: event.type });
    }
    if (this.#phase !== "ended") return undefined;

    const finishing = this.#changes.finish();
    if (finishing !== undefined) return finishing.then(this.#commit);
    this.#commit();
    return undefined;
  }

  /** Call before committed transactions leave for the log, which must keep all of them or none. */
  beforeFlush(): void {
    this.#prepared.save(this.#sink.count);
    this.#cascades.beforeFlush();
  }

  /** Call when the log durably holds this many GTIDs. */
  onDurable(count: bigint): void {
    this.#prepared.release(count);
  }

  /** Call now and then, once the source is known to be the right one. */
  onPause(): void {
    this.#cascades.onPause();
  }

  /** Tells the log what must be remembered, if that has changed. Call it between transactions. */
  recordState(): void {
    const { exclusions } = this.#options;
    if (!this.#isStateChanged && !exclusions.isChanged) return;
    this.#isStateChanged = exclusions.isChanged = false;
    const [prepared, temporaryTables] = [this.#prepared.list(), this.#temporaryTables.list()];
    this.#sink.recordState({
      prepared,
      temporaryTables,
      passedWrites: this.#passedWrites.state,
      exclusions: exclusions.state,
    });
  }

  /** Call with the time at which the server started, at each file that it has begun since. */
  onServerStart(time: number): void {
    this.#temporaryTables.onServerStart(time);
  }

  readonly #onStateChange = (): void => {
    this.#isStateChanged = true;
  };

  readonly #commit = (): void => {
    this.#phase = "closed";
    this.recordState();
    this.#sink.commit();
    this.#cascades.end();
  };

  #take(event: BinlogEvent): void {
    if (this.#phase === "closed" || this.#phase === "ended") return skipOrHalt(event);
    if (this.#xa !== undefined) return this.#hold(this.#xa.prepared, this.#xa.values, event);
    switch (event.type) {
      case EventType.QUERY:
      case EventType.EXECUTE_LOAD_QUERY:
        return isBegin(event) ? this.#move("opened", "grouped") : this.#takeStatement(event);
      case EventType.XID:
        return this.#move("grouped", "ended");
      case EventType.TABLE_MAP:
        return this.#changes.mapTable(event);
      default:
        return isRowsEvent(event) ? this.#changes.addRows(event) : skipOrHalt(event);
    }
  }

  #move(from: Phase, to: Phase): void {
    if (this.#phase !== from) throw misplaced();
    this.#phase = to;
  }

  #takeStatement(event: BinlogEvent): void {
    const { statement, text, query } = readStatement(event, this.#options);
    const count = this.#sink.count + 1n;
    switch (statement.kind) {
      case "begin":
        return this.#move("opened", "grouped");
      case "commit":
        this.#changes.endWithoutXid();
        return this.#move("grouped", "ended");
      case "rollback":
        this.#changes.rollBack();
        return this.#move("grouped", "ended");
      case "savepoint":
        return this.#changes.setSavepoint(statement.name);
      case "rollback_to":
        return this.#changes.rollBack(statement.name);
      case "xa_start":
        this.#move("opened", "grouped");
        this.#xa = {
          prepared: this.#prepared.start(statement.xid, count),
          values: new HeldValues(this.#options.exclusions, this.#options),
        };
        return;
      case "xa_end":
        return;
      case "xa_commit":
        this.#move("opened", "grouped");
        this.#onStateChange();
        return this.#replay(this.#prepared.settle(statement.xid, count));
      case "xa_rollback":
        this.#move("opened", "ended");
        this.#prepared.settle(statement.xid, count);
        return this.#onStateChange();
      case "ddl":
        if (this.#temporaryTables.follow(query, statement)) break;
        this.#changes.addDdl(statement, text, query);
        this.#afterDefinition(statement, query.startedAt);
        break;
      case "write":
        this.#changes.addLoggedWrite(statement.tables, text, query);
        break;
      case "inert":
        this.#changes.forgetIndirections();
        this.#afterDefinition(statement, query.startedAt);
    }
    if (this.#phase === "opened") this.#phase = "ended";
  }

  #afterDefinition(statement: Statement, startedAt: number): void {
    if (this.#passedWrites.areDoubtedBy(statement, this.#sink.count)) this.#cascades.noteUnknownChanges();
    this.#options.onStatement?.(statement, startedAt);
  }

  #hold(xa: Prepared, values: HeldValues, event: BinlogEvent): void {
    const kind = event.type === EventType.QUERY ? readStatement(event, this.#options).statement.kind : undefined;
    const isRolledBack = kind === "xa_rollback" || kind === "rollback";
    if (event.type !== EventType.XA_PREPARE && !isRolledBack) {
      const erased = values.erase(event);
      return erased && xa.held.add(erased);
    }

    this.#xa = undefined;
    if (!isRolledBack && !isOnePhaseCommit(event)) {
      this.#prepared.prepare(xa);
      this.#onStateChange();
      return this.#move("grouped", "ended");
    }
    this.#replay(xa.held);
    xa.held.discard();
    if (isRolledBack) this.#changes.rollBack();
  }

  #replay(held: HeldEvents | undefined): void {
    if (held === undefined) throw new Halt("data_gap", "An XA transaction committed whose prepare was never seen.");
    for (const event of held.events()) this.#take(event);
    this.#move("grouped", "ended");
  }
}

/** Passes over an event that cannot hold a change. */
function skipOrHalt({ type, bytes, start }: BinlogEvent): void {
  switch (type) {
    // What a statement needs in order to be run again. The statement itself follows, and is judged.
    case EventType.INTVAR:
    case EventType.RAND:
    case EventType.USER_VAR:
    case EventType.BEGIN_LOAD_QUERY:
    case EventType.APPEND_BLOCK:
    case EventType.DELETE_FILE:
    // The text behind rows, and Group Replication's bookkeeping.
    case EventType.ROWS_QUERY:
    case EventType.TRANSACTION_CONTEXT:
    case EventType.VIEW_CHANGE:
      return;
    case EventType.INCIDENT:
      throw new Halt("data_gap", "The source reports that it left changes out of its binary log.");
    default:
      if ((bytes.readUInt16LE(start + HEADER.FLAGS) & IGNORABLE_FLAG) !== 0) return;
      throw new Halt("unsupported_event", "An event is of an unknown type, or out of place.", { eventType: type });
  }
}
