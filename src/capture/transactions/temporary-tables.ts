import { LRUCache } from "lru-cache";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import type { Definition } from "../../mysql/sql/statement.ts";
import type { Query } from "../events/query-event.ts";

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
  follow(query: Query, { notices, isTemporary }: Definition): boolean {
    const subjects = notices.map((notice) => ({ ...notice, table: notice.table ?? "" }));
    if (!(isTemporary ?? subjects.some((subject) => this.has(query, subject)))) return false;
    for (const subject of subjects) {
      if (subject.op === "drop" || subject.op === "rename") this.#names.delete(keyOf(query, subject));
      if (subject.op !== "drop") this.#names.set(keyOf(query, subject.op === "rename" ? subject.to : subject), true);
    }
    return true;
  }
}
