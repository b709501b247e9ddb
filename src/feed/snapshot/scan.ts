import { Refusal } from "../../model/errors.ts";
import { snapshotMessage } from "../../model/layout/outgoing.ts";
import type { Outgoing } from "../../model/layout/outgoing.ts";
import type { TableChange } from "../../model/messages.ts";
import type { TableName } from "../../model/table-name.ts";
import { displayName } from "../../model/table-name.ts";
import type { TableStructure } from "../../mysql/catalogue/table-structure.ts";
import type { RawSession } from "../../mysql/rows/raw-session.ts";
import type { Filter } from "../filters/filter.ts";
import type { TableFilter } from "../filters/table-filter.ts";
import type { Messages } from "../reader.ts";
import { mangled } from "../sealed-checkpoint.ts";
import type { ChangeList, Chunk } from "./chunk.ts";
import { explainFailure, invalidated, refusesValue } from "./failures.ts";
import { selectRows } from "./select-rows.ts";
import type { ScanPlace, RowsStage } from "./snapshot-checkpoint.ts";
import type { SnapshotSource } from "./snapshot-source.ts";
import { compareNames } from "./snapshot-tables.ts";
import type { SnapshotTables } from "./snapshot-tables.ts";
import { TableReader } from "./table-reader.ts";
import { WalkPlanner } from "./walk.ts";
import type { Walk } from "./walk.ts";

/** A message ends with the row that takes it to either limit. */
const [MESSAGE_ROWS, MESSAGE_BYTES] = [500, 256 << 10];

/** A place that sorts before every table. */
const PAST_OPENING: ScanPlace = { schema: "", table: "" };

/** What one chunk gave. */
export interface Step {
  readonly messages: Messages;
  /** Where the subscriber is once it has them. */
  readonly stage: RowsStage;
  /** Where the scan is, if that is at a row which the subscriber may not see. */
  readonly unseen?: ScanPlace;
}

/**
 * The hooks that make a scan a reload. Without them it reads every subscribed table, sends only rows, and ends at any
 * DDL.
 */
export interface ScanRules {
  /** Of the subscribed tables, those to read. */
  choose(session: RawSession, subscribed: readonly TableName[]): Promise<readonly TableName[]>;
  /** The changes that come before all tables. */
  opening(): TableChange[];
  /** The changes that come before and after a table's rows. */
  around(structure: TableStructure): [TableChange, TableChange];
  /** The table was renamed, dropped or altered, and the scan goes on with the next. */
  onInvalidated(table: TableName): void;
}

export interface ScanContext {
  readonly source: SnapshotSource;
  readonly snapshotTables: SnapshotTables;
  readonly filter: Filter;
  readonly rules?: ScanRules;
  readonly checkpointOf: (stage: RowsStage) => string;
}

/** Goes through the subscribed tables, one chunk at a time. */
export class Scan {
  readonly #context: ScanContext;
  #stage: RowsStage;
  #tables: readonly TableName[] | undefined;

  constructor(context: ScanContext, { place, rows, estimate }: RowsStage) {
    this.#context = context;
    this.#stage = { place, rows, estimate };
  }

  /** Once the tables are found: what the scan may lack. */
  get warnings(): readonly string[] {
    return this.#context.snapshotTables.warnings;
  }

  /** Finds the tables. @param isStrict Whether to refuse, before the first row, a scan that could not be finished. */
  async plan(isStrict = !this.#context.rules): Promise<readonly TableName[]> {
    const { source, snapshotTables, rules } = this.#context;
    if (this.#tables === undefined) await source.untilExclusionsKnown();
    return (this.#tables ??= await source.use(async (session) => {
      const subscribed = await snapshotTables.list(session);
      const tables = (await rules?.choose(session, subscribed)) ?? subscribed;
      if (this.#stage.place !== undefined) return tables;
      if (isStrict) await snapshotTables.check(session, subscribed);
      this.#stage = { rows: 0, estimate: await snapshotTables.estimate(session, tables) };
      return tables;
    }));
  }

  /** Ends with the number of transactions that the log must reach to agree with the rows. */
  async *steps(from: ScanPlace | undefined): AsyncGenerator<Step, bigint> {
    const tables = await this.plan();
    const opening = this.#stage.place === undefined ? this.#context.rules?.opening() : undefined;
    if (opening?.length) yield this.#rowlessStep(PAST_OPENING, 0, opening);
    if (from?.after && !tables.some((table) => compareNames(table, from) === 0)) {
      this.#passOver(from, invalidated(displayName(from)));
    }
    for (const [index, table] of tables.entries()) {
      const order = from ? compareNames(table, from) : 1;
      if (order < 0 || (order === 0 && !from?.after)) continue;
      try {
        yield* this.#readTable(table, index, order === 0 ? from?.after : undefined);
      } catch (error) {
        this.#passOver(table, explainFailure(error, displayName(table)));
        yield this.#rowlessStep(table, index + 1);
      }
    }
    return this.#context.source.transactionCount();
  }

