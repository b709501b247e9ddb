import type { Capture } from "../../model/capture.ts";
import { groupBy } from "../../model/group-by.ts";
import type { GtidSet } from "../../model/gtid/gtid-set.ts";
import { Interruption } from "../../model/interruption.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import { Grants } from "../grants.ts";
import type { SourceQuery } from "../source-query.ts";
import { logsCascadedRows, readForeignKeys } from "./foreign-keys.ts";
import type { ForeignKey } from "./foreign-keys.ts";
import { readAtMoment } from "./reading.ts";
import { describeTables } from "./tables.ts";
import type { TableDescription } from "./tables.ts";
import { unseenParts } from "./visibility.ts";

const NO_KEYS: readonly ForeignKey[] = [];

/**
 * The source's foreign keys that can change rows, and the descriptions of tables, as the gateway's account sees them.
 * All keys are read once. After that only the tables that were forgotten are read again, so the cost of DDL does not
 * depend on how many others there are.
 */
export class Catalogue {
  /** How many transactions the source had at the latest reading. Nothing held here reflects a later one. */
  latestCount = 0n;
  logsCascadedRows = false;
  /** Whether a captured table may be hidden from the account, and its keys with it. */
  hidesCaptured = false;
  /** The keys whose parent is hidden, so that a cascade may reach it unseen. */
  readonly keysOfHiddenParents = new Set<ForeignKey>();
  readonly #query: SourceQuery;
  readonly #capture: Capture;
  readonly #byChild = new Map<string, readonly ForeignKey[]>();
  readonly #byParent = new Map<string, ForeignKey[]>();
  readonly #descriptions = new Map<string, TableDescription | undefined>();
  readonly #forgotten = new Map<string, TableName>();
  readonly #withheld = new Map<string, TableName>();
  #withheldUntil = 0n;
  #grants: Grants | undefined;
  #areGrantsForgotten = true;

  constructor(query: SourceQuery, capture: Capture) {
    this.#query = query;
    this.#capture = capture;
  }

  /** Whether `refresh` has something to read. Until it has, the old answers stand. */
  get isStale(): boolean {
    return this.#areGrantsForgotten || this.#forgotten.size > 0;
  }

  /** Whether a cascade could take a way to a captured table that the account does not see. */
  get hidesKeys(): boolean {
    return this.hidesCaptured || this.keysOfHiddenParents.size > 0;
  }

  keysOf(child: TableName): readonly ForeignKey[] {
    return this.#byChild.get(tableKey(child)) ?? NO_KEYS;
  }

  referringTo(parent: TableName): readonly ForeignKey[] {
    return this.#byParent.get(tableKey(parent)) ?? NO_KEYS;
  }

  sees({ schema, table }: TableName): boolean {
    return this.#grants?.sees(schema, table) ?? false;
  }

  /** The children and parents in a schema. */
  keyedTablesIn(schema: string): TableName[] {
    const tables = [...this.#byChild.values()].flat().flatMap(({ child, parent }) => [child, parent]);
    return tables.filter((table) => table.schema === schema);
  }

  /**
   * For DDL on a table. Its children's keys are read again too, since they follow a change of its name or its columns'.
   * Says whether there is anything to read.
   * @param mayGainKeys False spares a table that has no part in any key from being read.
   */
  forget(table: TableName, mayGainKeys: boolean): boolean {
    this.#descriptions.delete(tableKey(table));
    const children = this.referringTo(table).map(({ child }) => child);
    if (!mayGainKeys && children.length + this.keysOf(table).length === 0) return false;
    if (mayGainKeys) this.#withheld.delete(tableKey(table));
    for (const name of [table, ...children]) this.#forgotten.set(tableKey(name), name);
    return true;
  }

  /** For tables whose keys come from DDL that the stream has yet to bring. They have none until it does. */
  withhold(tables: readonly TableName[]): void {
    this.#withheldUntil = this.latestCount;
    for (const table of tables) {
      this.#remove(table);
      this.#withheld.set(tableKey(table), table);
    }
  }

  /** The withheld tables, if their DDL has not come by the transaction after this count, and so was never logged. */
  overdueAfter(count: bigint): TableName[] | undefined {
    return this.#withheld.size === 0 || count + 1n < this.#withheldUntil ? undefined : [...this.#withheld.values()];
  }

  forgetGrants(): void {
    this.#areGrantsForgotten = true;
  }

  /** Gives the tables whose keys it read. */
  async refresh(after: GtidSet | undefined): Promise<TableName[]> {
    const forgotten = [...this.#forgotten.values()];
    const isFirst = this.#grants === undefined;
    const { keys, latest } = await readAtMoment(this.#query, after, async () => {
      if (this.#areGrantsForgotten) await this.#readGrants();
      if (isFirst) this.logsCascadedRows = await logsCascadedRows(this.#query);
      return { keys: await readForeignKeys(this.#query, isFirst ? "all" : forgotten) };
    });
    if (isFirst || forgotten.length > 0) this.latestCount = latest.count;
    for (const table of forgotten) this.#remove(table);
    this.#forgotten.clear();
    const byChild = groupBy(keys, ({ child }) => tableKey(child));
    for (const [child, own] of byChild) this.#add(child, own);
    return isFirst ? [...byChild.values()].map((own) => own[0]!.child) : forgotten;
  }

  /** Gives them by `tableKey`, without those that do not exist or that the account cannot see whole. */
  async describe(tables: readonly TableName[]): Promise<Map<string, TableDescription>> {
    const unread = tables.filter((table) => !this.#descriptions.has(tableKey(table)) && this.sees(table));
    const described = await describeTables(this.#query, unread);
    for (const table of unread) this.#descriptions.set(tableKey(table), undefined);
    for (const table of described) this.#descriptions.set(tableKey(table), table);
    const found = tables.flatMap((table) => this.#descriptions.get(tableKey(table)) ?? []);
    return new Map(found.map((table) => [tableKey(table), table]));
  }

  /** A global grant is listed at once, but holds only for new connections. */
  async #readGrants(): Promise<void> {
    const grants = await Grants.read(this.#query);
    if (this.#grants?.equals(grants) === false) {
      throw new Interruption("The account's grants have changed.", { deliberate: true });
    }
    this.#grants = grants;
    this.#areGrantsForgotten = false;
    this.hidesCaptured = unseenParts(grants, this.#capture).length > 0;
  }

  #add(child: string, keys: readonly ForeignKey[]): void {
    this.#byChild.set(child, keys);
    for (const key of keys) {
      const parent = tableKey(key.parent);
      if (this.#byParent.get(parent)?.push(key) === undefined) this.#byParent.set(parent, [key]);
      if (!this.sees(key.parent)) this.keysOfHiddenParents.add(key);
    }
  }

  #remove(child: TableName): void {
    for (const key of this.keysOf(child)) {
      const siblings = this.#byParent.get(tableKey(key.parent))!;
      siblings.splice(siblings.indexOf(key), 1);
      if (siblings.length === 0) this.#byParent.delete(tableKey(key.parent));
      this.keysOfHiddenParents.delete(key);
    }
    this.#byChild.delete(tableKey(child));
  }
}
