import type { Refusal } from "../../model/errors.ts";
import { firstWhere } from "../../model/first-where.ts";
import { candidatesIn } from "./candidates.ts";
import type { Candidate } from "./candidates.ts";
import { noticeFor } from "./change-writer.ts";
import type { Filter } from "./filter.ts";
import { MessageWriter } from "./message-writer.ts";
import type { PickedChange, Selected } from "./message-writer.ts";
import type { RowShape } from "./row-shape.ts";
import type { Stretch } from "./stretch.ts";
import { TableFilter, lengthOf } from "./table-filter.ts";
import type { RowList } from "./table-filter.ts";

/** Each subscriber has its own cache, so keep it small. */
const REMEMBERED_TABLES = 64;
/** About so many changes are lined up at a time, so that a long stretch can be read in short turns. */
const CANDIDATES_AT_ONCE = 2048;
const CANDIDATES_PER_LOOK_AT_CLOCK = 32;

export interface Selection {
  readonly selected: readonly Selected[];
  /** The first message that it has not dealt with. */
  readonly end: number;
  /** Why the filter cannot go on from there, if it cannot. */
  readonly refusal: Refusal | undefined;
}

/** When a selection has done enough for one turn. */
export interface Allowance {
  bytes: number;
  readonly deadline: number;
}

/** How far one message has been judged. */
interface Progress {
  readonly address: number;
  readonly picks: PickedChange[];
  /** The offset of the next change. */
  readonly next: number;
}

/** Applies one filter to stretches of the log. This is the only place where a filter meets a change. */
export class Selector {
  readonly #filter: Filter;
  /** Null for a table that is not wanted. */
  readonly #tableFilters = new Map<RowShape, TableFilter | null>();
  /** Of a message that takes more than one turn. */
  #paused: Progress | undefined;

  constructor(filter: Filter) {
    this.#filter = filter;
  }

  /** Selects from the messages from `first` on, until it has used up the allowance. */
  select(stretch: Stretch, first: number, allowance: Allowance): Selection {
    const { lists, stop, refusal } = this.#findRows(stretch, first);
    const count = lists.reduce((sum, list) => sum + lengthOf(list), stretch.notices.length);
    let end = Math.min(stop, first + Math.ceil((stretch.entries.length * CANDIDATES_AT_ONCE) / (count + 1)));
    const candidates = candidatesIn(lists, stretch.notices, first, end);
    const writer = new MessageWriter(stretch);
    const paused = candidates[0]?.entry === first ? this.#paused : undefined;
    let { picks, next }: Omit<Progress, "address"> =
      paused && paused.address === stretch.addressOf(first) ? paused : { picks: [], next: 0 };
    this.#paused = undefined;
    for (let i = 0, judged = 0; i < candidates.length; i++) {
      const { entry, change } = candidates[i]!;
      const offset = change - stretch.entries[entry]!.firstChange;
      if (offset >= next) {
        if (++judged % CANDIDATES_PER_LOOK_AT_CLOCK === 0 && performance.now() > allowance.deadline) {
          this.#paused = { address: stretch.addressOf((end = entry)), picks, next: offset };
          break;
        }
        const pick = this.#judge(candidates[i]!, offset);
        if (pick) picks.push(pick);
      }
      if (candidates[i + 1]?.entry === entry) continue;
      if (picks.length > 0) allowance.bytes -= writer.write(entry, picks);
      picks = [];
      next = 0;
      if (allowance.bytes > 0 || i + 1 === candidates.length) continue;
      end = entry + 1;
      break;
    }
    return { selected: writer.finish(), end, refusal: end === stop ? refusal : undefined };
  }

  /** All the changes that pass, for a person to look at. Rows that lack a column of the filter are passed over. */
  pickAll(stretch: Stretch): { entry: number; pick: PickedChange }[] {
    const { lists } = this.#findRows(stretch, 0);
    return candidatesIn(lists, stretch.notices, 0, stretch.entries.length).flatMap((candidate) => {
      const { entry, change } = candidate;
      const pick = this.#judge(candidate, change - stretch.entries[entry]!.firstChange);
      return pick ? [{ entry, pick }] : [];
    });
  }

  /** Finds the rows that might pass, and the first message that holds one which cannot be filtered. */
  #findRows({ tables, entries }: Stretch, first: number): { lists: RowList[]; stop: number; refusal?: Refusal } {
    const lists: RowList[] = [];
    let stop = entries.length;
    let refusal: Refusal | undefined;
    for (const rows of tables) {
      const tableFilter = rows.entries[rows.length - 1]! < first ? null : this.#tableFilterOf(rows.shape);
      if (tableFilter?.refusal) {
        const entry = rows.entries[firstWhere(rows.length, (row) => rows.entries[row]! >= first)]!;
        if (entry < stop) [stop, refusal] = [entry, tableFilter.refusal];
      } else if (tableFilter) {
        for (const list of tableFilter.candidates(rows)) lists.push(list);
      }
    }
    return { lists, stop, refusal };
  }

  #judge(candidate: Candidate, offset: number): PickedChange | undefined {
    if ("notice" in candidate) {
      const notice = noticeFor(candidate.notice, this.#filter);
      return notice && { offset, notice: JSON.stringify(notice) };
    }
    const { rows, by } = candidate.list;
    if (by.passesAll) return { offset };
    const layout = rows.locate(candidate.row);
    const op = by.opOf(rows.spanOf(candidate.row).bytes, layout);
    if (op === undefined) return undefined;
    return op === layout.op && !by.isKept ? { offset } : { offset, rewrite: { op, isKept: by.isKept } };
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
