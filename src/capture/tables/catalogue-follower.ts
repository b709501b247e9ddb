import type { Capture } from "../../model/capture.ts";
import { Interruption } from "../../model/interruption.ts";
import type { TableName } from "../../model/table-name.ts";
import { readCapturedShapes, readTableShapes } from "../../mysql/catalogue/shapes.ts";
import type { PartialGrantTest, ShapeReading } from "../../mysql/catalogue/shapes.ts";
import type { SourceQuery } from "../../mysql/source-query.ts";
import type { TransactionWriter } from "../transactions/transaction-writer.ts";
import type { TableRecorder } from "./table-recorder.ts";

/** How soon a reading is tried again if it failed, or names a transaction that does not come. */
const RETRY_MS = 1000;

/** `asked` is absent for a reading of the whole capture. */
type Stage =
  | { readonly name: "idle" | "reading" }
  | { readonly name: "failed"; readonly at: number; readonly asked: TableName[] | undefined }
  | {
      readonly name: "ahead";
      readonly at: number;
      readonly asked: TableName[] | undefined;
      readonly reading: ShapeReading;
      /** The size of the reading's GTID set, which is cheaper to compare than the set. */
      readonly count: bigint;
    };

/**
 * Reads the catalogue, at first whole and then for the tables that DDL names. The source tells only how a table is now,
 * so a reading is held back until the stream has got there: a gateway that lags must not date a shape too early.
 */
export class CatalogueFollower {
  readonly #query: SourceQuery;
  readonly #capture: Capture;
  readonly #position: Pick<TransactionWriter, "gtidSet" | "count">;
  readonly #recorder: TableRecorder;
  readonly #testPartialGrant: PartialGrantTest;
  #stage: Stage = { name: "idle" };
  #fault: unknown;

  constructor(
    query: SourceQuery,
    capture: Capture,
    position: TransactionWriter,
    recorder: TableRecorder,
    testPartialGrant: PartialGrantTest,
  ) {
    this.#testPartialGrant = testPartialGrant;
    this.#query = query;
    this.#capture = capture;
    this.#position = position;
    this.#recorder = recorder;
  }

  readAll(): Promise<void> {
    return this.#read(undefined);
  }

  /** Call between transactions. Gives a promise if it starts a reading. The stream need not wait for that. */
  step(): Promise<void> | undefined {
    if (this.#fault !== undefined) throw this.#fault;
    const stage = this.#stage;
    if (stage.name === "reading" || (stage.name === "ahead" && this.#position.count < stage.count)) return undefined;
    if (stage.name === "ahead" && this.#position.gtidSet.contains(stage.reading.latest)) {
      this.#stage = { name: "idle" };
      this.#recorder.seeCatalogue(stage.reading, stage.asked);
    } else if ("at" in stage) {
      if (performance.now() - stage.at > RETRY_MS) void this.#read(stage.asked);
      return undefined;
    }
    return this.#recorder.unread.size > 0 ? this.#read([]) : undefined;
  }

  async #read(again: TableName[] | undefined): Promise<void> {
    const { unread } = this.#recorder;
    const asked = again && [...again, ...unread.values()];
    const after = this.#position.gtidSet.clone();
    unread.clear();
    this.#stage = { name: "reading" };
    try {
      const reading = await (asked
        ? readTableShapes(this.#query, asked, after, this.#testPartialGrant)
        : readCapturedShapes(this.#query, this.#capture, after, this.#testPartialGrant));
      const { count } = reading.latest;
      this.#stage = { name: "ahead", at: performance.now(), asked, reading, count };
    } catch (error) {
      // Rows do not need the catalogue, so a source that cannot be asked is no reason to end the stream.
      if (!(error instanceof Interruption)) this.#fault = error;
      this.#stage = { name: "failed", at: performance.now(), asked };
    }
  }
}
