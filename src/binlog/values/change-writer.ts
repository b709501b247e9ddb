import { CLOSE_BRACE } from "../../bytes/ascii.ts";
import { Undecodable } from "../../bytes/byte-reader.ts";
import { PastLimit } from "../../bytes/byte-writer.ts";
import type { ByteWriter } from "../../bytes/byte-writer.ts";
import { literal } from "../../bytes/literal.ts";
import type { Literal } from "../../bytes/literal.ts";
import type { ChangeSink } from "../change-sink.ts";
import { MOST_COLUMNS, NOWHERE } from "./row-image.ts";
import type { RowImage } from "./row-image.ts";
import { NULL } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

/** A message must fit in a JavaScript string, of just under 2^29 characters, for a client to parse it. */
export const MAX_CHANGE_BYTES = 480 * 2 ** 20;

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
  }

  insert(sink: ChangeSink, bytes: Buffer, after: RowImage): void {
    const out = this.#begin(sink, this.#insert, bytes, after);
    this.#writeRow(out, AFTER, bytes, after);
    finish(out);
  }

  delete(sink: ChangeSink, bytes: Buffer, before: RowImage): void {
    const out = this.#begin(sink, this.#delete, bytes, before);
    this.#writeRow(out, BEFORE, bytes, before);
    finish(out);
  }

  /** A row whose key changes is deleted and inserted, so that applying changes by key is always right. */
  update(sink: ChangeSink, bytes: Buffer, before: RowImage, after: RowImage): void {
    for (const { column } of this.#key) {
      if (!before.differs(after, column, bytes)) continue;
      this.delete(sink, bytes, before);
      return this.insert(sink, bytes, after);
    }
    const out = this.#begin(sink, this.#update, bytes, after);
    this.#writeRow(out, BEFORE, bytes, before);
    out.literal(AFTER);
    writeUpdated(out, this.#row, bytes, before, after);
    finish(out);
  }

  #begin(sink: ChangeSink, head: Literal, bytes: Buffer, image: RowImage): ByteWriter {
    sink.beginChange();
    const { out } = sink;
    out.limit = out.length + MAX_CHANGE_BYTES;
    out.literal(head);
    if (this.#key.length === 0) out.literal(NULL);
    else writeObject(out, this.#key, bytes, image);
    return out;
  }

  #writeRow(out: ByteWriter, name: Literal, bytes: Buffer, image: RowImage): void {
    out.literal(name);
    writeObject(out, this.#row, bytes, image);
  }
}

/** Where each member of the object last written begins, and where the last ends. */
const bounds = new Uint32Array(MOST_COLUMNS + 1);

function writeObject(out: ByteWriter, members: readonly Member[], bytes: Buffer, image: RowImage): void {
  for (let i = 0; i < members.length; i++) {
    bounds[i] = out.length;
    writeMember(out, members[i]!, bytes, image);
  }
  bounds[members.length] = out.length;
  out.byte(CLOSE_BRACE);
}

/** Right after `before` has been written. An update leaves most columns alone, and their JSON is copied from there. */
function writeUpdated(out: ByteWriter, row: readonly Member[], bytes: Buffer, before: RowImage, after: RowImage): void {
  let unchangedFrom = 0;
  for (let i = 0; i < row.length; i++) {
    if (!before.differs(after, i, bytes)) continue;
    out.repeat(bounds[unchangedFrom]!, bounds[i]!);
    writeMember(out, row[i]!, bytes, after);
    unchangedFrom = i + 1;
  }
  out.repeat(bounds[unchangedFrom]!, bounds[row.length]!);
  out.byte(CLOSE_BRACE);
}

function writeMember(out: ByteWriter, { opening, column, write }: Member, bytes: Buffer, image: RowImage): void {
  out.literal(opening);
  const start = image.starts[column]!;
  if (start === NOWHERE) out.literal(NULL);
  else write(out, bytes, start, image.ends[column]!);
}

function finish(out: ByteWriter): void {
  out.byte(CLOSE_BRACE);
  if (out.length > out.limit) throw new PastLimit();
  out.limit = Infinity;
}
