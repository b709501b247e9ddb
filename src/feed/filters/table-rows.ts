import type { Span } from "../../log/span.ts";
import { locateRow } from "../../model/layout/row-layout.ts";
import type { RowLayout } from "../../model/layout/row-layout.ts";
import { differIn, nameAsJson, valueIn } from "./row-image.ts";
import type { NameTest } from "./row-image.ts";
import type { RowShape } from "./row-shape.ts";
import type { ValueType } from "./value-types.ts";

/** The canonical values of one column, by row, so that a filter costs its matches and not the span's size. */
interface ColumnIndex {
  readonly before: readonly (string | undefined)[];
  readonly after: readonly (string | undefined)[];
  /** The rows that have a value in either image, in order. */
  readonly rows: ReadonlyMap<string, readonly number[]>;
}

/** Row changes of a span that have one table and one shape. A row is a place in `changes`. */
export class TableRows {
  readonly shape: RowShape;
  /** The number of each in the span, in order. */
  readonly changes: number[] = [];
  readonly #span: Span;
  readonly #namesLength: number;
  readonly #indexes = new Map<string, ColumnIndex>();

  constructor(span: Span, shape: RowShape, namesLength: number) {
    this.#span = span;
    this.shape = shape;
    this.#namesLength = namesLength;
  }

  locate(row: number): RowLayout {
    const { bytes, changeStarts } = this.#span;
    return locateRow(bytes, changeStarts[this.changes[row]!]!, this.#namesLength);
  }

  valueAt(row: number, image: "before" | "after", column: string, type: ValueType): string | undefined {
    const index = this.#indexes.get(column);
    if (index) return index[image][row];
    return valueIn(this.#span.bytes, this.locate(row)[image], nameAsJson(column), type);
  }

  /** Of an update. */
  differsIn(row: number, isWatched: NameTest): boolean {
    const { before, after } = this.locate(row);
    return differIn(this.#span.bytes, before, after, isWatched);
  }

  /** The rows by their values in a column that the table has. It is worked out once, for all filters. */
  indexBy(column: string): ColumnIndex["rows"] {
    let index = this.#indexes.get(column);
    if (index === undefined) this.#indexes.set(column, (index = this.#buildIndex(column)));
    return index.rows;
  }

  #buildIndex(column: string): ColumnIndex {
    const [name, type] = [nameAsJson(column), this.shape.types.get(column)!];
    const [before, after]: [(string | undefined)[], (string | undefined)[]] = [[], []];
    const rows = new Map<string, number[]>();
    const read = (image: number, row: number): string | undefined => {
      const value = image < 0 ? undefined : valueIn(this.#span.bytes, image, name, type);
      if (value === undefined) return undefined;
      const list = rows.get(value);
      if (list === undefined) rows.set(value, [row]);
      else if (list.at(-1) !== row) list.push(row);
      return value;
    };
    for (let row = 0; row < this.changes.length; row++) {
      const layout = this.locate(row);
      before.push(read(layout.before, row));
      after.push(read(layout.after, row));
    }
    return { before, after, rows };
  }
}
