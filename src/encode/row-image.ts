import { Undecodable } from "../model/bytes/byte-reader.ts";
import { sameBytes } from "../model/bytes/byte-view.ts";
import type { ColumnStorage } from "./column-storage.ts";
import { sharedMemory } from "./memory.ts";

const memory = sharedMemory();

/** The server's own limit. */
export const MOST_COLUMNS = 4096;

/** Up to here, values are compared in place, with no call. */
const SHORT_VALUE = 256;

/**
 * An image says where each value of a row lies in the shared memory: `extents[image + 2 × position]` is its start and
 * the next word its end. Both are `NOWHERE` for a NULL.
 */
export const images = {
  BEFORE: 0,
  /** The last, since a result may have more fields than a table has columns. */
  AFTER: 2 * MOST_COLUMNS,
  NOWHERE: -1,
  extents: new Int32Array(6 * MOST_COLUMNS),
} as const;

const { BEFORE, AFTER, NOWHERE, extents } = images;

/** For each column, the size of its values, or minus the size of the length that precedes each. */
export type ValueSizes = Int16Array;

export const valueSizesOf = (columns: readonly ColumnStorage[]): ValueSizes =>
  Int16Array.from(columns, ({ lengthSize, size }) => (lengthSize === 0 ? size : -lengthSize));

/**
 * Finds the values of the row at `at`, and gives where it ends. A row is a bit for each column that is NULL, lowest
 * first, then the values of the others.
 */
export function locateValues(image: number, sizes: ValueSizes, at: number, end: number): number {
  const { bytes, view } = memory;
  const nulls = at;
  const count = sizes.length;
  at = (at + ((count + 7) >> 3)) | 0;
  if (at > end) throw endsWithinRow();
  for (let i = 0, slot = image; i < count; i++, slot = (slot + 2) | 0) {
    if ((bytes[(nulls + (i >> 3)) | 0]! >> (i & 7)) & 1) {
      extents[slot] = extents[(slot + 1) | 0] = NOWHERE;
      continue;
    }
    let size = sizes[i]!;
    if (size < 0) {
      // A length is read as the top of the word that ends with it. One of 2 GiB or more comes out negative.
      at = (at - size) | 0;
      size = (view.getInt32((at - 4) | 0, true) >>> (32 + 8 * size)) | 0;
    }
    if (size < 0 || size > ((end - at) | 0)) throw endsWithinRow();
    extents[slot] = at;
    extents[(slot + 1) | 0] = at = (at + size) | 0;
  }
  return at;
}

const endsWithinRow = () => new Undecodable("it ends within a row");

/** Whether the value at this position has other bytes after an update than before. */
export function differs(position: number): boolean {
  const before = extents[BEFORE + 2 * position]!;
  const after = extents[AFTER + 2 * position]!;
  if (before === NOWHERE || after === NOWHERE) return before !== after;
  const size = extents[BEFORE + 2 * position + 1]! - before;
  if (size !== extents[AFTER + 2 * position + 1]! - after) return true;
  const { view } = memory;
  if (size > SHORT_VALUE) return !sameBytes(view, before, view, after, size);
  for (let i = 0; i < size; i += 4) {
    const difference = view.getInt32((before + i) | 0, true) ^ view.getInt32((after + i) | 0, true);
    // The first byte that differs may lie past the value.
    if (difference !== 0) return i + ((31 - Math.clz32(difference & -difference)) >> 3) < size;
  }
  return false;
}
