import { snapshotMessage } from "../../model/layout/outgoing.ts";
import type { Outgoing } from "../../model/layout/outgoing.ts";
import type { TableName } from "../../model/table-name.ts";
import { displayName } from "../../model/table-name.ts";
import type { Filter } from "../filters/filter.ts";
import type { TableFilter } from "../filters/table-filter.ts";
import { compareNames } from "./catalog.ts";
import type { Catalog } from "./catalog.ts";
import type { ChangeList, Chunk } from "./chunk.ts";
import { explainFailure, invalidated, refusesValue } from "./failures.ts";
import { selectRows } from "./select-rows.ts";
import { mangled } from "./snapshot-checkpoint.ts";
import type { ScanPlace, RowsStage } from "./snapshot-checkpoint.ts";
import type { SnapshotSource } from "./snapshot-source.ts";
import { TableReader } from "./table-reader.ts";
import { WalkPlanner } from "./walk.ts";
import type { Walk } from "./walk.ts";

/** A message ends with the row that takes it to either. */
const [MESSAGE_ROWS, MESSAGE_BYTES] = [500, 256 << 10];

/** What one chunk gave. */
export interface Step {
  readonly messages: readonly Outgoing[];
  /** Where the subscriber is once it has them. */
  readonly stage: RowsStage;
  /** Where the scan is, if that is at a row which the subscriber may not see. */
  readonly unseen?: ScanPlace;
}

interface ScanContext {
  readonly source: SnapshotSource;
  readonly catalog: Catalog;
  readonly filter: Filter;
  checkpointOf(stage: RowsStage): string;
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

  /** Finds the tables, and refuses a new snapshot that could not be finished. */
  async plan(): Promise<readonly TableName[]> {
    const { source, catalog } = this.#context;
    if (this.#tables === undefined) await source.untilExclusionsKnown();
    return (this.#tables ??= await source.use(async (session) => {
      const tables = await catalog.list(session);
      if (this.#stage.place === undefined)
        this.#stage = { rows: 0, estimate: await catalog.checkAndEstimate(session, tables) };
      return tables;
    }));
  }

  /** Ends with the number of transactions that the log must reach to agree with the rows. */
  async *steps(from: ScanPlace | undefined): AsyncGenerator<Step, bigint> {
    const tables = await this.plan();
    if (from?.after && !tables.some((table) => compareNames(table, from) === 0)) throw invalidated(displayName(from));
    for (const [index, table] of tables.entries()) {
      const order = from ? compareNames(table, from) : 1;
      if (order < 0 || (order === 0 && !from?.after)) continue;
      try {
        yield* this.#readTable(table, index, order === 0 ? from?.after : undefined);
      } catch (error) {
        throw explainFailure(error, displayName(table));
      }
    }
    return this.#context.source.transactionCount();
  }

  async *#readTable(table: TableName, index: number, after: ScanPlace["after"]): AsyncGenerator<Step> {
    const { source, catalog, filter } = this.#context;
    await source.untilExclusionsKnown();
    const shape = await source.use((session) => catalog.describe(session, table));
    if (after && after.index === undefined && after.shape !== shape.digest) throw invalidated(displayName(table));
    const tableFilter = catalog.filterFor(shape);
    // There was no table without a key at the start. The log has all of one made since, or the ALTER that took its key.
    if (shape.key.length === 0 || !tableFilter.canMatch) {
      return yield { messages: [], stage: (this.#stage = { ...this.#stage, place: table }) };
    }
    const walk = await source.use((session) => new WalkPlanner(shape, filter, tableFilter).plan(session, after));
    const reader = new TableReader(
      walk,
      after?.key.map((field) => (field === null ? null : Buffer.from(field, "base64"))),
    );
    const fetchChunk = async (): Promise<Chunk> => {
      const chunk = await source.use((session) => reader.read(session));
      await source.untilExclusionsKnown();
      catalog.assertNoneExcluded(walk.shape);
      return chunk;
    };
    const first = fetchChunk().catch((error: unknown) => {
      throw after && refusesValue(error) ? mangled() : error;
    });
    for (let next: Promise<Chunk> | undefined = first; next !== undefined;) {
      const chunk: Chunk = await next;
      const step = this.#toStep(walk, tableFilter, index, chunk);
      // MySQL works on the next chunk while this one is sent. The subscriber may leave before it hears of a failure.
      next = chunk.isLast ? undefined : fetchChunk();
      next?.catch(() => {});
      yield step;
    }
  }

  #toStep(
    { shape: { schema, table }, digest, orderedBy }: Walk,
    tableFilter: TableFilter,
    index: number,
    chunk: Chunk,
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
    const messages: Outgoing[] = [];
    for (let first = 0, end = 0; first < changes.length; first = end) {
      end = endOfMessage(changes, first);
      const endsTable = chunk.isLast && end === changes.length;
      const place = endsTable ? { schema, table } : placeAfter(selected.rowOf(end - 1));
      this.#stage = { ...this.#stage, place, rows: this.#stage.rows + end - first };
      const json = changes.out.bytes.subarray(changes.start(first), changes.end(end - 1));
      messages.push(this.#toMessage(json, index + Number(endsTable)));
    }
    if (chunk.isLast) this.#stage = { ...this.#stage, place: { schema, table } };
    const isHidden = !chunk.isLast && tableFilter.conditions.length > 0;
    return { messages, stage: this.#stage, unseen: isHidden ? placeAfter(chunk.changes.length - 1) : undefined };
  }

  #toMessage(changes: Buffer, tablesDone: number): Outgoing {
    const { rows, estimate } = this.#stage;
    const tables = this.#tables!.length;
    const estimatedRows = tablesDone === tables ? rows : Math.max(estimate, rows);
    const progress = { tablesDone, tables, rows, estimatedRows };
    return snapshotMessage(this.#context.checkpointOf(this.#stage), changes, progress);
  }
}

function endOfMessage(changes: ChangeList, first: number): number {
  const [most, full] = [Math.min(changes.length, first + MESSAGE_ROWS), changes.start(first) + MESSAGE_BYTES];
  let end = first + 1;
  while (end < most && changes.start(end) < full) end++;
  return end;
}
