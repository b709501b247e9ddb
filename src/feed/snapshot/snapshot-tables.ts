import type { Log } from "../../log/log.ts";
import type { Capture } from "../../model/capture.ts";
import { Refusal } from "../../model/errors.ts";
import type { TableName } from "../../model/table-name.ts";
import { displayName, listOfNames } from "../../model/table-name.ts";
import { formatTablePattern, overlaps, parseTablePattern, tableNamed } from "../../model/table-patterns.ts";
import type { TablePattern } from "../../model/table-patterns.ts";
import { describeTable } from "../../mysql/catalogue/table-structure.ts";
import type { TableStructure } from "../../mysql/catalogue/table-structure.ts";
import { estimateRows, listKeyedTables, listSchemas, listTables } from "../../mysql/catalogue/tables.ts";
import type { Grants } from "../../mysql/grants.ts";
import type { RawSession } from "../../mysql/rows/raw-session.ts";
import type { Filter } from "../filters/filter.ts";
import { toRowShape } from "../filters/row-shape.ts";
import { TableFilter } from "../filters/table-filter.ts";
import { invalidated, unreadable } from "./failures.ts";
import { assertHasExcluded, excludedAtTip, listPartlyGranted, withoutExcluded } from "./visible-structure.ts";

const HIDDEN_SCHEMAS =
  "The snapshot has only the schemas that the gateway's MySQL account can see, while changes come from all that match. Name the schemas in `tables`, or grant the account SELECT on *.*.";

/** Tables are read in this order, which no setting of the server can change. */
export function compareNames(a: TableName, b: TableName): number {
  const [first, second] = a.schema === b.schema ? [a.table, b.table] : [a.schema, b.schema];
  return first < second ? -1 : Number(first > second);
}

/** Which tables one subscriber's snapshot has, and whether they can all be read. */
export class SnapshotTables {
  /** After `list`: what the snapshot may lack. */
  readonly warnings: string[] = [];
  readonly #filter: Filter;
  readonly #capture: Capture;
  readonly #captured: readonly TablePattern[];
  readonly #log: Log;
  /** After `list`: the tables that have excluded columns and no grant of their own, by `displayName`. */
  readonly #partlyGranted = new Set<string>();

  constructor(filter: Filter, capture: Capture, log: Log) {
    this.#log = log;
    this.#filter = filter;
    this.#capture = capture;
    this.#captured = capture.spec.include.map(parseTablePattern);
  }

  /** The subscribed tables, in order. MySQL leaves out what the account may not read, so its grants are checked too. */
  async list(session: RawSession): Promise<TableName[]> {
    const grants = await session.grants();
    const wanted = (schemas: string[]): string[] => schemas.filter((schema) => this.#wants(schema, null));
    const { query } = session;
    const visible = wanted(await listSchemas(query));
    const patterns = [this.#filter.tables.included, this.#captured];
    const named = patterns.flat().flatMap(({ schema }) => (schema.length === 1 ? schema : []));
    const known = [...visible, ...wanted([...named, ...grants.revoked])];
    for (const schema of known) this.#assertReadable(grants, schema);
    const mayLackSchemas = !grants.isGlobal && patterns.every((list) => list.some(({ schema }) => schema.length > 1));
    if (mayLackSchemas && known.length === 0)
      throw unreadable(this.#filter.tables.included.map(formatTablePattern).join());
    if (mayLackSchemas) this.warnings.push(HIDDEN_SCHEMAS);

    const scope = this.#filter.tables.exactly ?? { schemas: visible };
    const tables = (await listTables(query, scope)).filter(({ schema, table }) => this.#wants(schema, table));
    const unseen = [...this.#partlyGranted].find((name) => !tables.some((table) => displayName(table) === name));
    if (unseen !== undefined) throw unreadable(unseen);
    return tables.toSorted(compareNames);
  }

  /** Without its excluded columns. */
  async describe(session: RawSession, table: TableName): Promise<TableStructure> {
    const excluded = excludedAtTip(this.#log);
    const isPartlyGranted = this.#partlyGranted.has(displayName(table));
    const listed = isPartlyGranted ? await listPartlyGranted(session, table, excluded) : undefined;
    const structure = await describeTable(session, table);
    assertHasExcluded(this.#log, table, listed ?? structure.columns);
    return withoutExcluded(structure, excluded);
  }

  /** Between two chunks, a rename may have put an excluded column under a name that is being read. */
  assertNoneExcluded(structure: TableStructure): void {
    if (withoutExcluded(structure, excludedAtTip(this.#log)) !== structure) throw invalidated(displayName(structure));
  }

  /** Before the first row: refuses a snapshot that could not be finished. */
  async check(session: RawSession, tables: readonly TableName[]): Promise<void> {
    const { named, hasWhere, sync } = this.#filter;
    const names = new Set(tables.map(displayName));
    const missing = [...named].find((name) => !names.has(name));
    if (missing) throw new Refusal("invalid_request", `There is no table ${missing} to take a snapshot of.`);

    const { query } = session;
    const keyed = new Set((await listKeyedTables(query, tables)).map(displayName));
    const keyless: string[] = [];
    for (const table of tables) {
      const name = displayName(table);
      const mayLackColumn = hasWhere && (named.has(name) || this.#lostColumns(table).length > 0);
      if (keyed.has(name) && !mayLackColumn && !this.#partlyGranted.has(name)) continue;
      const structure = await this.describe(session, table);
      if (this.filterFor(structure).canMatch && structure.key.length === 0 && (!sync || named.has(name)))
        keyless.push(name);
    }
    if (keyless.length > 0) throw refuseKeyless(keyless);
  }

  /** The rows to expect. */
  async estimate(session: RawSession, tables: readonly TableName[]): Promise<number> {
    // Under a `where`, the size of a table says nothing of the rows to come, and too much of other people's.
    if (this.#filter.hasWhere) return 0;
    return [...(await estimateRows(session.query, tables)).values()].reduce((sum, rows) => sum + rows, 0);
  }

  /** @throws Refusal if the table lacks a column that it must have. */
  filterFor(structure: TableStructure): TableFilter {
    const tableFilter = new TableFilter(this.#filter, toRowShape(structure, this.#lostColumns(structure)));
    if (tableFilter.refusal) throw tableFilter.refusal;
    return tableFilter;
  }

  #lostColumns(table: TableName): readonly string[] {
    return this.#log.tables.lostAt(table, this.#log.end);
  }

  #wants(schema: string, table: string | null): boolean {
    return this.#capture.has(schema, table) && this.#filter.wants(schema, table);
  }

  /** Grants on single tables will do only where the request or the capture names each table. */
  #assertReadable(grants: Grants, schema: string): void {
    if (grants.sees(schema)) return;
    const whole = tableNamed(schema, null);
    const tables = [this.#filter.tables.included, this.#captured]
      .map((patterns) => patterns.filter((pattern) => overlaps(pattern, whole)).map(({ table }) => table))
      .find((globs) => globs.every((glob) => glob.length === 1));
    if (tables === undefined) throw unreadable(formatTablePattern(whole));
    for (const table of tables.flat().filter((name) => this.#wants(schema, name) && !grants.sees(schema, name))) {
      if (excludedAtTip(this.#log).of({ schema, table }).length === 0) throw unreadable(displayName({ schema, table }));
      this.#partlyGranted.add(displayName({ schema, table }));
    }
  }
}

function refuseKeyless(names: readonly string[]): Refusal {
  return new Refusal(
    "invalid_request",
    `A snapshot needs a primary key, or a unique key of whole NOT NULL columns, and there is none in ${listOfNames(names)}. Add one, or subscribe to other tables.`,
  );
}
