import { LRUCache } from "lru-cache";
import { sameBytes, viewOf } from "../../model/bytes/byte-view.ts";
import { NAMES_OFFSET, namesLengthAt, parseNames } from "../../model/layout/row-layout.ts";
import type { TableName } from "../../model/table-name.ts";

/** One object stands for a table's name, so that it can be a key. */
export interface Table extends TableName {
  readonly namesLength: number;
}

/** Transactions tend to write the same few tables, and comparing bytes with so many beats making a string. */
const RECENT_TABLES = 4;

const tablesByNames = new LRUCache<string, Table>({ max: 20_000 });

/** Gives a function that finds the table of the row change which starts somewhere in the bytes. */
export function tableFinder(bytes: Buffer): (start: number) => Table {
  const view = viewOf(bytes);
  const recent: { table: Table; names: number }[] = [];
  return (start) => {
    const at = start + NAMES_OFFSET;
    for (const { table, names } of recent) {
      if (at + table.namesLength <= bytes.length && sameBytes(view, at, view, names, table.namesLength)) return table;
    }
    const table = tableNamed(bytes, at, namesLengthAt(bytes, start));
    if (recent.unshift({ table, names: at }) > RECENT_TABLES) recent.pop();
    return table;
  };
}

function tableNamed(bytes: Buffer, at: number, namesLength: number): Table {
  const names = bytes.toString("utf8", at, at + namesLength);
  let table = tablesByNames.get(names);
  if (table === undefined) tablesByNames.set(names, (table = { ...parseNames(names), namesLength }));
  return table;
}
