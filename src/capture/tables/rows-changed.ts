import { isSameName } from "../../model/name-case.ts";
import { withoutWidth } from "../../model/table-shape.ts";
import type { ColumnShape, TableRecord } from "../../model/table-shape.ts";
import type { Alteration, RestatedColumn } from "../../mysql/sql/alteration.ts";

/** Whether two spellings differ at most in what only the catalogue knows: a display width, ZEROFILL, a vector's size. */
export function isSameStorage(a: string, b: string): boolean {
  const bare = (type: string): string => type.replace(/^(\w*int|float|double|year|vector)\([\d,]+\)| zerofill$/g, "$1");
  return bare(a) === bare(b);
}

/**
 * Whether any row, or its key, may read differently after an ALTER. It is false only where that is certain.
 * @param isStrict Without a strict SQL mode, a column that is given again may lose characters to its table's charset.
 */
export function mayChangeRows(alteration: Alteration, before: TableRecord, isStrict: boolean): boolean {
  const { keyIndex } = before;
  const shape = before.isStale ? null : before.shape;
  const column = (wanted: string): ColumnShape | undefined =>
    shape?.columns.find(({ name }) => isSameName(name, wanted));

  // A table without a primary key uses its first unique index of NOT NULL columns.
  const mayBecomeKey = (columns: string[]): boolean =>
    keyIndex === undefined && !shape?.key && !columns.some((name) => column(name)?.nullable);
  const mayBeKey = (index: string): boolean =>
    keyIndex === undefined ? shape?.key !== null : isSameName(keyIndex, index);

  const mayDiffer = ({ name, type, nullable, isAutoIncrement, namesCharset, expression }: RestatedColumn): boolean => {
    const old = column(name);
    if (old?.name !== name || withoutWidth(old.type) !== withoutWidth(type)) return true;
    if (isAutoIncrement && before.autoIncrement !== name) return true;
    if (expression !== undefined && expression !== new Map(before.expressions).get(name)) return true;
    const staysText = namesCharset || (before.defaultsToText && !alteration.setsDefaultCharset);
    if (/char|text|^enum|^set/.test(type) && !(isStrict && staysText)) return true;
    // Whether a bare TIMESTAMP takes NULL depends on the session.
    if (nullable === undefined && type.startsWith("timestamp")) return true;
    return old.nullable !== (nullable ?? !(isAutoIncrement || (keyIndex === "PRIMARY" && shape?.key?.includes(name))));
  };

  return (
    alteration.changesRows ||
    alteration.uniqueIndexes.some(mayBecomeKey) ||
    alteration.droppedIndexes.some(mayBeKey) ||
    alteration.restatedColumns.some(mayDiffer)
  );
}

/** The name of the index that is the table's key after an ALTER, where that is certain. */
export function keyIndexAfter(alteration: Alteration, before: TableRecord, rowsChanged: boolean): string | undefined {
  const { primaryKey, namedColumns, renamesIndex } = alteration;
  if (primaryKey !== undefined) return primaryKey === "added" ? "PRIMARY" : undefined;
  if (before.keyIndex !== "PRIMARY") return rowsChanged || renamesIndex ? undefined : before.keyIndex;
  // A primary key goes with the last of its columns.
  const isKept = (column: string): boolean => !namedColumns.some((name) => isSameName(name, column));
  return namedColumns.length === 0 || (!before.isStale && before.shape?.key?.some(isKept)) ? "PRIMARY" : undefined;
}
