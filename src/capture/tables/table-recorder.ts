import type { TableDefinition } from "../../encode/table-definition.ts";
import type { Capture } from "../../model/capture.ts";
import { isSameName } from "../../model/name-case.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import type { TableRecord } from "../../model/table-shape.ts";
import type { Shapes } from "../../mysql/catalogue/shapes.ts";
import type { Alteration } from "../../mysql/sql/alteration.ts";
import type { Ddl, TableNotice } from "../../mysql/sql/statement.ts";
import type { ExclusionGuard } from "../exclusions/exclusion-guard.ts";
import type { TransactionSink } from "../transactions/transaction-sink.ts";
import { isSameStorage, keyIndexAfter, mayChangeRows } from "./rows-changed.ts";

type Facts = Partial<Omit<TableRecord, keyof TableName>>;

const MOST_FORMER_NAMES = 32;

const namesIn = (shape: TableRecord["shape"]): string[] => shape?.columns.map(({ name }) => name) ?? [];

/** Keeps the log's table records true, from table maps, from DDL and from the catalogue. */
export class TableRecorder {
  /** The tables that DDL has changed since the catalogue was last asked about them, by `tableKey`. */
  readonly unread = new Map<string, TableName>();
  /** The keys of the tables that the catalogue shows with another shape than logged DDL explains. */
  readonly reshaped = new Set<string>();
  readonly #sink: Pick<TransactionSink, "recordTables">;
  readonly #capture: Capture;
  readonly #exclusions: Pick<ExclusionGuard, "excluded">;
  readonly #records: Map<string, TableRecord>;
  readonly #unwritten: Map<string, TableRecord>;
  /** For each table, the table map that its record is known to agree with. */
  readonly #agreeing = new Map<string, WeakRef<TableDefinition>>();
  readonly #agreed = new WeakSet<TableDefinition>();

  /** @param records What the log holds at its end. */
  constructor(
    sink: Pick<TransactionSink, "recordTables">,
    capture: Capture,
    records: readonly TableRecord[],
    exclusions: Pick<ExclusionGuard, "excluded">,
  ) {
    this.#exclusions = exclusions;
    this.#sink = sink;
    this.#capture = capture;
    this.#records = new Map(records.map((record) => [tableKey(record), record]));
    // The log itself does not say that a gap has made them stale.
    this.#unwritten = new Map([...this.#records].filter(([, { isStale }]) => isStale));
  }

