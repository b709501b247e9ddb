import { firstWhere } from "../../model/first-where.ts";
import type { PlacedNotice } from "./stretch.ts";
import { lengthOf } from "./table-filter.ts";
import type { RowList } from "./table-filter.ts";

interface PlacedRow {
  readonly entry: number;
  readonly change: number;
  readonly list: RowList;
  readonly row: number;
}

/** A change that might pass a filter. */
export type Candidate = PlacedRow | PlacedNotice;

const inLogOrder = (a: Candidate, b: Candidate): number => a.entry - b.entry || a.change - b.change;

/** The rows and notices in the messages from `first` up to, and without, `end`: each once, in the order of the log. */
export function candidatesIn(
  lists: readonly RowList[],
  notices: readonly PlacedNotice[],
  first: number,
  end: number,
): Candidate[] {
  const found: Candidate[] = [];
  for (const list of lists) {
    const { some, rows } = list;
    const length = lengthOf(list);
    let i = first === 0 ? 0 : firstWhere(length, (at) => rows.entries[some ? some[at]! : at]! >= first);
    for (; i < length; i++) {
      const row = some ? some[i]! : i;
      const entry = rows.entries[row]!;
      if (entry >= end) break;
      if (!some || i === 0 || some[i - 1] !== row) found.push({ entry, change: rows.changes[row]!, list, row });
    }
  }
  if (lists.length <= 1 && notices.length === 0) return found;
  const firstNotice = firstWhere(notices.length, (at) => notices[at]!.entry >= first);
  for (let i = firstNotice; i < notices.length && notices[i]!.entry < end; i++) found.push(notices[i]!);
  return found.toSorted(inLogOrder).filter((one, i, all) => i === 0 || inLogOrder(all[i - 1]!, one) !== 0);
}
