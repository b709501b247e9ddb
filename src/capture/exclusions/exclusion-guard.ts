import { isDeepStrictEqual } from "node:util";
import type { TableDefinition } from "../../encode/table-definition.ts";
import type { ExclusionState } from "../../model/capture-state.ts";
import { columnIn, exactColumn, formatColumnPattern, matchesColumn } from "../../model/column-patterns.ts";
import type { ExcludedColumns, Exclusion } from "../../model/excluded-columns.ts";
import type { GtidSet } from "../../model/gtid/gtid-set.ts";
import { foldName } from "../../model/name-case.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import type { ColumnReading } from "../../mysql/catalogue/named-columns.ts";
import { keyColumnNamed, missingColumn } from "../../mysql/exclusion-problems.ts";
import type { Alteration } from "../../mysql/sql/alteration.ts";
import type { Ddl } from "../../mysql/sql/statement.ts";
import { TableMaps } from "../events/table-map.ts";

type Absence = ExclusionState["absent"][number];

/** The column that an exclusion means in this table, which may be a twin of the one that it names. */
const nameIn = (table: TableName, { column }: Exclusion): string => formatColumnPattern(columnIn(table, column));

/**
 * Keeps the excluded columns true as tables change: follows renames, and halts where a column that is named exactly
 * has gone in any way but by a logged DROP. A name that has been followed stays excluded, whatever takes it later.
 */
export class ExclusionGuard {
  /** Both are replaced when a rename is followed. The maps leave the columns out. */
  excluded: ExcludedColumns;
  maps: TableMaps;
  /** Whether the log has an older state. */
  isChanged: boolean;
  readonly #absent: Map<string, Absence>;
  #confirmed: readonly string[];
  /** The source's tables as of a place that the stream has yet to reach, and the columns that were missing there. */
  #ahead: { readonly reading: ColumnReading; readonly missing: Set<string> } | undefined;

  constructor(configured: ExcludedColumns, state: ExclusionState | undefined) {
    const isConfigured = (origin: string): boolean => configured.patterns.includes(origin);
    this.excluded = configured.following(state?.followed);
    this.maps = new TableMaps(this.excluded);
    this.#absent = new Map(state?.absent.filter(({ origin }) => isConfigured(origin)).map((one) => [one.column, one]));
    this.#confirmed = state?.confirmed.filter(isConfigured) ?? [];
    this.isChanged = !isDeepStrictEqual(this.state, state);
  }

