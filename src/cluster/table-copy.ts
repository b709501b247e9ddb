import { isDeepStrictEqual } from "node:util";
import { tableKey } from "../model/table-name.ts";
import type { TableRecord } from "../model/table-shape.ts";

/** An edge's table records. The publisher repeats its own for those who join late, and only what is news is written. */
export class TableCopy {
  readonly #records: Map<string, TableRecord>;

  constructor(records: readonly TableRecord[]) {
    this.#records = new Map(records.map((record) => [tableKey(record), record]));
  }

  get records(): TableRecord[] {
    return [...this.#records.values()];
  }

  /** Takes in records, and gives those that change something. */
  update(records: readonly TableRecord[]): TableRecord[] {
    return records.flatMap((given) => {
      const known = this.#records.get(tableKey(given));
      // A publisher with a shorter log may never have seen a column that this edge has.
      const record = { ...given, former: [...new Set([...(known?.former ?? []), ...given.former])] };
      if (isDeepStrictEqual(record, known)) return [];
      this.#records.set(tableKey(record), record);
      return record;
    });
  }

  /** As `update`, for all the tables that there are. */
  replace(records: readonly TableRecord[]): TableRecord[] {
    const present = new Set(records.map(tableKey));
    const gone = this.records.flatMap(({ schema, table, shape }) =>
      shape === null || present.has(tableKey({ schema, table }))
        ? []
        : { schema, table, shape: null, former: shape.columns.map(({ name }) => name) },
    );
    return this.update([...records, ...gone]);
  }
}
