import type { TableName } from "../../model/table-name.ts";
import { formatTablePattern, isExact, overlaps, parseTablePatterns } from "../../model/table-patterns.ts";
import type { TablePattern } from "../../model/table-patterns.ts";
import { leavesOut } from "../../model/twins.ts";

/** Whether an item of `tables` leaves tables out, as `!shop.audit` does. */
export const isExclusion = (text: string): boolean => text.trimStart().startsWith("!");

/** The pattern in an item of `tables`. @throws SyntaxError */
export const parseTableItem = (text: string, foldsNames = false): TablePattern =>
  parseTablePatterns([text.replace(/^\s*!/, "")], foldsNames)[0]!;

/** The tables that a `tables` list stands for. A name costs one look-up, however many tables the list names. */
export class TableSet {
  readonly included: readonly TablePattern[];
  readonly excluded: readonly TablePattern[];
  /** The tables that it names with no wildcard, as `displayName` gives them. */
  readonly names: ReadonlySet<string>;
  readonly wildcards: readonly TablePattern[];

  constructor(items: readonly string[], foldsNames: boolean) {
    const parse = (item: string): TablePattern => parseTableItem(item, foldsNames);
    this.excluded = items.filter(isExclusion).map(parse);
    this.included = items.filter((item) => !isExclusion(item)).map(parse);
    this.names = new Set(this.included.filter((one) => isExact(one) && !this.excludes(one)).map(formatTablePattern));
    this.wildcards = this.included.filter((pattern) => !isExact(pattern));
  }

  /** The tables that it includes, if it has no wildcard. */
  get exactly(): TableName[] | undefined {
    if (this.wildcards.length > 0) return undefined;
    return this.included.map(({ schema, table }) => ({ schema: schema[0]!, table: table[0]! }));
  }

  /** Whether a table of the set could match the pattern. */
  touches(pattern: TablePattern): boolean {
    if (isExact(pattern) && this.names.size > 0 && this.names.has(formatTablePattern(pattern))) return true;
    const candidates = isExact(pattern) ? this.wildcards : this.included;
    return candidates.some((included) => overlaps(included, pattern)) && !this.excludes(pattern);
  }

  excludes(pattern: TablePattern): boolean {
    return this.excluded.some((excluded) => leavesOut(excluded, pattern));
  }
}
