import { LRUCache } from "lru-cache";
import type { Query } from "../binlog/query-event.ts";
import { tableKey } from "../binlog/sql-names.ts";
import type { TableName } from "../binlog/sql-names.ts";
import type { Definition } from "../binlog/sql-statement.ts";

const MAX_REMEMBERED = 10_000;

const keyOf = ({ threadId }: Query, name: TableName): string => `${threadId}\0${tableKey(name)}`;

/**
 * A session in statement format logs what it does to temporary tables, whose names can hide real ones. One that is
 * forgotten, as at a reconnect, is taken for a real table: a write to it halts.
 */
export class TemporaryTables {
  readonly #names = new LRUCache<string, true>({ max: MAX_REMEMBERED });

  has(query: Query, name: TableName): boolean {
    return query.isThreadSpecific && this.#names.has(keyOf(query, name));
  }

  /** Keeps track, and says whether the statement was about a temporary table. */
  follow(query: Query, { notices, isTemporary = false }: Definition): boolean {
    let isAbout = isTemporary;
    for (const notice of notices) {
      const name = { schema: notice.schema, table: notice.table ?? "" };
      if (notice.op === "alter") isAbout ||= this.has(query, name);
      // These have no expressions, so nothing but a temporary table ties them to a session.
      if (notice.op === "truncate" || notice.op === "rename") isAbout ||= query.isThreadSpecific;
      if (!isAbout) continue;
      if (notice.op === "drop" || notice.op === "rename") this.#names.delete(keyOf(query, name));
      if (notice.op !== "drop") this.#names.set(keyOf(query, notice.op === "rename" ? notice.to : name), true);
    }
    return isAbout;
  }
}
