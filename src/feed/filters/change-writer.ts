import { CLOSE_BRACE, COMMA, OPEN_BRACE } from "../../model/bytes/ascii.ts";
import type { ByteWriter } from "../../model/bytes/byte-writer.ts";
import { findMember, holdsAt, skipString, skipValue } from "../../model/layout/json-scan.ts";
import type { Notice, RowOp } from "../../model/messages.ts";
import { ROW } from "./change-index.ts";
import type { ChangeIndex } from "./change-index.ts";
import type { Filter } from "./filter.ts";

const OPENINGS = {
  insert: Buffer.from('{"op":"insert'),
  update: Buffer.from('{"op":"update'),
  delete: Buffer.from('{"op":"delete'),
};
const [BEFORE, AFTER] = [Buffer.from(',"before":'), Buffer.from(',"after":')];

/** The notice as this subscriber may see it, or nothing if it concerns none of its tables. */
export function noticeFor(notice: Notice, filter: Filter): Notice | undefined {
  type Name = Pick<Notice, "schema" | "table">;
  const wanted = ({ schema, table }: Name): boolean => schema !== null && filter.wants(schema, table);
  const shown = ({ schema, table }: Name): Name =>
    schema !== null && filter.showsTable(schema, table) ? { schema, table } : { schema: null, table: null };

  if (notice.op === "rename") {
    return wanted(notice) || wanted(notice.to) ? { op: "rename", ...shown(notice), to: shown(notice.to) } : undefined;
  }
  if (notice.op !== "cascade") return wanted(notice) ? notice : undefined;
  if (notice.table !== null && !wanted(notice)) return undefined;
  const key = notice.foreignKey;
  const showsKey =
    key &&
    filter.showsTable(key.schema, key.table) &&
    [...key.columns, ...key.parentColumns].every((name) => filter.showsColumn(name));
  return { op: "cascade", ...shown(notice), foreignKey: showsKey ? key : undefined };
}

/** Writes a row change as the given operation, with only the images that has and only the filter's columns. */
export function writeRowAs(out: ByteWriter, index: ChangeIndex, change: number, op: RowOp, filter: Filter): void {
  const { bytes, changeStarts } = index.span;
  const key = index.keyAt(change);
  const [before, after] = index.imagesAt(change);
  out.copy(OPENINGS[op]);
  out.copy(bytes, changeStarts[change]! + ROW.AFTER_OP, skipValue(bytes, key));
  for (const [label, image, isKept] of [
    [BEFORE, before, op !== "insert"],
    [AFTER, after, op !== "delete"],
  ] as const) {
    if (!isKept) continue;
    out.copy(label);
    if (filter.columns === undefined) out.copy(bytes, image, skipValue(bytes, image));
    else writeColumns(out, bytes, image, key, keptNames(filter.columns));
  }
  out.byte(CLOSE_BRACE);
}

const namesByColumns = new WeakMap<ReadonlySet<string>, Buffer[][]>();

/** The names as JSON, grouped by their length. */
function keptNames(columns: ReadonlySet<string>): Buffer[][] {
  let names = namesByColumns.get(columns);
  if (names === undefined) {
    namesByColumns.set(columns, (names = []));
    for (const column of columns) {
      const name = Buffer.from(JSON.stringify(column));
      (names[name.length] ??= []).push(name);
    }
  }
  return names;
}

function writeColumns(out: ByteWriter, bytes: Buffer, at: number, key: number, kept: Buffer[][]): void {
  out.byte(OPEN_BRACE);
  const empty = out.length;
  do {
    const start = at + 1;
    const nameLength = skipString(bytes, start) - start;
    at = skipValue(bytes, start + nameLength);
    const isKept = kept[nameLength]?.some((name) => holdsAt(bytes, start, name));
    if (!isKept && !(bytes[key] === OPEN_BRACE && findMember(bytes, key, bytes, start, nameLength) >= 0)) continue;
    if (out.length > empty) out.byte(COMMA);
    out.copy(bytes, start, at);
  } while (bytes[at] === COMMA);
  out.byte(CLOSE_BRACE);
}
