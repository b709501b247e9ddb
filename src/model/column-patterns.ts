import { foldName } from "./name-case.ts";
import type { TableName } from "./table-name.ts";
import { formatGlob, formatTablePattern, globMatches, isExact, parseGlobs, tableNamed } from "./table-patterns.ts";
import type { Glob, TablePattern } from "./table-patterns.ts";

/** `shop.users.password_hash` or `*.*.card_*`. The column is in lower case, since MySQL ignores its case. */
export interface ColumnPattern extends TablePattern {
  readonly column: Glob;
}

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
