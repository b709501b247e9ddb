import type { Entry, Span } from "../../log/span.ts";
import type { TableHistory } from "../../log/table-history.ts";
import { COMMA } from "../../model/bytes/ascii.ts";
import { ByteWriter } from "../../model/bytes/byte-writer.ts";
import type { Refusal } from "../../model/errors.ts";
import { closingOf } from "../../model/layout/message-layout.ts";
import type { Outgoing } from "../../model/layout/outgoing.ts";
import { rowOpAt } from "../../model/layout/row-layout.ts";
import type { RowOp } from "../../model/messages.ts";
import { ChangeIndex } from "./change-index.ts";
import { noticeFor, writeRowAs } from "./change-writer.ts";
import type { Filter } from "./filter.ts";
import type { RowShape } from "./row-shape.ts";
import { TableFilter } from "./table-filter.ts";
import type { TableRows } from "./table-rows.ts";

/** Each subscriber has its own cache, so keep it small. */
const REMEMBERED_TABLES = 64;
const SCRATCH_BYTES = 2 << 20;
const scratch = new ByteWriter(SCRATCH_BYTES);

/** A message of the log, and what a filter leaves of it. */
interface Selected {
  readonly entry: Entry;
  readonly message: Outgoing;
}

export interface Selection {
  readonly selected: readonly Selected[];
  /** The filter cannot go on from the message at this index. Nothing of that message or later ones is selected. */
  readonly stop?: { readonly index: number; readonly refusal: Refusal };
}

const NOTHING: Selection = { selected: [] };

/** A change that passes: as the log has it, as a notice with this text, or as a row that must be written anew. */
interface Pick {
  readonly change: number;
  readonly notice?: string;
  readonly rewrite?: { readonly rows: TableRows; readonly row: number; readonly op: RowOp; readonly by: TableFilter };
}

/** Applies one filter to spans. This is the only place where a filter meets a change. */
export class Selector {
  readonly #filter: Filter;
  readonly #history: TableHistory;
  /** Null for a table that is not wanted. */
  readonly #tableFilters = new Map<RowShape, TableFilter | null>();

  constructor(filter: Filter, history: TableHistory) {
    this.#filter = filter;
    this.#history = history;
  }

  /** Selects from the span's changes, leaving out those before `firstChange`. */
  select(span: Span, firstChange = 0): Selection {
    const { tables, notices } = ChangeIndex.of(span, this.#history);
    const found: Pick[] = [];
    let stop: Selection["stop"];
    for (const rows of tables) {
      const tableFilter = this.#tableFilterOf(rows.shape);
      if (tableFilter === null) continue;
      const { refusal } = tableFilter;
      if (refusal === undefined) {
        pickRows(span, rows, tableFilter, found);
        continue;
      }
      const change = rows.changes.find((one) => one >= firstChange);
      const index = change === undefined ? Infinity : entryIndexOf(span, change);
      if (index < (stop?.index ?? Infinity)) stop = { index, refusal };
    }
    // Among many tenants most spans hold nothing for a given one.
    if (found.length === 0 && notices.size === 0 && stop === undefined) return NOTHING;
    for (const [change, given] of notices) {
      const notice = noticeFor(given, this.#filter);
      if (notice) found.push({ change, notice: JSON.stringify(notice) });
    }

    const endChange = stop ? span.entries[stop.index]!.firstChange : Infinity;
    const picks = found.filter(({ change }) => change >= firstChange && change < endChange);
    if (tables.length + notices.size > 1) picks.sort((a, b) => a.change - b.change);
    const selected: Selected[] = [];
    for (let first = 0; first < picks.length;) {
      const entry = span.entries[entryIndexOf(span, picks[first]!.change)]!;
      let end = first + 1;
      while (end < picks.length && picks[end]!.change < entry.endChange) end++;
      selected.push({ entry, message: writeMessage(span, entry, picks.slice(first, end)) });
      first = end;
    }
    return { selected, stop };
  }

  #tableFilterOf(shape: RowShape): TableFilter | null {
    let tableFilter = this.#tableFilters.get(shape);
    if (tableFilter !== undefined) return tableFilter;
    if (this.#tableFilters.size >= REMEMBERED_TABLES) this.#tableFilters.clear();
    tableFilter = this.#filter.wants(shape.schema, shape.table) ? new TableFilter(this.#filter, shape) : null;
    this.#tableFilters.set(shape, tableFilter);
    return tableFilter;
  }
}

function pickRows({ bytes, changeStarts }: Span, rows: TableRows, by: TableFilter, picks: Pick[]): void {
  const candidates = by.candidates(rows);
  if (candidates === undefined) return;
  for (const row of candidates) {
    const change = rows.changes[row]!;
    const logged = rowOpAt(bytes, changeStarts[change]!)!;
    const op = by.opOf(rows, row, logged);
    if (op === undefined) continue;
    picks.push({ change, rewrite: op === logged && !by.isKept ? undefined : { rows, row, op, by } });
  }
}

const isUntouched = ({ notice, rewrite }: Pick): boolean => notice === undefined && rewrite === undefined;

function writeMessage(span: Span, entry: Entry, picks: Pick[]): Outgoing {
  const { bytes, changeStarts } = span;
  if (picks.length === entry.endChange - entry.firstChange && picks.every(isUntouched)) return entry;

  scratch.length = 0;
  scratch.copy(bytes, entry.start, changeStarts[entry.firstChange]);
  for (let i = 0; i < picks.length; i++) {
    const { change, notice, rewrite } = picks[i]!;
    if (i > 0) scratch.byte(COMMA);
    if (notice !== undefined) scratch.text(notice);
    else if (rewrite) writeRowAs(scratch, bytes, rewrite.rows.locate(rewrite.row), rewrite.op, rewrite.by.isKept);
    else {
      // Neighbours that pass untouched are copied as one.
      let last = change;
      for (; picks[i + 1]?.change === last + 1 && isUntouched(picks[i + 1]!); i++) last++;
      scratch.copy(bytes, changeStarts[change], span.changeEnd(entry, last));
    }
  }
  scratch.copy(closingOf(entry.more));
  const message = Buffer.from(scratch.written());
  scratch.length = 0;
  if (scratch.bytes.length > SCRATCH_BYTES) scratch.resize(SCRATCH_BYTES);
  return { bytes: message, start: 0, end: message.length };
}

function entryIndexOf({ entries }: Span, change: number): number {
  let [low, high] = [0, entries.length - 1];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (entries[middle]!.endChange <= change) low = middle + 1;
    else high = middle;
  }
  return low;
}
