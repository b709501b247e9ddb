import type { Query } from "./query-event.ts";

export function statementText({ sql }: Query): string {
  return sql.toString();
}