  /** Call before the rows of a captured table are written. A table map is exact, so it overrules all else. */
  seeRows(definition: TableDefinition): void {
    if (this.#agreed.has(definition)) return;
    const mapped = definition.describe();
    if (mapped === undefined) return;
    const old = this.#get(definition);
    const columns = mapped.columns.map((column, i) => {
      const known = old.shape?.columns[i];
      const isKnown = !old.isStale && known?.name === column.name && isSameStorage(known.type, column.type);
      return isKnown ? { ...column, type: known.type } : column;
    });
    this.#set(definition, { ...old, former: [], shape: { key: mapped.key, columns }, isStale: undefined });
    this.#agreeing.set(tableKey(definition), new WeakRef(definition));
    this.#agreed.add(definition);
    this.#write();
  }

  /** Follows DDL, and gives its notices in their final form. */
  seeDdl({ notices, alteration }: Ddl, isStrict: boolean): TableNotice[] {
    const told = notices.map((notice): TableNotice => {
      const { op, schema, table } = notice;
      if (op === "rename") {
        this.#rename(notice, notice.to);
      } else if (table === null) {
        for (const record of this.#records.values()) if (record.schema === schema) this.#redefine(record, {});
      } else if (op === "alter") {
        return { op, schema, table, rowsChanged: this.#alter({ schema, table }, alteration, isStrict) };
      } else if (op === "create") {
        const keyIndex = alteration?.primaryKey && "PRIMARY";
        this.#replace({ schema, table }, { former: alteration?.namedColumns, keyIndex, isStale: true });
      } else if (op === "drop") {
        this.#redefine({ schema, table }, {});
      }
      return notice;
    });
    this.#write();
    return told;
  }

  /**
   * Call at a place of the log that is past all that the reading can reflect. Tables with DDL since it began are left out.
   * @param asked Absent for a reading of the whole capture.
   */
  seeCatalogue({ tables, listed }: Shapes, asked?: readonly TableName[]): void {
    for (const { schema, table, key, columns, digest, ...facts } of tables) {
      const name = { schema, table };
      if (this.unread.has(tableKey(name))) continue;
      const { digest: expected = digest, listedDigest } = this.#get(name);
      if (digest !== undefined && digest !== expected) this.reshaped.add(tableKey(name));
      this.#set(name, { ...facts, shape: { key, columns }, digest: expected, listedDigest });
    }
    // A table that the account cannot see is still known by its rows, until DDL may have changed it.
    for (const name of asked ?? this.#records.values()) {
      const isUnknown = this.#get(name).isStale || !this.#capture.has(name.schema, name.table);
      if (isUnknown && !this.unread.has(tableKey(name))) this.#set(name, {});
    }
    for (const { digest, ...name } of listed) {
      if (this.unread.has(tableKey(name))) continue;
      const old = this.#get(name);
      if (old.listedDigest === undefined) this.#set(name, { ...old, listedDigest: digest });
      else if (old.listedDigest !== digest) this.reshaped.add(tableKey(name));
    }
    this.#write();
  }

  #rename(from: TableName, to: TableName): void {
    const moved = this.#get(from);
    this.#redefine(from, {});
    const former = moved.former.filter((column) => !moved.inherited?.includes(column));
    const names = [...(moved.formerNames ?? []), { schema: from.schema, table: from.table }];
    const formerNames = names.filter((one) => tableKey(one) !== tableKey(to)).slice(-MOST_FORMER_NAMES);
    this.#replace(to, { ...moved, former, formerNames, isStale: moved.isStale || moved.shape === null || undefined });
  }

  /** Another table takes the name. */
  #replace(name: TableName, facts: Facts): void {
    const { former, shape } = this.#get(name);
    this.#redefine(name, { ...facts, inherited: [...former, ...namesIn(shape)] });
  }

  #alter(name: TableName, alteration: Alteration | undefined, isStrict: boolean): boolean {
    if (alteration === undefined) return true;
    const old = this.#get(name);
    const rowsChanged = mayChangeRows(alteration, old, isStrict);
    const isNew = (column: string): boolean => !old.shape?.columns.some((known) => isSameName(known.name, column));
    const dropsCounter = alteration.restatedColumns.some(
      (one) => one.name === old.autoIncrement && !one.isAutoIncrement,
    );
    const becomesPlain = (column: string): boolean =>
      alteration.restatedColumns.some((one) => one.name === column && one.expression === undefined);
    const keepsDigests = !rowsChanged && alteration.restatedColumns.length === 0;
    this.#redefine(name, {
      shape: old.shape,
      former: alteration.namedColumns.filter(isNew),
      keyIndex: keyIndexAfter(alteration, old, rowsChanged),
      autoIncrement: dropsCounter || rowsChanged ? undefined : old.autoIncrement,
      defaultsToText: rowsChanged || alteration.setsDefaultCharset ? undefined : old.defaultsToText,
      expressions: rowsChanged ? undefined : old.expressions?.filter(([column]) => !becomesPlain(column)),
      digest: keepsDigests ? old.digest : undefined,
      listedDigest: keepsDigests ? old.listedDigest : undefined,
      isStale: old.isStale || rowsChanged || undefined,
    });
    return rowsChanged;
  }

  #redefine({ schema, table }: TableName, facts: Facts): void {
    this.reshaped.delete(tableKey({ schema, table }));
    // The capture may have had the table, and may have it again.
    if (!this.#capture.has(schema, table)) return this.#set({ schema, table }, {});
    this.#set({ schema, table }, facts);
    this.unread.set(tableKey({ schema, table }), { schema, table });
  }

  #get({ schema, table }: TableName): TableRecord {
    return this.#records.get(tableKey({ schema, table })) ?? { schema, table, shape: null, former: [] };
  }

  /** Replaces a table's record. The columns that its name has ever had are carried along. */
  #set(name: TableName, facts: Facts): void {
    const { shape: whole = null, former = [] } = facts;
    const shape = whole && this.#exclusions.excluded.narrow(name, whole);
    const [key, old] = [tableKey(name), this.#get(name)];
    const had = new Set([...old.former, ...namesIn(old.shape), ...former]);
    for (const column of namesIn(shape)) had.delete(column);
    const inherited = (facts.inherited ?? old.inherited)?.filter(
      (column) => had.has(column) && !former.includes(column),
    );
    const formerNames = facts.formerNames ?? old.formerNames;
    const record = {
      schema: name.schema,
      table: name.table,
      shape,
      former: [...had],
      inherited: inherited?.length ? inherited : undefined,
      formerNames: formerNames?.length ? formerNames : undefined,
      keyIndex: facts.keyIndex,
      autoIncrement: facts.autoIncrement,
      defaultsToText: facts.defaultsToText,
      expressions: facts.expressions,
      digest: facts.digest,
      listedDigest: facts.listedDigest,
      isStale: facts.isStale,
    };
    const agreeing = this.#agreeing.get(key)?.deref();
    if (agreeing !== undefined) this.#agreed.delete(agreeing);
    if (JSON.stringify(record) === JSON.stringify(old)) return;
    this.#records.set(key, record);
    this.#unwritten.set(key, record);
  }

  #write(): void {
    if (this.#unwritten.size > 0) this.#sink.recordTables([...this.#unwritten.values()]);
    this.#unwritten.clear();
  }
}
