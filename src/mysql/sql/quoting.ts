import { escapeId } from "mysql2";
import type { TableName } from "../../model/table-name.ts";

export const quoted = (name: string): string => escapeId(name, true);
export const sqlName = ({ schema, table }: TableName): string => `${quoted(schema)}.${quoted(table)}`;
