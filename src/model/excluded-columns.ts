import { z } from "zod";
import { columnIn, exactColumn, formatColumnPattern, matchesColumn, parseColumnPattern } from "./column-patterns.ts";
import type { ColumnPattern } from "./column-patterns.ts";
import type { Notice } from "./messages.ts";
import type { TableName } from "./table-name.ts";
import { reachesTable } from "./twins.ts";

/**
 * A pattern that a rename has led to. `origin` is the configured pattern that it came from, and it lasts as long as
 * that one does.
 */
export const followedPatternSchema = z.object({ pattern: z.string(), origin: z.string() });
export type FollowedPattern = z.infer<typeof followedPatternSchema>;

export interface Exclusion extends ColumnPattern {
  /** The configured pattern that it is, or that it came from. */
  readonly origin: string;
  /**
   * Whether `origin` has no wildcard and this is the very column that it names, perhaps in a table that has since been
   * renamed.
   */
  readonly isExact: boolean;
}

/** The columns whose values the gateway keeps out of everything. A column of a table's key is never one of them. */
export class ExcludedColumns {
  static readonly NONE = new ExcludedColumns([]);

  /** As configured, in one spelling and in order. */
  readonly patterns: readonly string[];
  readonly followed: readonly FollowedPattern[];
  readonly all: readonly Exclusion[];

  /** @param patterns With the names of schemas and tables spelled as in the binary log. */
  constructor(patterns: readonly string[], followed: readonly FollowedPattern[] = []) {
    this.patterns = [...new Set(patterns.map((text) => formatColumnPattern(parseColumnPattern(text))))].toSorted();
    const lasting = followed.filter(({ origin }) => this.patterns.includes(origin));
    this.followed = [...new Map(lasting.map((one) => [`${one.pattern} ${one.origin}`, one])).values()];
    this.all = [...this.patterns.map((pattern) => ({ pattern, origin: pattern })), ...this.followed].map(toExclusion);
  }

  get isEmpty(): boolean {
    return this.all.length === 0;
  }

  following(more: readonly FollowedPattern[] = []): ExcludedColumns {
    return more.length === 0 ? this : new ExcludedColumns(this.patterns, [...this.followed, ...more]);
  }

  /** With a table's exclusions also under a name that it had before. It is the same object if the table has none. */
  alsoUnder(former: TableName, table: TableName): ExcludedColumns {
    return this.following(
      this.of(table).map(({ column, origin }) => ({ pattern: formatColumnPattern(columnIn(former, column)), origin })),
    );
  }

  /** A notice without its `foreignKey`, if that may name one of these. */
  narrowNotice(notice: Notice): Notice {
    if (notice.op !== "cascade" || notice.foreignKey === undefined) return notice;
    const { foreignKey, ...bare } = notice;
    const child = { schema: notice.schema ?? "", table: notice.table ?? "" };
    const namesOne =
      foreignKey.columns.some(this.testFor(child, null)) ||
      foreignKey.parentColumns.some(this.testFor(foreignKey, null));
    return namesOne ? bare : notice;
  }

  /** The exclusions that these earlier patterns lacked. */
  newSince(patterns: readonly string[] = []): ExcludedColumns {
    const added = this.patterns.filter((pattern) => !patterns.includes(pattern));
    return new ExcludedColumns(added, this.followed);
  }

  of(table: TableName): Exclusion[] {
    return this.all.filter((exclusion) => reachesTable(exclusion, table));
  }

  /** Tells, for one table with this key, whether a column is left out. */
  testFor(table: TableName, key: readonly string[] | null): (column: string) => boolean {
    const exclusions = this.of(table);
    return (column) => exclusions.some((exclusion) => matchesColumn(exclusion, column)) && !key?.includes(column);
  }

  /** A table's key and columns, without those that are left out. It is the same object if there are none. */
  narrow<Shape extends { key: readonly string[] | null; columns: readonly { name: string }[] }>(
    table: TableName,
    shape: Shape,
  ): Shape {
    const isExcluded = this.testFor(table, shape.key);
    const columns = shape.columns.filter(({ name }) => !isExcluded(name));
    return columns.length === shape.columns.length ? shape : { ...shape, columns };
  }
}

function toExclusion({ pattern, origin }: FollowedPattern): Exclusion {
  const parsed = parseColumnPattern(pattern);
  const named = exactColumn(parseColumnPattern(origin));
  return { ...parsed, origin, isExact: named !== undefined && named.column === exactColumn(parsed)?.column };
}
