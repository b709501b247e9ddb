import { ByteWriter } from "../../model/bytes/byte-writer.ts";
import { locateRow, namesLengthAt } from "../../model/layout/row-layout.ts";
import { writeRowAs } from "../filters/change-writer.ts";
import type { TableFilter } from "../filters/table-filter.ts";
import { ChangeList } from "./chunk.ts";

interface SelectedRows {
  readonly changes: ChangeList;
  /** Which row of the chunk a change came from. */
  rowOf(change: number): number;
}

/** Judges rows as the stream does. MySQL gives at least those that pass, and the columns that are needed to tell. */
export function selectRows(rows: ChangeList, filter: TableFilter): SelectedRows {
  const keepsAll = filter.conditions.length === 0 && filter.isKept === undefined;
  if (keepsAll || rows.length === 0) return { changes: rows, rowOf: (change) => change };
  const { bytes } = rows.out;
  const namesLength = namesLengthAt(bytes, rows.start(0));
  const changes = new ChangeList(new ByteWriter());
  const passed: number[] = [];
  for (let row = 0; row < rows.length; row++) {
    const layout = locateRow(bytes, rows.start(row), namesLength);
    if (!filter.passes(bytes, layout.after)) continue;
    passed.push(row);
    changes.beginChange();
    if (filter.isKept) writeRowAs(changes.out, bytes, layout, "insert", filter.isKept);
    else changes.out.copy(bytes, rows.start(row), rows.end(row));
  }
  return { changes, rowOf: (change) => passed[change]! };
}
