import { CLOSE_BRACE } from "../model/bytes/ascii.ts";
import { Undecodable } from "../model/bytes/byte-reader.ts";
import type { ByteWriter } from "../model/bytes/byte-writer.ts";
import { literal, putLiteral } from "../model/bytes/literal.ts";
import type { Literal } from "../model/bytes/literal.ts";
import type { ChangeSink } from "../model/layout/change-sink.ts";
import { MOST_COLUMNS, NOWHERE } from "./row-image.ts";
import type { RowImage } from "./row-image.ts";
import { NULL, NUMBER_ROOM, putByte, roomFor } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

/** A message must fit in a JavaScript string, of just under 2^29 characters, for a client to parse it. */
export const MAX_CHANGE_BYTES = 480 * 2 ** 20;

export class ChangeTooLarge extends Error {
  override readonly name = "ChangeTooLarge";
}

export interface Column {
  readonly name: string;
  readonly write: ValueWriter;
}

interface Member {
  /** The brace or comma, the name and the colon. */
  readonly opening: Literal;
  readonly column: number;
  readonly write: ValueWriter;
}

const BEFORE = literal(',"before":');
const AFTER = literal(',"after":');

/** Writes one table's changes. All that does not depend on the row is prepared once. */
export class ChangeWriter {
  readonly #insert: Literal;
  readonly #update: Literal;
  readonly #delete: Literal;
  readonly #key: readonly Member[];
  readonly #row: readonly Member[];
  /** What a change may need beside the room for its bytes. */
  readonly #room: number;

  constructor(schema: string, table: string, columns: readonly Column[], key: readonly number[]) {
    const head = (op: string) => literal(`${JSON.stringify({ op, schema, table }).slice(0, -1)},"key":`);
    const member = (column: number, position: number): Member => {
      if (column >= columns.length) throw new Undecodable("its primary key names no column");
      const { name, write } = columns[column]!;
      return { opening: literal(`${position === 0 ? "{" : ","}${JSON.stringify(name)}:`), column, write };
    };
    this.#insert = head("insert");
    this.#update = head("update");
    this.#delete = head("delete");
    this.#key = key.map(member);
    this.#row = columns.map((_, column) => member(column, column));
    this.#room = [...this.#key, ...this.#row, ...this.#row].reduce(
      (sum, { opening, write }) => sum + opening.length + NUMBER_ROOM + (write.extraRoom ?? 0),
      this.#insert.length,
    );
  }

  /**
   * An insert has no `before`, and a delete no `after`.
   * A row whose key changes is deleted and inserted, so that applying changes by key is always right.
   */
  write(sink: ChangeSink, source: DataView, before: RowImage | undefined, after: RowImage | undefined): void {
    const image = (after ?? before)!;
    let size = (before?.size ?? 0) + (after?.size ?? 0);
    for (let i = 0; i < this.#key.length; i++) {
      const { column } = this.#key[i]!;
      size += image.ends[column]! - image.starts[column]!;
      if (!before || !after || !before.differs(after, column, source)) continue;
      this.write(sink, source, before, undefined);
      return this.write(sink, source, undefined, after);
    }
    sink.beginChange();
    const { out } = sink;
    const room = this.#room + roomFor(size);
    out.reserve(Math.min(room, MAX_CHANGE_BYTES + NUMBER_ROOM));
    try {
      const end = this.#put(out, source, before, after);
      if (end - out.length > MAX_CHANGE_BYTES) throw new ChangeTooLarge();
      out.length = end;
    } catch (error) {
      throw error instanceof RangeError && room > MAX_CHANGE_BYTES ? new ChangeTooLarge() : error;
    }
  }

  #put(out: ByteWriter, source: DataView, before: RowImage | undefined, after: RowImage | undefined): number {
    const target = out.view;
    let at = putLiteral(target, out.length, before ? (after ? this.#update : this.#delete) : this.#insert);
    if (this.#key.length === 0) at = putLiteral(target, at, NULL);
    else at = putObject(target, at, this.#key, source, (after ?? before)!);
    if (before) at = putObject(target, putLiteral(target, at, BEFORE), this.#row, source, before);
    if (after) {
      at = putLiteral(target, at, AFTER);
      at = before
        ? putUpdated(out, at, this.#row, source, before, after)
        : putObject(target, at, this.#row, source, after);
    }
    return putByte(target, at, CLOSE_BRACE);
  }
}

/** Where each member of the object last written begins, and where the last ends. */
const bounds = new Int32Array(MOST_COLUMNS + 1);

function putObject(target: DataView, at: number, members: readonly Member[], source: DataView, image: RowImage) {
  for (let i = 0; i < members.length; i++) {
    bounds[i] = at;
    at = putMember(target, at, members[i]!, source, image);
  }
  bounds[members.length] = at;
  return putByte(target, at, CLOSE_BRACE);
}

/** Right after `before` has been written. An update leaves most columns alone, and their JSON is copied from there. */
function putUpdated(
  { bytes, view }: ByteWriter,
  at: number,
  row: readonly Member[],
  source: DataView,
  before: RowImage,
  after: RowImage,
): number {
  for (let i = 0, unchangedFrom = 0; i <= row.length; i++) {
    if (i < row.length && !before.differs(after, i, source)) continue;
    if (unchangedFrom < i) bytes.copyWithin(at, bounds[unchangedFrom]!, bounds[i]);
    at += bounds[i]! - bounds[unchangedFrom]!;
    if (i < row.length) at = putMember(view, at, row[i]!, source, after);
    unchangedFrom = i + 1;
  }
  return putByte(view, at, CLOSE_BRACE);
}

function putMember(
  target: DataView,
  at: number,
  { opening, column, write }: Member,
  source: DataView,
  image: RowImage,
) {
  at = putLiteral(target, at, opening);
  const start = image.starts[column]!;
  return start === NOWHERE ? putLiteral(target, at, NULL) : write(target, at, source, start, image.ends[column]!);
}
