import type { Capture } from "../../model/capture.ts";
import { Halt } from "../../model/halts.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import { hasHiddenTrigger } from "../../mysql/catalogue/hidden-triggers.ts";
import { readIndirections } from "../../mysql/catalogue/indirections.ts";
import type { Indirections } from "../../mysql/catalogue/indirections.ts";
import { readVisible } from "../../mysql/catalogue/reading.ts";
import { capturedScope, listTables } from "../../mysql/catalogue/tables.ts";
import type { SourceQuery } from "../../mysql/source-query.ts";
import { SqlTokens } from "../../mysql/sql/tokens.ts";
import type { Query } from "../events/query-event.ts";
import type { PassedWrites } from "./passed-writes.ts";
import type { TransactionSink } from "./transaction-sink.ts";

/** Words before a parenthesis that call no stored function. An account that is shown the functions needs no such list. */
const BUILT_IN = new Set(
  `values value in and or not as on using where from join set select exists index key if ifnull coalesce concat concat_ws
  count sum min max now utc_timestamp current_timestamp unix_timestamp rand last_insert_id`.split(/\s+/),
);
/** pt-table-checksum makes the table that has this column, and gives it no trigger. */
const CHECKSUM_COLUMN = "this_crc";

const logged = (what: string, details = {}): Halt =>
  new Halt("statement_logged", `A write ${what} was logged as SQL text.`, details);

/** Lets a write that was logged as text pass only if it leaves the captured tables alone. */
export class LoggedWrites {
  readonly #sink: Pick<TransactionSink, "count" | "open">;
  readonly #capture: Capture;
  readonly #query: SourceQuery;
  readonly #passed: PassedWrites;
  #indirections: Indirections | undefined;
  /** The schemas that do hold a captured table. */
  #occupied: Set<string> | undefined;
  readonly #targets = new Map<string, TableName>();
  /** The schemas that the statements opened. It has undefined for one that did not list them. */
  readonly #opened = new Set<string | undefined>();
  /** In lower case: every name in the statements, and those that stand before a parenthesis. */
  readonly #names = new Set<string>();
  readonly #calls = new Set<string>();

  constructor(sink: TransactionSink, capture: Capture, query: SourceQuery, passed: PassedWrites) {
    this.#sink = sink;
    this.#capture = capture;
    this.#query = query;
    this.#passed = passed;
  }

  /** @param tables Undefined if the statement does not name what it writes. */
  check(tables: readonly TableName[] | undefined, text: string, query: Query): void {
    const { schema: defaultSchema, openedSchemas } = query;
    const captured = tables?.find(({ schema, table }) => this.#capture.has(schema, table));
    if (captured !== undefined) throw logged("to a captured table", captured);

    const capturedSchemas = openedSchemas.filter((schema) => this.#capture.has(schema, null));
    if (openedSchemas.length > 0 && capturedSchemas.length === 0) return;
    if (tables === undefined) throw logged("by a stored function");
    const lowerCaseText = text.toLowerCase();
    const isNamed = (schema: string): boolean =>
      schema === defaultSchema || lowerCaseText.includes(schema.toLowerCase().replaceAll("`", "``"));
    const unnamed = capturedSchemas.find((schema) => !isNamed(schema));
    if (unnamed !== undefined) throw logged("that reached a captured schema indirectly", { schema: unnamed });

    for (const schema of openedSchemas.length > 0 ? capturedSchemas : [undefined]) this.#opened.add(schema);
    for (const table of tables) this.#targets.set(tableKey(table), table);
    for (const sql = new SqlTokens(text, { ...query, serverVersion: Infinity }); !sql.done;) {
      const { kind, text: name } = sql.take();
      if (kind !== "word" && kind !== "name") continue;
      this.#names.add(name.toLowerCase());
      if (sql.sees("(")) this.#calls.add(name.toLowerCase());
    }
  }

  forgetIndirections(): void {
    this.#indirections = this.#occupied = undefined;
  }

  /** Before the commit: looks for views, triggers and functions behind the writes that passed. */
  finish(): Promise<void> | undefined {
    return this.#names.size === 0 ? undefined : this.#checkIndirections();
  }

  async #checkIndirections(): Promise<void> {
    const indirections = (this.#indirections ??= await readIndirections(this.#query));
    if (await this.#mayHaveOpenedCaptured(indirections)) {
      await this.#checkTargets(indirections);
      this.#checkCalls(indirections);
      if (!this.#names.has(CHECKSUM_COLUMN)) {
        const viewsMayWrite = indirections.functions.size > 0 || indirections.hidesFunctions;
        this.#passed.add(this.#targets.keys(), viewsMayWrite, this.#sink.count, (await readVisible(this.#query)).count);
      }
    }
    for (const collected of [this.#targets, this.#opened, this.#names, this.#calls]) collected.clear();
  }

  /** A wildcard captures every schema, also one that holds nothing but a tool's excluded table. */
  async #mayHaveOpenedCaptured({ grants }: Indirections): Promise<boolean> {
    if (this.#occupied === undefined) {
      const tables = await listTables(this.#query, await capturedScope(this.#query, this.#capture));
      this.#occupied = new Set(tables.flatMap(({ schema, table }) => (this.#capture.has(schema, table) ? schema : [])));
    }
    return [...this.#opened].some(
      (schema) => schema === undefined || this.#occupied?.has(schema) || !grants.sees(schema),
    );
  }

  async #checkTargets(indirections: Indirections): Promise<void> {
    const writtenAt = (this.#sink.open?.immediateTime ?? Infinity) / 1e6;
    for (const [key, table] of this.#targets) {
      if (indirections.tables.has(key)) throw logged("to a view, or to a table whose trigger writes,", table);
      const isHidden = await hasHiddenTrigger(this.#query, indirections, table, writtenAt);
      if (isHidden ?? !this.#names.has(CHECKSUM_COLUMN)) {
        throw logged("to a table whose triggers the account cannot see (it lacks TRIGGER)", table);
      }
    }
  }

  #checkCalls({ functions, views, hidesFunctions }: Indirections): void {
    const targets = [...this.#targets.values()].map(({ table }) => table.toLowerCase());
    const mayCallHidden = hidesFunctions && !this.#names.has(CHECKSUM_COLUMN);
    for (const name of this.#calls) {
      if (functions.has(name)) throw logged("by a stored function");
      if (mayCallHidden && !BUILT_IN.has(name) && !targets.includes(name)) {
        throw logged("that may call a function which the account cannot see (it lacks SHOW_ROUTINE)");
      }
    }
    for (const name of functions.size > 0 || mayCallHidden ? this.#names : []) {
      if (views.has(name)) throw logged("that reads a view, which may call a function that writes,");
    }
  }
}
