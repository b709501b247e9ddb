import type { Span } from "../../log/span.ts";
import { locateRow } from "../../model/layout/row-layout.ts";
import type { RowLayout } from "../../model/layout/row-layout.ts";
import { nameAsJson, valueIn } from "./row-image.ts";
import type { RowShape } from "./row-shape.ts";
import { ValueIndex, hashOf } from "./value-index.ts";

/** The row changes of a stretch that have one table and one shape. A row is a place in `entries` and `changes`. */
export class TableRows {
  readonly shape: RowShape;
  /** Which of the stretch's messages each row is in. */
  readonly entries: number[] = [];
  /** The number of each row's change in its span. */
  readonly changes: number[] = [];
  readonly #spans: readonly Span[];
  readonly #namesLength: number;
  #indexes: Map<string, ValueIndex> | undefined;

  /** @param spans The span of each of the stretch's messages. */
  constructor(spans: readonly Span[], shape: RowShape, namesLength: number) {
    this.#spans = spans;
    this.shape = shape;
    this.#namesLength = namesLength;
  }

  get length(): number {
    return this.changes.length;
  }

  add(entry: number, change: number): void {
    this.entries.push(entry);
    this.changes.push(change);
  }

  spanOf(row: number): Span {
    return this.#spans[this.entries[row]!]!;
  }

  locate(row: number): RowLayout {
    const { bytes, changeStarts } = this.spanOf(row);
    return locateRow(bytes, changeStarts[this.changes[row]!]!, this.#namesLength);
  }

  /** Goes through the canonical values that the rows have, in either image, in one of the table's columns. */
  forEachValue(column: string, visit: (value: string, row: number) => void): void {
    const [name, type] = [nameAsJson(column), this.shape.types.get(column)!];
    for (let row = 0; row < this.length; row++) {
      const { bytes } = this.spanOf(row);
      const { before, after } = this.locate(row);
      const was = before < 0 ? undefined : valueIn(bytes, before, name, type);
      const is = after < 0 ? undefined : valueIn(bytes, after, name, type);
      if (was !== undefined) visit(was, row);
      if (is !== undefined && is !== was) visit(is, row);
    }
  }

  /** It is worked out once, for all filters. */
  indexBy(column: string): ValueIndex {
    let index = this.#indexes?.get(column);
    if (index !== undefined) return index;
    const [rows, hashes]: [number[], number[]] = [[], []];
    this.forEachValue(column, (value, row) => {
      rows.push(row);
      hashes.push(hashOf(value));
    });
    (this.#indexes ??= new Map()).set(column, (index = new ValueIndex(rows, hashes)));
    return index;
  }
}
