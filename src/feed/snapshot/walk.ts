import { crc32 } from "node:zlib";
import { displayName } from "../../model/table-name.ts";
import { keyNamesOf } from "../../mysql/catalogue/table-structure.ts";
import type { IndexStructure, KeyPart, TableStructure } from "../../mysql/catalogue/table-structure.ts";
import type { RawSession } from "../../mysql/rows/raw-session.ts";
import { timeZoneFor } from "../../mysql/rows/selection.ts";
import { quoted, sqlName } from "../../mysql/sql/quoting.ts";
import type { Filter } from "../filters/filter.ts";
import { comparisonsOf, isEquality } from "../filters/predicate.ts";
import type { Predicate } from "../filters/predicate.ts";
import type { TableFilter } from "../filters/table-filter.ts";
import { invalidated } from "./failures.ts";
import { ALWAYS, NEVER, allOf, toSql } from "./filter-sql.ts";
import type { ScanPlace } from "./snapshot-checkpoint.ts";

/** Rows that an index finds in another order than the key's are sorted again for each chunk. That is cheap for a few. */
const SORTED_ROWS = { GLADLY: 1000, AT_MOST: 50_000 } as const;
/** Either would be chosen for EXPLAIN's query, and not for one that has an order. */
const EXPLAIN_HINT = "/*+ SET_VAR(optimizer_switch = 'skip_scan=off,index_merge_intersection=off') */";

/** How one table is read: which columns, which rows, through which index and in which order. */
export interface Walk {
  /** With only the columns that are needed. */
  readonly structure: TableStructure;
  /** It ends with the table's key, so no two rows tie. */
  readonly order: readonly KeyPart[];
  /** The index that gives that order, if it is not the key's. */
  readonly orderedBy: string | undefined;
  /** Of the table's structure and the order. A place in one walk means nothing in a walk with another. */
  readonly digest: number;
  readonly indexes: readonly string[];
  /** Whether the server sorts what the indexes find. */
  readonly isSorted: boolean;
  /** SQL that the indexes serve, and SQL that is tested row by row. */
  readonly conditions: { readonly indexed: string; readonly other: string };
  /** The zone to compute virtual columns in, if not UTC. */
  readonly timeZone: string | undefined;
}

interface Route {
  readonly indexes: readonly IndexStructure[];
  /** The parts of the index that come before the key in the order. */
  readonly leading: IndexStructure["parts"];
  readonly isSorted: boolean;
}

const BY_KEY: Route = { indexes: [], leading: [], isSorted: false };

const columnsOf = (predicate: Predicate): string[] => comparisonsOf(predicate).map(({ column }) => column.name);

/** Plans the walk through one table, so that a filter costs about the rows that it gives. */
export class WalkPlanner {
  readonly #structure: TableStructure;
  readonly #filter: Filter;
  readonly #tableFilter: TableFilter;
  readonly #keyColumns: readonly string[];

  constructor(structure: TableStructure, filter: Filter, tableFilter: TableFilter) {
    this.#structure = structure;
    this.#filter = filter;
    this.#tableFilter = tableFilter;
    this.#keyColumns = keyNamesOf(structure);
  }