  /** Throws the failure, unless the table is to be read again later. */
  #passOver(table: TableName, failure: unknown): void {
    const { rules } = this.#context;
    if (!rules || !(failure instanceof Refusal) || failure.code !== "snapshot_invalidated") throw failure;
    rules.onInvalidated(table);
  }

  async *#readTable(table: TableName, index: number, after: ScanPlace["after"]): AsyncGenerator<Step> {
    const { source, snapshotTables, filter, rules } = this.#context;
    const name = displayName(table);
    await source.untilExclusionsKnown();
    const structure = await source.use((session) => snapshotTables.describe(session, table), name);
    if (after && after.index === undefined && after.shape !== structure.digest) throw invalidated(displayName(table));
    const tableFilter = snapshotTables.filterFor(structure);
    // There was no table without a key at the start. The log has all of one made since, or the ALTER that took its key.
    if (structure.key.length === 0) return yield this.#rowlessStep(table, index + 1);
    const around = rules?.around(structure);
    if (!tableFilter.canMatch) return yield this.#rowlessStep(table, index + 1, around);
    const walk = await source.use(
      (session) => new WalkPlanner(structure, filter, tableFilter).plan(session, after),
      name,
    );
    const reader = new TableReader(
      walk,
      after?.key.map((field) => (field === null ? null : Buffer.from(field, "base64"))),
    );
    const fetchChunk = async (): Promise<Chunk> => {
      const chunk = await source.readChunk(reader, name);
      await source.untilExclusionsKnown();
      snapshotTables.assertNoneExcluded(walk.structure);
      return chunk;
    };
    const first = fetchChunk().catch((error: unknown) => {
      throw after && refusesValue(error) ? mangled() : error;
    });
    for (let next: Promise<Chunk> | undefined = first; next !== undefined;) {
      const chunk: Chunk = await next;
      // MySQL works on the next chunk while this one is sent. The subscriber may leave before it hears of a failure.
      next = chunk.isLast ? undefined : fetchChunk();
      next?.catch(() => {});
      await source.turn();
      yield this.#toStep(walk, tableFilter, index, chunk, around);
    }
    source.releaseChunk();
  }

  #toStep(
    { structure: { schema, table }, digest, orderedBy }: Walk,
    tableFilter: TableFilter,
    index: number,
    chunk: Chunk,
    [before, after]: readonly TableChange[] = [],
  ): Step {
    const selected = selectRows(chunk.changes, tableFilter);
    const { changes } = selected;
    const placeAfter = (row: number): ScanPlace => ({
      schema,
      table,
      after: {
        shape: digest,
        index: orderedBy,
        key: chunk.keyOf(row).map((field) => field && field.toString("base64")),
      },
    });
    // What comes before the rows goes with the first of them, so that every message has a checkpoint of its own.
    const opening = (): TableChange | undefined =>
      this.#stage.place && compareNames(this.#stage.place, { schema, table }) === 0 ? undefined : before;
    if (chunk.isLast && changes.length === 0)
      return this.#rowlessStep({ schema, table }, index + 1, [opening(), after]);
    const messages: Outgoing[] = [];
    for (let first = 0, end = 0; first < changes.length; first = end) {
      end = endOfMessage(changes, first);
      const endsTable = chunk.isLast && end === changes.length;
      const place = endsTable ? { schema, table } : placeAfter(selected.rowOf(end - 1));
      const json = changes.out.bytes.subarray(changes.start(first), changes.end(end - 1));
      const pieces = [...asJson([opening()]), json, ...asJson([endsTable ? after : undefined])];
      this.#stage = { ...this.#stage, place, rows: this.#stage.rows + end - first };
      messages.push(this.#toMessage(pieces, index + Number(endsTable)));
    }
    const isHidden = !chunk.isLast && tableFilter.conditions.length > 0;
    return { messages, stage: this.#stage, unseen: isHidden ? placeAfter(chunk.changes.length - 1) : undefined };
  }

  #rowlessStep(
    { schema, table }: TableName,
    tablesDone: number,
    changes: readonly (TableChange | undefined)[] = [],
  ): Step {
    this.#stage = { ...this.#stage, place: { schema, table } };
    const pieces = asJson(changes);
    return { messages: pieces.length > 0 ? [this.#toMessage(pieces, tablesDone)] : [], stage: this.#stage };
  }

  #toMessage(changes: readonly Buffer[], tablesDone: number): Outgoing {
    const { rows, estimate } = this.#stage;
    const tables = this.#tables!.length;
    const estimatedRows = tablesDone === tables ? rows : Math.max(estimate, rows);
    const progress = { tablesDone, tables, rows, estimatedRows };
    return snapshotMessage(this.#context.checkpointOf(this.#stage), changes, progress);
  }
}

const asJson = (changes: readonly (TableChange | undefined)[]): Buffer[] =>
  changes.flatMap((change) => (change ? Buffer.from(JSON.stringify(change)) : []));

function endOfMessage(changes: ChangeList, first: number): number {
  const [most, full] = [Math.min(changes.length, first + MESSAGE_ROWS), changes.start(first) + MESSAGE_BYTES];
  let end = first + 1;
  while (end < most && changes.start(end) < full) end++;
  return end;
}
