import type { Capture } from "../../model/capture.ts";
import { Halt } from "../../model/halts.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import { hasHiddenTrigger } from "../../mysql/catalogue/hidden-triggers.ts";
import { readIndirections } from "../../mysql/catalogue/indirections.ts";
import type { Indirections } from "../../mysql/catalogue/indirections.ts";
import type { SourceQuery } from "../../mysql/source-query.ts";
import { SqlTokens } from "../../mysql/sql/tokens.ts";
import type { Query } from "../events/query-event.ts";

const logged = (what: string, details = {}): Halt =>
  new Halt("statement_logged", `A write ${what} was logged as SQL text.`, details);

/** Lets a write that was logged as text pass only if it leaves the captured tables alone. */
export class LoggedWrites {
  readonly #capture: Capture;
  readonly #query: SourceQuery;
  #indirections: Indirections | undefined;
  readonly #targets = new Map<string, TableName>();
  /** In lower case: every name in the statements, and those that stand before a parenthesis. */
  readonly #names = new Set<string>();
  readonly #calls = new Set<string>();

  constructor(capture: Capture, query: SourceQuery) {
    this.#capture = capture;
    this.#query = query;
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

    for (const table of tables) this.#targets.set(tableKey(table), table);
    for (const sql = new SqlTokens(text, { ...query, serverVersion: Infinity }); !sql.done;) {
      const { kind, text: name } = sql.take();
      if (kind !== "word" && kind !== "name") continue;
      this.#names.add(name.toLowerCase());
      if (sql.sees("(")) this.#calls.add(name.toLowerCase());
    }
  }

  forgetIndirections(): void {
    this.#indirections = undefined;
  }

  /** Before the commit: looks for views, triggers and functions behind the writes that passed. */
  finish(): Promise<void> | undefined {
    return this.#names.size === 0 ? undefined : this.#checkIndirections();
  }

  async #checkIndirections(): Promise<void> {
    const { tables, functions, views, grants } = (this.#indirections ??= await readIndirections(this.#query));
    for (const [key, table] of this.#targets) {
      if (tables.has(key)) throw logged("to a view, or to a table whose trigger writes,", table);
      if (await hasHiddenTrigger(this.#query, grants, table.schema)) {
        throw logged("to a table whose triggers the account cannot see (it lacks TRIGGER)", table);
      }
    }
    for (const name of this.#calls) if (functions.has(name)) throw logged("by a stored function");
    for (const name of functions.size > 0 ? this.#names : []) {
      if (views.has(name)) throw logged("that reads a view, which may call a function that writes,");
    }
    this.#targets.clear();
    this.#names.clear();
    this.#calls.clear();
  }
}
