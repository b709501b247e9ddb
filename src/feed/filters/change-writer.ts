import { CLOSE_BRACE, COMMA, OPEN_BRACE } from "../../model/bytes/ascii.ts";
import type { ByteWriter } from "../../model/bytes/byte-writer.ts";
import { findMember, skipString, skipValue } from "../../model/layout/json-scan.ts";
import { IMAGE_LABELS, ROW_OPENINGS } from "../../model/layout/row-layout.ts";
import type { RowLayout } from "../../model/layout/row-layout.ts";
import type { Notice, RowOp } from "../../model/messages.ts";
import { displayName } from "../../model/table-name.ts";
import { formatTablePattern, tableNamed } from "../../model/table-patterns.ts";
import type { Filter } from "./filter.ts";
import type { NameTest } from "./row-image.ts";

const IMAGES = { insert: ["after"], update: ["before", "after"], delete: ["before"] } as const;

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
  const child = notice.schema === null ? undefined : formatTablePattern(tableNamed(notice.schema, notice.table));
  const showsKey =
    key &&
    filter.showsTable(key.schema, key.table) &&
    key.parentColumns.every((name) => filter.showsColumn(name, displayName(key))) &&
    key.columns.every((name) => filter.showsColumn(name, child));
  return { op: "cascade", ...shown(notice), foreignKey: showsKey ? key : undefined };
}

/** Writes a row change as the given operation, with only the images that has. Without `isKept` all columns stay. */
export function writeRowAs(out: ByteWriter, bytes: Buffer, row: RowLayout, op: RowOp, isKept?: NameTest): void {
  out.copy(ROW_OPENINGS[op]);
  out.copy(bytes, row.start + ROW_OPENINGS[op].length, row.keyEnd);
  for (const image of IMAGES[op]) {
    out.copy(IMAGE_LABELS[image]);
    if (isKept) writeColumns(out, bytes, row[image], row.key, isKept);
    else out.copy(bytes, row[image], skipValue(bytes, row[image]));
  }
  out.byte(CLOSE_BRACE);
}

function writeColumns(out: ByteWriter, bytes: Buffer, at: number, key: number, isKept: NameTest): void {
  out.byte(OPEN_BRACE);
  const empty = out.length;
  do {
    const start = at + 1;
    const nameLength = skipString(bytes, start) - start;
    at = skipValue(bytes, start + nameLength);
    const stays =
      isKept(bytes, start, nameLength) ||
      (bytes[key] === OPEN_BRACE && findMember(bytes, key, bytes, start, nameLength) >= 0);
    if (!stays) continue;
    if (out.length > empty) out.byte(COMMA);
    out.copy(bytes, start, at);
  } while (bytes[at] === COMMA);
  out.byte(CLOSE_BRACE);
}
