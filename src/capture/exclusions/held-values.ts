import { erasedColumnsField } from "../../encode/table-metadata.ts";
import { SqlTokens } from "../../mysql/sql/tokens.ts";
import { EventType, isRowsEvent } from "../events/event.ts";
import type { BinlogEvent } from "../events/event.ts";
import { withSql } from "../events/query-event.ts";
import { eraseLeftOutValues, rowsTableId } from "../events/rows.ts";
import { readStatement } from "../events/statement.ts";
import type { ServerTraits } from "../events/statement.ts";
import type { TableMap } from "../events/table-map.ts";
import type { ExclusionGuard } from "./exclusion-guard.ts";

/** They hold SQL text or the values that it uses, and are passed over when their transaction is read. */
const UNUSED_TEXT: readonly number[] = [
  EventType.ROWS_QUERY,
  EventType.USER_VAR,
  EventType.INTVAR,
  EventType.BEGIN_LOAD_QUERY,
  EventType.APPEND_BLOCK,
];

/** Takes excluded values out of the events of one XA transaction, which may wait in a file for a long time. */
export class HeldValues {
  readonly #guard: ExclusionGuard;
  readonly #server: ServerTraits;
  readonly #affected = new Map<number, TableMap>();

  constructor(guard: ExclusionGuard, server: ServerTraits) {
    this.#server = server;
    this.#guard = guard;
  }

  /** What is to be held in the event's place, if anything. */
  erase(event: BinlogEvent): BinlogEvent | undefined {
    if (UNUSED_TEXT.includes(event.type)) return undefined;
    if (this.#guard.excluded.isEmpty) return event;
    if (event.type === EventType.TABLE_MAP) return this.#mark(event);
    if (event.type === EventType.QUERY || event.type === EventType.EXECUTE_LOAD_QUERY) return this.#blank(event);
    const map = isRowsEvent(event) ? this.#affected.get(rowsTableId(event)) : undefined;
    return map === undefined ? event : eraseLeftOutValues(map, event);
  }

  /** A write that was logged as text is judged at the commit, by its names alone. */
  #blank(event: BinlogEvent): BinlogEvent {
    const { statement, text, query } = readStatement(event, this.#server);
    if (statement.kind !== "write") return event;
    const isSingleByte = query.sql.length === text.length;
    const { serverVersion } = this.#server;
    return withSql(event, SqlTokens.withoutValues(text, { ...query, serverVersion, isSingleByte }));
  }

  /** The map says which values are erased, since they may no longer be excluded by the time of the commit. */
  #mark(event: BinlogEvent): BinlogEvent {
    const map = this.#guard.maps.read(event);
    const { leftOut } = map.definition;
    const isAffected = map.columnNames === undefined ? this.#guard.excluded.of(map).length > 0 : leftOut.length > 0;
    if (!isAffected) {
      this.#affected.delete(map.id);
      return event;
    }
    this.#affected.set(map.id, map);
    const bytes = Buffer.concat([event.bytes.subarray(event.start, event.end), erasedColumnsField(leftOut)]);
    return { type: event.type, bytes, start: 0, end: bytes.length };
  }
}
