import { Undecodable } from "../model/bytes/byte-reader.ts";
import type { ByteReader } from "../model/bytes/byte-reader.ts";
import { sameBytes } from "../model/bytes/byte-view.ts";
import type { ColumnStorage } from "./column-storage.ts";

/** The server's own limit. */
export const MOST_COLUMNS = 4096;
/** The start and the end of a NULL. */
export const NOWHERE = -1;

/** Where each value of one row lies in its event. */
export class RowImage {
  readonly starts = new Int32Array(MOST_COLUMNS);
  readonly ends = new Int32Array(MOST_COLUMNS);
  /** Of the whole row, in bytes. */
  size = 0;

  /** Steps over a row: a bit for each column that is NULL, lowest first, then the values of the others. */
  locate(reader: ByteReader, source: DataView, columns: readonly ColumnStorage[]): void {
    const { starts, ends } = this;
    const { end } = reader;
    const nulls = reader.skip((columns.length + 7) >> 3);
    let { at } = reader;
    for (let i = 0; i < columns.length; i++) {
      if ((source.getUint8(nulls + (i >> 3)) >> (i & 7)) & 1) {
        starts[i] = ends[i] = NOWHERE;
        continue;
      }
      const { lengthSize, size } = columns[i]!;
      const start = at + lengthSize;
      // A length is read as the top of the word that ends with it.
      at =
        start + (lengthSize === 0 || start > end ? size : source.getInt32(start - 4, true) >>> (32 - 8 * lengthSize));
      if (at > end) throw new Undecodable("it ends within a row");
      starts[i] = start;
      ends[i] = at;
    }
    this.size = at - nulls;
    reader.at = at;
  }

  /** Whether a column has other bytes in another image of the same event. */
  differs(other: RowImage, column: number, source: DataView): boolean {
    const start = this.starts[column]!;
    const otherStart = other.starts[column]!;
    if (start === NOWHERE || otherStart === NOWHERE) return start !== otherStart;
    const size = this.ends[column]! - start;
    return size !== other.ends[column]! - otherStart || !sameBytes(source, start, source, otherStart, size);
  }
}