  get state(): ExclusionState | undefined {
    const { isEmpty, followed } = this.excluded;
    return isEmpty ? undefined : { followed, absent: [...this.#absent.values()], confirmed: this.#confirmed };
  }

  /** Call before the stream begins. Of a column that was there before, the stream may yet tell what became of it. */
  seeSource(reading: ColumnReading): void {
    const missing = new Set<string>();
    for (const { exclusion, table, columns } of reading.tables) {
      const column = columns?.find(({ name }) => matchesColumn(exclusion, name));
      const absence = this.#absent.get(nameIn(table, exclusion));
      if (column?.isInKey) throw keyColumnNamed(nameIn(table, exclusion));
      if (column !== undefined || absence?.why === "dropped" || (absence?.why === "moved" && !columns)) continue;
      if (!this.#confirmed.includes(exclusion.origin)) throw missingColumn(nameIn(table, exclusion));
      missing.add(nameIn(table, exclusion));
    }
    this.#ahead = { reading, missing };
    this.isChanged ||= !isDeepStrictEqual(this.#confirmed, this.excluded.patterns);
    this.#confirmed = this.excluded.patterns;
  }

  /** Call between transactions. */
  reach(position: GtidSet): void {
    if (this.#ahead === undefined || !position.contains(this.#ahead.reading.executed)) return;
    const [unexplained] = this.#ahead.missing;
    if (unexplained !== undefined) throw missingColumn(unexplained);
    this.#ahead = undefined;
  }

  /** Call for each new table map, before its rows. */
  seeTable(table: TableDefinition): void {
    const names = table.columnNames;
    if (names === undefined) return;
    for (const exclusion of this.#exactFor(table)) {
      const column = nameIn(table, exclusion);
      if (table.keyNames.some((name) => matchesColumn(exclusion, name))) throw keyColumnNamed(column);
      if (names.some((name) => matchesColumn(exclusion, name))) {
        this.#note(table, exclusion, undefined);
      } else if (this.#isExpected(column) && this.#absent.get(column)?.why !== "dropped") {
        if (!this.#isYetToBeAdded(table, exclusion, names)) throw missingColumn(column);
      }
    }
  }

  seeDdl({ notices, alteration }: Ddl): void {
    if (this.excluded.isEmpty) return;
    for (const notice of notices) {
      const { op, schema, table } = notice;
      if (op === "rename") this.#rename(notice, notice.to);
      else if (op === "drop") this.#drop(schema, table);
      else if (table !== null && alteration !== undefined) this.#alter({ schema, table }, op === "create", alteration);
    }
    for (const { column, why } of this.#absent.values()) {
      if (why === "renamed" && this.#isExpected(column)) throw missingColumn(column);
    }
  }

  #rename(from: TableName, to: TableName): void {
    for (const exclusion of this.#exactFor(from)) {
      const why = this.#absent.get(nameIn(from, exclusion))?.why;
      this.#note(to, exclusion, why === "moved" ? undefined : why);
      this.#note(from, exclusion, nameIn(from, exclusion) === exclusion.origin ? "moved" : "dropped");
    }
    for (const { column, origin } of this.excluded.of(from)) this.#follow(to, column, origin);
  }

  #drop(schema: string, table: string | null): void {
    const named = table === null ? this.excluded.all.flatMap((one) => exactColumn(one) ?? []) : [{ schema, table }];
    for (const dropped of named.filter((one) => one.schema === schema)) {
      for (const exclusion of this.#exactFor(dropped)) this.#note(dropped, exclusion, "dropped");
    }
  }

  #alter(table: TableName, isCreate: boolean, { namedColumns, removedColumns }: Alteration): void {
    const [exclusions, exact] = [this.excluded.of(table), this.#exactFor(table)];
    for (const exclusion of isCreate ? exact : []) {
      if (namedColumns.some((name) => matchesColumn(exclusion, name))) this.#note(table, exclusion, undefined);
    }
    for (const { name, to } of removedColumns) {
      for (const exclusion of exclusions.filter((one) => matchesColumn(one, name))) {
        // If the new name is excluded already, only rows can tell whether the old one is still there.
        if (to !== undefined && exclusions.some((one) => matchesColumn(one, to))) continue;
        if (to !== undefined) this.#follow(table, [foldName(to)], exclusion.origin);
        if (exact.includes(exclusion)) this.#note(table, exclusion, to === undefined ? "dropped" : "renamed");
      }
    }
  }

  #follow(table: TableName, column: Exclusion["column"], origin: string): void {
    const isKnown = (one: Exclusion): boolean => one.origin === origin && isDeepStrictEqual(one.column, column);
    if (this.excluded.of(table).some(isKnown)) return;
    this.excluded = this.excluded.following([{ pattern: formatColumnPattern(columnIn(table, column)), origin }]);
    this.maps = new TableMaps(this.excluded);
    this.isChanged = true;
  }

  /** Notes what the binary log has said of a column: why it is absent, or that it is there. */
  #note(table: TableName, exclusion: Exclusion, why: Absence["why"] | undefined): void {
    const column = nameIn(table, exclusion);
    if (why !== undefined) this.#ahead?.missing.delete(column);
    if (this.#absent.get(column)?.why === why) return;
    if (why === undefined) this.#absent.delete(column);
    else this.#absent.set(column, { column, origin: exclusion.origin, why });
    this.isChanged = true;
  }

  #exactFor(table: TableName): Exclusion[] {
    return this.excluded.of(table).filter(({ isExact }) => isExact);
  }

  /** A twin need not have the column, but the table that it becomes must. */
  #isExpected(column: string): boolean {
    return this.excluded.all.some((one) => one.isExact && formatColumnPattern(one) === column);
  }

  /** Whether these rows are from before the column was added: the table has it by now, and has lost no other. */
  #isYetToBeAdded(table: TableName, exclusion: Exclusion, names: readonly string[]): boolean {
    const now = this.#ahead?.reading.tables.find((read) => tableKey(read.table) === tableKey(table))?.columns;
    if (!now?.some(({ name }) => matchesColumn(exclusion, name))) return false;
    const isExcluded = this.excluded.testFor(table, null);
    return names.every((old) => isExcluded(old) || now.some(({ name }) => name === old));
  }
}
