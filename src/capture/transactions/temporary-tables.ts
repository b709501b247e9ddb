import { LRUCache } from "lru-cache";
import type { CaptureState } from "../../model/capture-state.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import type { Ddl } from "../../mysql/sql/statement.ts";
import type { Query } from "../events/query-event.ts";

const MAX_REMEMBERED = 10_000;

const keyOf = ({ serverId, threadId }: Query, name: TableName): string => `${serverId} ${threadId}\0${tableKey(name)}`;

/**
 * A session in statement format logs what it does to temporary tables, whose names can hide real ones. One that was
 * made before the feed began is taken for a real table: a write to it halts.
 */
export class TemporaryTables {
  /** When each was made. */
  readonly #tables = new LRUCache<string, number>({ max: MAX_REMEMBERED });
  readonly #onChange: () => void;

  constructor(listed: CaptureState["temporaryTables"], onChange: () => void) {
    for (const [key, madeAt] of listed) this.#tables.set(key, madeAt);
    this.#onChange = onChange;
  }

  list(): CaptureState["temporaryTables"] {
    return [...this.#tables.entries()].toReversed();
  }

  has(query: Query, name: TableName): boolean {
    return query.isThreadSpecific && this.#tables.has(keyOf(query, name));
  }

  /** Keeps track, and says whether the statement was about a temporary table. */
  follow(query: Query, { notices, isTemporary }: Ddl): boolean {
    const subjects = notices.map((notice) => ({ ...notice, table: notice.table ?? "" }));
    if (!(isTemporary ?? subjects.some((subject) => this.has(query, subject)))) return false;
    for (const subject of subjects) {
      if (subject.op === "drop" || subject.op === "rename") this.#tables.delete(keyOf(query, subject));
      if (subject.op === "drop") continue;
      this.#tables.set(keyOf(query, subject.op === "rename" ? subject.to : subject), query.startedAt);
    }
    this.#onChange();
    return true;
  }

  /** A server that crashes logs no DROP, and gives the same thread ids out again. */
  onServerStart(time: number): void {
    const gone = this.list().filter(([, madeAt]) => madeAt < time);
    for (const [key] of gone) this.#tables.delete(key);
    if (gone.length > 0) this.#onChange();
  }
}
