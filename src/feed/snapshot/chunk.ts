import { COMMA } from "../../model/bytes/ascii.ts";
import { ByteReader } from "../../model/bytes/byte-reader.ts";
import { ByteWriter } from "../../model/bytes/byte-writer.ts";
import type { ChangeSink } from "../../model/layout/change-sink.ts";

/** Changes as JSON, with a comma between each two. */
export class ChangeList implements ChangeSink {
  readonly out: ByteWriter;
  readonly #starts: number[] = [];

  /** Whatever `out` held is dropped. */
  constructor(out: ByteWriter) {
    this.out = out;
    out.length = 0;
  }

  get length(): number {
    return this.#starts.length;
  }

  beginChange(): void {
    if (this.#starts.length > 0) this.out.byte(COMMA);
    this.#starts.push(this.out.length);
  }

  start(change: number): number {
    return this.#starts[change]!;
  }

  end(change: number): number {
    return change + 1 < this.#starts.length ? this.#starts[change + 1]! - 1 : this.out.length;
  }
}

/** One value that says where a row stands in a walk, as the server gave it. */
export type KeyField = Buffer | null;

/** In place of a field's length. */
const NULL_LENGTH = 0xffffffff;

/** Consecutive rows of a table, as inserts, and where each stands in the walk. */
export class Chunk {
  readonly changes: ChangeList;
  /** Whether the table has no more. */
  isLast = false;
  /** Each field of each key, behind its length in four bytes. */
  readonly #keys = new ByteWriter();
  readonly #keyStarts: number[] = [];

  constructor(out: ByteWriter) {
    this.changes = new ChangeList(out);
  }

  beginKey(): void {
    this.#keyStarts.push(this.#keys.length);
  }

  addKeyField(bytes: Buffer | null, start: number, end: number): void {
    const keys = this.#keys;
    keys.reserve(4);
    keys.view.setUint32(keys.length, bytes ? end - start : NULL_LENGTH, true);
    keys.length += 4;
    if (bytes) keys.copy(bytes, start, end);
  }

  keyOf(row: number): KeyField[] {
    const reader = new ByteReader(
      this.#keys.bytes,
      this.#keyStarts[row],
      this.#keyStarts[row + 1] ?? this.#keys.length,
    );
    const fields: KeyField[] = [];
    while (!reader.done) {
      const length = reader.uint(4);
      fields.push(length === NULL_LENGTH ? null : reader.bytes.subarray(reader.skip(length), reader.at));
    }
    return fields;
  }
}
