import { LRUCache } from "lru-cache";
import type { Span } from "../../log/span.ts";
import type { TableHistory } from "../../log/table-history.ts";
import { sameBytes, viewOf } from "../../model/bytes/byte-view.ts";
import { NAMES_OFFSET, locateRow, namesLengthAt, parseNames, rowOpAt } from "../../model/layout/row-layout.ts";
import type { Notice } from "../../model/messages.ts";
import type { TableName } from "../../model/table-name.ts";
import { columnsIn } from "./row-image.ts";
import { rowShapeAt, toRowShape } from "./row-shape.ts";
import type { RowShape } from "./row-shape.ts";
import { TableRows } from "./table-rows.ts";

interface Table extends TableName {
  readonly namesLength: number;
}

const tablesByNames = new LRUCache<string, Table>({ max: 20_000 });

/** What each change of a span is, and of which table. It is worked out once, for all the filters that read the span. */
export class ChangeIndex {
  /** By the number of the change. */
  readonly notices = new Map<number, Notice>();
  /** A table whose shape changes within the span comes more than once. */
  readonly tables: TableRows[] = [];

  static of(span: Span, history: TableHistory): ChangeIndex {
    return span.derived instanceof ChangeIndex ? span.derived : (span.derived = new ChangeIndex(span, history));
  }

  private constructor(span: Span, history: TableHistory) {
    const { address, bytes, changeStarts } = span;
    const view = viewOf(bytes);
    const isSameTable = ({ namesLength }: Table, start: number, otherStart: number): boolean =>
      start + NAMES_OFFSET + namesLength <= bytes.length &&
      sameBytes(view, start + NAMES_OFFSET, view, otherStart + NAMES_OFFSET, namesLength);
    const mayChangeShape = history.changedBetween(address, span.end);
    const current = new Map<Table, TableRows>();
    let [table, tableStart]: [Table | undefined, number] = [undefined, 0];
    for (const entry of span.entries) {
      for (let change = entry.firstChange; change < entry.endChange; change++) {
        const start = changeStarts[change]!;
        if (rowOpAt(bytes, start) === undefined) {
          this.notices.set(change, JSON.parse(bytes.toString("utf8", start, span.changeEnd(entry, change))));
          current.clear();
          continue;
        }
        if (table === undefined || !isSameTable(table, start, tableStart)) table = tableAt(bytes, (tableStart = start));
        let rows = current.get(table);
        const recorded = rows && !mayChangeShape ? rows.shape : rowShapeAt(history, table, address + start);
        if (rows === undefined || (recorded && recorded !== rows.shape)) {
          rows = new TableRows(span, recorded ?? shapeOfRow(history, table, bytes, start), table.namesLength);
          current.set(table, rows);
          this.tables.push(rows);
        }
        rows.changes.push(change);
      }
    }
  }
}

function tableAt(bytes: Buffer, start: number): Table {
  const namesLength = namesLengthAt(bytes, start);
  const names = bytes.toString("utf8", start + NAMES_OFFSET, start + NAMES_OFFSET + namesLength);
  let table = tablesByNames.get(names);
  if (table === undefined) tablesByNames.set(names, (table = { ...parseNames(names), namesLength }));
  return table;
}

/** Format 1 of the log has no table records. There a row names its own columns, and their types are today's. */
function shapeOfRow(history: TableHistory, table: Table, bytes: Buffer, start: number): RowShape {
  const { before, after } = locateRow(bytes, start, table.namesLength);
  const today = new Map(history.at(table, Infinity)?.columns.map(({ name, type }) => [name, type]));
  const columns = columnsIn(bytes, Math.max(before, after)).map((name) => ({ name, type: today.get(name) ?? "json" }));
  return toRowShape({ ...table, columns }, []);
}
