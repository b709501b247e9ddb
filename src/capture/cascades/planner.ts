import type { Capture } from "../../model/capture.ts";
import type { ExcludedColumns } from "../../model/excluded-columns.ts";
import { isSameName } from "../../model/name-case.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import type { Catalogue } from "../../mysql/catalogue/catalogue.ts";
import type { ForeignKey } from "../../mysql/catalogue/foreign-keys.ts";
import type { ColumnDescription, TableDescription } from "../../mysql/catalogue/tables.ts";
import type { SourceQuery } from "../../mysql/source-query.ts";
import { quoted } from "../../mysql/sql/quoting.ts";
import { Doubt, toDoubt } from "./doubt.ts";
import { actionsOf, anythingIn } from "./effects.ts";
import { KeyValues } from "./key-values.ts";
import { closure, withDependents } from "./plan.ts";
import type { Link, TablePlan } from "./plan.ts";

/** Works out from the catalogue which tables need a copy, with which columns, and which can have none. */
export class Planner {
  readonly #catalogue: Catalogue;
  readonly #capture: Capture;
  readonly #keyValues: KeyValues;

  constructor(catalogue: Catalogue, capture: Capture, query: SourceQuery) {
    this.#catalogue = catalogue;
    this.#capture = capture;
    this.#keyValues = new KeyValues(query);
  }

  /** Plans the families of these tables. A family with no captured child is left out. */
  async plan(tables: readonly TableName[], excluded: ExcludedColumns, isTurnedOff: boolean): Promise<TablePlan[]> {
    const families = this.#familiesOf(tables);
    const described = await this.#catalogue.describe(isTurnedOff ? [] : families.flat());
    const plans: TablePlan[] = [];
    for (const names of families) {
      const family: TablePlan[] = [];
      for (const name of names) family.push(this.#planTable(name, described.get(tableKey(name)), excluded, family));
      if (isTurnedOff) for (const plan of family) plan.obstacle = { reason: "turned_off", table: plan.name };
      await this.#connect(family, described);
      for (const plan of family) plans.push(plan);
    }
    return plans;
  }

  #familiesOf(tables: readonly TableName[]): TableName[][] {
    const catalogue = this.#catalogue;
    const seen = new Set<string>();
    const isNew = (table: TableName): boolean => seen.size < seen.add(tableKey(table)).size;
    const relatives = (table: TableName): TableName[] => [
      ...catalogue.keysOf(table).map(({ parent }) => parent),
      ...catalogue.referringTo(table).map(({ child }) => child),
    ];
    return tables
      .map((table) => (isNew(table) ? [...closure([table], (one) => relatives(one).filter(isNew))] : []))
      .filter((family) => family.some((table) => this.#isCapturedChild(table)));
  }

  #isCapturedChild(table: TableName): boolean {
    return this.#catalogue.keysOf(table).length > 0 && this.#capture.has(table.schema, table.table);
  }

  #planTable(
    name: TableName,
    description: TableDescription | undefined,
    excluded: ExcludedColumns,
    family: TablePlan[],
  ): TablePlan {
    const isWhole = this.#isCapturedChild(name);
    const own = this.#catalogue.keysOf(name).flatMap((key) => key.columns);
    const key = own.length > 0 ? (description?.key ?? []) : [];
    const wanted = [...key, ...own, ...this.#catalogue.referringTo(name).flatMap(({ parentColumns }) => parentColumns)];
    const columns = (description === undefined ? [] : excluded.narrow(name, description).columns)
      .map((column) => column.name)
      .filter((column) => isWhole || wanted.some((other) => isSameName(column, other)));
    return {
      id: tableKey(name),
      name,
      isCaptured: this.#capture.has(name.schema, name.table),
      columns,
      key: positionsOf(key, columns),
      isNumbered:
        key.length === 1 &&
        /^\w*int\b(?<!point)/.test(description!.columns.find((column) => column.name === key[0])!.type),
      links: [],
      children: [],
      needs: [],
      feeds: [],
      family,
      isStored: false,
      obstacle: undefined,
      signature: "",
    };
  }

  async #connect(family: readonly TablePlan[], described: Map<string, TableDescription>): Promise<void> {
    const byId = new Map(family.map((plan) => [plan.id, plan]));
    for (const child of family) {
      const signed: unknown[] = [child.columns, child.key, child.isNumbered];
      for (const key of this.#catalogue.keysOf(child.name)) {
        const parent = byId.get(tableKey(key.parent))!;
        if (this.#passesOn(key)) {
          child.needs.push(parent);
          parent.feeds.push(child);
        }
        try {
          const link = await this.#link(key, child, parent, described);
          child.links.push(link);
          parent.children.push(link);
          signed.push(
            key,
            columnsOf(described, key.child, key.columns).map(({ type, collation }) => [type, collation]),
          );
        } catch (error) {
          child.obstacle ??= { reason: toDoubt(error).reason, table: child.name };
        }
      }
      child.signature = JSON.stringify(signed);
    }
    const captured = family.filter(({ name }) => this.#isCapturedChild(name));
    for (const plan of closure(captured, ({ needs }) => needs)) plan.isStored = true;
    for (const plan of family.filter(({ obstacle }) => obstacle !== undefined)) {
      for (const dependent of withDependents([plan])) dependent.obstacle ??= plan.obstacle;
    }
  }

  /** Whether what a cascade does to the key's parent can fire the key. */
  #passesOn(key: ForeignKey): boolean {
    return this.#catalogue
      .keysOf(key.parent)
      .flatMap((above) => actionsOf(above, anythingIn(above.parent)))
      .some((action) => actionsOf(key, action).length > 0);
  }

  async #link(
    key: ForeignKey,
    child: TablePlan,
    parent: TablePlan,
    described: Map<string, TableDescription>,
  ): Promise<Link> {
    const [own, referenced] = [
      columnsOf(described, key.child, key.columns),
      columnsOf(described, key.parent, key.parentColumns),
    ];
    const [columns, parentColumns] = [
      positionsOf(key.columns, child.columns),
      positionsOf(key.parentColumns, parent.columns),
    ];
    if ([...columns, ...parentColumns].includes(-1)) throw new Doubt("excluded_column");
    const feedsGenerated = described
      .get(child.id)!
      .columns.some(({ generatedAs }) =>
        own.some(({ name }) => generatedAs.toLowerCase().includes(quoted(name).toLowerCase())),
      );
    if (feedsGenerated && key.onDelete === "set_null") throw new Doubt("generated_column");
    const normalizers = [];
    for (const [i, column] of own.entries())
      normalizers.push(await this.#keyValues.normalizerFor(column, referenced[i]!));
    return { key, child, parent, index: child.links.length, columns, parentColumns, normalizers, feedsGenerated };
  }
}

const positionsOf = (names: readonly string[], columns: readonly string[]): number[] =>
  names.map((name) => columns.findIndex((column) => isSameName(column, name)));

function columnsOf(
  described: Map<string, TableDescription>,
  table: TableName,
  names: readonly string[],
): ColumnDescription[] {
  return names.map((name) => {
    const column = described.get(tableKey(table))?.columns.find((one) => isSameName(one.name, name));
    if (column === undefined) throw new Doubt("hidden");
    return column;
  });
}
