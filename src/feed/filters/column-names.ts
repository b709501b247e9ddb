import { formatTablePattern, isExact, parseTablePatterns } from "../../model/table-patterns.ts";
import { nameTest } from "./row-image.ts";
import type { NameTest } from "./row-image.ts";

/** `status`, or `shop.orders.status`. */
export interface ColumnName {
  readonly name: string;
  /** The one table to which it applies, as `displayName` gives it. */
  readonly table?: string;
}

const PART = "(?:`(?:[^`]|``)+`|[^`.]+)";
const QUALIFIED = new RegExp(String.raw`^(${PART}\.${PART})\.(${PART})$`, "u");

export const unquote = (name: string): string => /^`(.+)`$/su.exec(name)?.[1]?.replaceAll("``", "`") ?? name;

/** @throws SyntaxError, with a message for the person who typed it. */
export function parseColumnName(text: string, foldsNames = false): ColumnName {
  const [, table, name] = QUALIFIED.exec(text) ?? [];
  if (table === undefined || name === undefined) return { name: unquote(text) };
  const pattern = parseTablePatterns([table], foldsNames)[0]!;
  if (isExact(pattern) && name !== "*") return { name: unquote(name), table: formatTablePattern(pattern) };
  throw new SyntaxError(`${JSON.stringify(text)} has a wildcard. Write a column as name, or as schema.table.name.`);
}

export const formatColumnName = ({ name, table }: ColumnName): string => (table ? `${table}.${name}` : name);

export const appliesTo = (column: ColumnName, table: string): boolean => (column.table ?? table) === table;

/** A list of columns, some of which may apply to one table only. */
export class ColumnList {
  readonly columns: readonly ColumnName[];
  readonly #everywhere = new Set<string>();
  readonly #byTable = new Map<string, Set<string>>();
  #isEverywhere: NameTest | undefined;

  constructor(columns: readonly ColumnName[]) {
    this.columns = columns;
    for (const { name, table } of columns) {
      if (table === undefined) this.#everywhere.add(name);
      else this.#byTable.set(table, (this.#byTable.get(table) ?? new Set()).add(name));
    }
  }

  /** Whether any of its names applies to the table. */
  concerns(table: string): boolean {
    return this.#everywhere.size > 0 || this.#byTable.has(table);
  }

  /** `has`, for a name in the JSON of one of the table's rows. */
  testFor(table: string): NameTest {
    const isEverywhere = (this.#isEverywhere ??= nameTest([...this.#everywhere]));
    const own = this.#byTable.get(table);
    if (own === undefined) return isEverywhere;
    const isOwn = nameTest([...own]);
    return (bytes, at, length) => isOwn(bytes, at, length) || isEverywhere(bytes, at, length);
  }

  /** Without a table: whether the name applies to all. */
  has(name: string, table?: string): boolean {
    return this.#everywhere.has(name) || (table !== undefined && this.#byTable.get(table)?.has(name) === true);
  }
}
