import { OPEN_BRACE } from "../bytes/ascii.ts";
import type { RowOp } from "../messages.ts";
import type { TableName } from "../table-name.ts";
import { holdsAt, skipString, skipValue } from "./json-scan.ts";

/*
 * A row change has no white space, and its members come in one order:
 *
 *   {"op":"update","schema":"shop","table":"orders","key":{…},"before":{…},"after":{…}}
 *
 * An insert has no `before`, and a delete no `after`. All three operations have names of one length.
 */
export const ROW_OPENINGS = {
  insert: Buffer.from('{"op":"insert'),
  update: Buffer.from('{"op":"update'),
  delete: Buffer.from('{"op":"delete'),
};
export const [BEFORE_LABEL, AFTER_LABEL] = [',"before":', ',"after":'];
export const IMAGE_LABELS = { before: Buffer.from(BEFORE_LABEL), after: Buffer.from(AFTER_LABEL) };

/** A row change up to the value of its `key`. */
export const rowHead = (op: RowOp, { schema, table }: TableName): string =>
  `${JSON.stringify({ op, schema, table }).slice(0, -1)},"key":`;

const OP_OFFSET = '{"op":"'.length;
/** From the start of a change to the names of its schema and table. */
export const NAMES_OFFSET = '{"op":"insert","schema":'.length;
const [TO_TABLE, TO_KEY] = [',"table":'.length, ',"key":'.length];
const [I, U, D, E] = Buffer.from("iude");

/** Of the change that starts at `start`. Undefined for a notice. */
export function rowOpAt(bytes: Buffer, start: number): RowOp | undefined {
  const at = start + OP_OFFSET;
  if (bytes[at] === I) return "insert";
  if (bytes[at] === U) return "update";
  return bytes[at] === D && bytes[at + 1] === E ? "delete" : undefined;
}

const RENAME_OPENING = Buffer.from('{"op":"rename"');
export const isRenameAt = (bytes: Buffer, start: number): boolean => holdsAt(bytes, start, RENAME_OPENING);

/** The length of `"shop","table":"orders"`, which is the same in all row changes of a table. */
export const namesLengthAt = (bytes: Buffer, start: number): number =>
  skipString(bytes, skipString(bytes, start + NAMES_OFFSET) + TO_TABLE) - start - NAMES_OFFSET;

export const parseNames = (names: string): TableName => JSON.parse(`{"schema":${names}}`);

export const namesAt = (bytes: Buffer, start: number): TableName =>
  parseNames(bytes.toString("utf8", start + NAMES_OFFSET, start + NAMES_OFFSET + namesLengthAt(bytes, start)));

export const hasKey = (bytes: Buffer, start: number): boolean =>
  bytes[start + NAMES_OFFSET + namesLengthAt(bytes, start) + TO_KEY] === OPEN_BRACE;

/** Where the members of one row change start. An image that it lacks is at -1. */
export interface RowLayout {
  readonly op: RowOp;
  readonly start: number;
  readonly key: number;
  readonly keyEnd: number;
  readonly before: number;
  readonly after: number;
}

export function locateRow(bytes: Buffer, start: number, namesLength = namesLengthAt(bytes, start)): RowLayout {
  const op = rowOpAt(bytes, start)!;
  const key = start + NAMES_OFFSET + namesLength + TO_KEY;
  const keyEnd = skipValue(bytes, key);
  if (op === "insert") return { op, start, key, keyEnd, before: -1, after: keyEnd + IMAGE_LABELS.after.length };
  const before = keyEnd + IMAGE_LABELS.before.length;
  const after = op === "delete" ? -1 : skipValue(bytes, before) + IMAGE_LABELS.after.length;
  return { op, start, key, keyEnd, before, after };
}