  /** @param after Where an earlier walk stopped. This one keeps its order. */
  async plan(session: RawSession, after: ScanPlace["after"]): Promise<Walk> {
    const { conditions } = this.#tableFilter;
    const route = after?.index === undefined ? await this.#chooseRoute(session, !after) : this.#routeAlong(after.index);
    const structure = this.#narrowed(route);
    const leading = route.leading.map((part) => ({ ...part, column: placeOf(structure, part.column) }));
    const order = [
      ...leading,
      ...structure.key.filter((part) => !leading.some(({ column }) => column === part.column)),
    ];
    const digest = leading.length === 0 ? structure.digest : crc32(JSON.stringify(route.leading), structure.digest);
    if (after && after.shape !== digest) throw invalidated(displayName(structure));

    const timeZone = await timeZoneFor(session, structure.columns);
    const covered = route.indexes.flatMap(({ parts }) => [...parts.map(({ column }) => column), ...this.#keyColumns]);
    const [indexed, other]: [string[], string[]] = [[], []];
    for (const condition of conditions) {
      const sql = this.#toSql(condition, timeZone);
      const isIndexed = route.isSorted || sql === NEVER || columnsOf(condition).every((name) => covered.includes(name));
      (isIndexed ? indexed : other).push(sql);
    }
    return {
      structure,
      order,
      orderedBy: leading.length > 0 ? route.indexes[0]!.name : undefined,
      digest,
      indexes: route.indexes.length > 0 ? route.indexes.map(({ name }) => name) : [structure.index],
      isSorted: route.isSorted,
      conditions: { indexed: allOf(indexed), other: allOf(other) },
      timeZone,
    };
  }

  /** Asks the server which index finds the fewest rows. */
  async #chooseRoute(session: RawSession, mayReorder: boolean): Promise<Route> {
    const { conditions } = this.#tableFilter;
    const compared = conditions.flatMap(columnsOf);
    const candidates = this.#structure.indexes.filter(({ parts }) => compared.includes(parts[0]!.column));
    const where = allOf(conditions.map((condition) => this.#toSql(condition)));
    if (candidates.length === 0 || where === ALWAYS || where === NEVER) return BY_KEY;
    const fields = this.#narrowed(BY_KEY).columns.map(({ name }) => quoted(name));
    // With only one index forced, the server would not count the rows.
    const forced = [...candidates.map(({ name }) => name), this.#structure.index];
    const [{ type, key, rows } = {}] = await session.query(
      `EXPLAIN FORMAT=TRADITIONAL SELECT ${EXPLAIN_HINT} ${fields.join()} FROM ${sqlName(this.#structure)}
       FORCE INDEX (${forced.map(quoted).join()}) WHERE ${where}`,
    );
    if (type === "ALL" || type === "index") return BY_KEY;
    // An `$or` may need several indexes, and none is named where the server has seen that there is no row.
    const index = candidates.find(({ name }) => name === key);
    const indexes = index ? [index] : candidates;
    const leading = index && this.#leadingParts(index);
    if (leading?.length === 0) return { indexes, leading, isSorted: false };
    if (leading && mayReorder && Number(rows) > SORTED_ROWS.GLADLY && this.#mayOrderBy(leading)) {
      return { indexes, leading, isSorted: false };
    }
    return Number(rows) > SORTED_ROWS.AT_MOST ? BY_KEY : { indexes, leading: [], isSorted: true };
  }

  /** The name comes from a checkpoint, so it is not trusted. */
  #routeAlong(name: string): Route {
    const index = this.#structure.indexes.find((one) => one.name === name);
    const leading = index && this.#leadingParts(index);
    if (!index || !leading || !this.#mayOrderBy(leading)) throw invalidated(displayName(this.#structure));
    return { indexes: [index], leading, isSorted: false };
  }

  /** What orders the rows that an index finds, before the key does. Undefined if it gives them in no useful order. */
  #leadingParts({ name, parts }: IndexStructure): Route["leading"] | undefined {
    if (name === this.#structure.index) return [];
    const fixed = this.#tableFilter.conditions
      .filter(isEquality)
      .filter((equality) => equality.operands.length === 1 && this.#toSql(equality) !== ALWAYS)
      .map(({ column }) => column.name);
    const free = parts.filter(({ column }) => !fixed.includes(column));
    const hasPrefixes = [...parts, ...this.#structure.key].some(({ prefix }) => prefix !== undefined);
    if (hasPrefixes || parts.some(({ column }) => placeOf(this.#structure, column) < 0)) return undefined;
    const startsKey = free.every(
      ({ column, descending }, i) =>
        column === this.#keyColumns[i] && descending === this.#structure.key[i]!.descending,
    );
    return startsKey ? [] : free;
  }

  /**
   * An update can move a row behind such a walk, so the replay must bring every update. And a checkpoint shows the
   * values that order the rows, so the token must allow them.
   */
  #mayOrderBy(parts: Route["leading"]): boolean {
    const isShown = (column: string): boolean =>
      this.#keyColumns.includes(column) || this.#filter.showsColumn(column, this.#tableFilter.shape.name);
    return this.#filter.keepsEveryChange && parts.every(({ column }) => isShown(column));
  }

  #narrowed({ indexes, leading }: Route): TableStructure {
    const structure = this.#structure;
    const {
      conditions,
      shape: { name: table },
    } = this.#tableFilter;
    const kept = this.#filter.keptColumns(table);
    const needed = new Set([
      ...this.#keyColumns,
      ...conditions.flatMap(columnsOf),
      ...leading.map(({ column }) => column),
    ]);
    const columns = structure.columns.filter(({ name }) => needed.has(name) || (kept?.has(name, table) ?? true));
    const key = structure.key.map((part) => ({ ...part, column: columns.indexOf(structure.columns[part.column]!) }));
    const isScanOrdered = structure.isScanOrdered && indexes.every(({ name }) => name === structure.index);
    return { ...structure, columns, key, isScanOrdered };
  }

  #toSql(condition: Predicate, timeZone?: string): string {
    return toSql(condition, { shape: this.#tableFilter.shape, columns: this.#structure.columns, timeZone });
  }
}

const placeOf = ({ columns }: TableStructure, column: string): number =>
  columns.findIndex(({ name }) => name === column);
