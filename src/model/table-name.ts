import { formatTablePattern, tableNamed } from "./table-patterns.ts";

export interface TableName {
  readonly schema: string;
  readonly table: string;
}

/** No identifier holds a NUL. */
export const tableKey = ({ schema, table }: TableName): string => `${schema}\0${table}`;

export function parseTableKey(key: string): TableName {
  const [schema = "", table = ""] = key.split("\0");
  return { schema, table };
}

export const displayName = ({ schema, table }: TableName): string => formatTablePattern(tableNamed(schema, table));

export const LISTED_NAMES = 20;

/** For a sentence: the first few names, and how many more there are. */
export function listOfNames(names: readonly string[]): string {
  const more = names.length > LISTED_NAMES ? ` and ${names.length - LISTED_NAMES} more` : "";
  return names.slice(0, LISTED_NAMES).join(", ") + more;
}
