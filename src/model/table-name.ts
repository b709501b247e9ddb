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
