import { foldName } from "./name-case.ts";
import type { TableName } from "./table-name.ts";
import {
  covers,
  formatGlob,
  formatTablePattern,
  globMatches,
  isExact,
  overlaps,
  parseGlobs,
  tableNamed,
} from "./table-patterns.ts";
import type { Glob, TablePattern } from "./table-patterns.ts";

/** `shop.users.password_hash` or `*.*.card_*`. The column is in lower case, since MySQL ignores its case. */
export interface ColumnPattern extends TablePattern {
  readonly column: Glob;
}

const LONGEST_NAME = 64;
/**
 * A twin is the copy of a table that an online migration makes. pt-online-schema-change adds underscores until the name
 * is free, and gh-ost may put a time before `_del`.
 */
const TWIN = /^_(.+?)(?:_\d{14})?_(?:new|old|gho|del)$/su;
/** What may be left of the ending, where the name was cut short to fit. */
const CUT_ENDING = /(?:_\d{14})?(?:_(?:new?|old?|n|o|gho|del)?)?$/u;

/** @throws SyntaxError, with a message for the person who typed it. */
export function parseColumnPattern(text: string): ColumnPattern {
  const [schema, table, column] = parseGlobs(text, 3) ?? [];
  if (schema === undefined || table === undefined || column === undefined) {
    throw new SyntaxError(
      `${JSON.stringify(text)} is not a column pattern. Write schema.table.column, with no quotes or brackets, * as a wildcard, and backticks around an odd name.`,
    );
  }
  return { schema, table, column: column.map(foldName) };
}

export const formatColumnPattern = (pattern: ColumnPattern): string =>
  `${formatTablePattern(pattern)}.${formatGlob(pattern.column)}`;

export const columnIn = ({ schema, table }: TableName, column: Glob): ColumnPattern => ({
  ...tableNamed(schema, table),
  column,
});

/** The one column that a pattern names, if it has no wildcard anywhere. */
export const exactColumn = (pattern: ColumnPattern): (TableName & { readonly column: string }) | undefined =>
  isExact(pattern) && pattern.column.length === 1
    ? { schema: pattern.schema.join(), table: pattern.table.join(), column: pattern.column.join() }
    : undefined;

export const matchesColumn = ({ column }: ColumnPattern, name: string): boolean => globMatches(column, foldName(name));

/** Whether the pattern is for this table, or for one of which this is the twin in an online migration. */
export function reachesTable(pattern: TablePattern, { schema, table }: TableName): boolean {
  if (covers(pattern, tableNamed(schema, table))) return true;
  if (!table.startsWith("_")) return false;
  const isCut = Array.from(table).length >= LONGEST_NAME;
  let original = isCut ? table.slice(1).replace(CUT_ENDING, "") : TWIN.exec(table)?.[1];
  for (; original !== undefined; original = original.startsWith("_") ? original.slice(1) : undefined) {
    if (covers(pattern, tableNamed(schema, original))) return true;
    if (isCut && isExact(pattern) && overlaps(pattern, { schema: [schema], table: [original, ""] })) return true;
  }
  return false;
}
