import type { Entry, Span } from "../../log/span.ts";
import { COMMA } from "../../model/bytes/ascii.ts";
import { ByteWriter } from "../../model/bytes/byte-writer.ts";
import { Refusal } from "../../model/errors.ts";
import { LAST_CLOSING, MORE_CLOSING } from "../../model/layout/message-layout.ts";
import type { Outgoing } from "../../model/layout/outgoing.ts";
import type { RowOp } from "../../model/messages.ts";
import { ChangeIndex } from "./change-index.ts";
import type { Table } from "./change-index.ts";
import { noticeFor, writeRowAs } from "./change-writer.ts";
import type { ColumnIndex, ColumnIndexes } from "./column-index.ts";
import type { Filter } from "./filter.ts";

/** By each subscriber, so it is few. */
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

/** A change that passes: the operation that a row now has, or the text of a notice. */
type Pick = { readonly change: number } & (
  | { readonly op: RowOp }
  | { readonly op?: undefined; readonly notice: string }
);

/** Applies one filter to spans. This is the only place where a filter meets a change. */
export class Selector {
  readonly filter: Filter;
  readonly #columns: ColumnIndexes;
  readonly #wanted = new Map<Table, boolean>();

  constructor(filter: Filter, columns: ColumnIndexes) {
    this.filter = filter;
    this.#columns = columns;
  }

  /** Selects from the span's changes, leaving out those before `firstChange`. */
  select(span: Span, firstChange = 0): Selection {
    const index = ChangeIndex.of(span);
    if (this.#isIndifferentTo(index)) return NOTHING;
    const columns = this.filter.conditions.map(({ column }) => this.#columns.of(index, column));
    const stop = this.#findStop(span, columns, firstChange);
    const endChange = stop ? span.entries[stop.index]!.firstChange : span.changeStarts.length;
    const picks = this.#pick(index, columns, firstChange, endChange);

    const selected: Selected[] = [];
    for (let first = 0; first < picks.length;) {
      const entry = span.entries[entryIndexOf(span, picks[first]!.change)]!;
      let end = first + 1;
      while (end < picks.length && picks[end]!.change < entry.endChange) end++;
      selected.push({ entry, message: this.#write(index, entry, picks.slice(first, end)) });
      first = end;
    }
    return { selected, stop };
  }

  /** Among many tenants most spans hold nothing for a given one, and this says so without allocating. */
  #isIndifferentTo(index: ChangeIndex): boolean {
    const { conditions, named } = this.filter;
    if (conditions.length === 0 || index.notices.size > 0) return false;
    let isRuledOut = false;
    for (const { column, values } of conditions) {
      const { changes, lacks } = this.#columns.of(index, column);
      for (const lack of lacks) if (named.includes(lack.table.name) || this.#columns.isRemoval(lack)) return false;
      isRuledOut ||= !hasAny(changes, values);
    }
    return isRuledOut;
  }

  #findStop(span: Span, columns: ColumnIndex[], firstChange: number): Selection["stop"] {
    const { filter } = this;
    let stop: Selection["stop"];
    columns.forEach(({ lacks }, i) => {
      for (const lack of lacks) {
        const { table, changes } = lack;
        const removed = changes[0]! >= firstChange && this.#columns.isRemoval(lack);
        if (!removed && !filter.named.includes(table.name)) continue;
        const change = changes.find((one) => one >= firstChange);
        if (change === undefined) continue;
        const index = entryIndexOf(span, change);
        if (!filter.wants(table.schema, table.table) || (stop && stop.index <= index)) continue;
        const problem = `${table.name} ${removed ? "no longer has the" : "has no"} column ${filter.conditions[i]!.column}`;
        stop = { index, refusal: new Refusal("invalid_request", `${problem}, which \`where\` needs.`) };
      }
    });
    return stop;
  }

  #pick(index: ChangeIndex, columns: ColumnIndex[], firstChange: number, endChange: number): Pick[] {
    const { filter } = this;
    const picks: Pick[] = [];
    for (const change of this.#candidates(index, columns[0])) {
      if (change < firstChange || change >= endChange) continue;
      const table = index.tables[change];
      if (table === undefined) {
        const notice = noticeFor(index.notices.get(change)!, filter);
        if (notice) picks.push({ change, notice: JSON.stringify(notice) });
        continue;
      }
      const op = this.#wants(table) ? this.#opThroughWhere(index, columns, change) : undefined;
      if (op !== undefined && filter.ops.includes(op)) picks.push({ change, op });
    }
    return picks;
  }

  #wants(table: Table): boolean {
    if (this.#wanted.size >= REMEMBERED_TABLES) this.#wanted.clear();
    let isWanted = this.#wanted.get(table);
    if (isWanted === undefined) this.#wanted.set(table, (isWanted = this.filter.wants(table.schema, table.table)));
    return isWanted;
  }

  /** In order: every change, or with a `where`, the notices and the rows that meet its first condition. */
  #candidates(index: ChangeIndex, column: ColumnIndex | undefined): Iterable<number> {
    const values = this.filter.conditions[0]?.values;
    if (column === undefined || values === undefined) return index.tables.keys();
    const lists = [...values].map((value) => column.changes.get(value) ?? []);
    if (lists.length === 1 && index.notices.size === 0) return lists[0]!;
    return Uint32Array.from(new Set([...index.notices.keys(), ...lists.flat()])).toSorted();
  }

  /** A row that enters the filter is an insert, and one that leaves it a delete. */
  #opThroughWhere(index: ChangeIndex, columns: ColumnIndex[], change: number): RowOp | undefined {
    const { conditions } = this.filter;
    if (conditions.length === 0) return index.op(change);
    const holds = (image: "before" | "after"): boolean =>
      conditions.every(({ values }, i) => {
        const value = columns[i]![image][change];
        return value !== undefined && values.has(value);
      });
    if (holds("before")) return holds("after") ? "update" : "delete";
    return holds("after") ? "insert" : undefined;
  }

  #write(index: ChangeIndex, entry: Entry, picks: Pick[]): Outgoing {
    const { span } = index;
    const { bytes, changeStarts } = span;
    const isUntouched = ({ op, change }: Pick): boolean =>
      op !== undefined && op === index.op(change) && !this.filter.columns;
    if (picks.length === entry.endChange - entry.firstChange && picks.every(isUntouched)) return entry;

    scratch.length = 0;
    scratch.copy(bytes, entry.start, changeStarts[entry.firstChange]);
    for (let i = 0; i < picks.length; i++) {
      const pick = picks[i]!;
      if (i > 0) scratch.byte(COMMA);
      if (pick.op === undefined) scratch.text(pick.notice);
      else if (!isUntouched(pick)) writeRowAs(scratch, index, pick.change, pick.op, this.filter);
      else {
        // Neighbours that pass untouched are copied as one.
        let last = pick.change;
        for (; picks[i + 1]?.change === last + 1 && isUntouched(picks[i + 1]!); i++) last++;
        scratch.copy(bytes, changeStarts[pick.change], span.changeEnd(entry, last));
      }
    }
    scratch.copy(entry.more ? MORE_CLOSING : LAST_CLOSING);
    const message = Buffer.from(scratch.written());
    scratch.length = 0;
    if (scratch.bytes.length > SCRATCH_BYTES) scratch.resize(SCRATCH_BYTES);
    return { bytes: message, start: 0, end: message.length };
  }
}

function hasAny(changes: ColumnIndex["changes"], values: ReadonlySet<string>): boolean {
  for (const value of values) if (changes.has(value)) return true;
  return false;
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
