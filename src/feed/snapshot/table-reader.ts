import { isDeepStrictEqual } from "node:util";
import { Plan } from "../../encode/plan.ts";
import type { Field } from "../../encode/result-field.ts";
import { fieldEnd, fieldStart, writeSelectedRow } from "../../encode/row-loop.ts";
import { Undecodable } from "../../model/bytes/byte-reader.ts";
import { ByteWriter } from "../../model/bytes/byte-writer.ts";
import { displayName } from "../../model/table-name.ts";
import type { TableStructure } from "../../mysql/catalogue/table-structure.ts";
import type { RawSession } from "../../mysql/rows/raw-session.ts";
import { QueryError } from "../../mysql/rows/result-reader.ts";
import type { TakeTurn } from "../../mysql/rows/result-reader.ts";
import { encodedColumns } from "../../mysql/rows/selection.ts";
import { SORT_BUFFER_BYTES } from "../../mysql/session-settings.ts";
import { Chunk } from "./chunk.ts";
import type { KeyField } from "./chunk.ts";
import { invalidated } from "./failures.ts";
import { Keyset } from "./keyset.ts";
import type { Walk } from "./walk.ts";

/**
 * In bytes of JSON. The number of rows is chosen to meet the first, and a result that passes the second is cut off
 * there.
 */
const [CHUNK_BYTES, MOST_CHUNK_BYTES] = [1 << 20, 4 << 20];
/** For a token that is short of memory, or shares the thread. It fits in a buffer of 64 KiB. */
const SMALL_CHUNK_BYTES = 48 << 10;
/** Nothing is known of the size of rows until some have been read. */
const FIRST_LIMIT = { SORTED: 1024, BOUNDED: 256, UNBOUNDED: 4 } as const;
const MOST_GROWTH = 16;
const [SORT_BUFFER_GROWTH, MOST_SORT_BUFFER_BYTES] = [4, 2 ** 32];
const ER_OUT_OF_SORTMEMORY = 1038;
const UNBOUNDED_TYPE = /blob|text|json|geom|line|poly|multi/;

/** Reads one table in chunks, from the bytes of a result straight to JSON. */
export class TableReader {
  readonly #structure: TableStructure;
  readonly #keyset: Keyset;
  #sortBufferBytes = SORT_BUFFER_BYTES;
  #after: readonly KeyField[] | undefined;
  readonly #isSorted: boolean;
  /** For a chunk of the usual size. */
  #limit: number;
  #rowBytes = 0;
  /** The memory of the next chunk, and of the last. They take turns. */
  #out = new ByteWriter();
  #lastOut = new ByteWriter();
  #compiled: { readonly fields: string; readonly plan: Plan } | undefined;

  constructor(walk: Walk, after: readonly KeyField[] | undefined) {
    const { structure, isSorted } = walk;
    this.#structure = structure;
    this.#keyset = new Keyset(walk);
    this.#after = after;
    this.#isSorted = isSorted;
    const isUnbounded = structure.columns.some(({ type }) => UNBOUNDED_TYPE.test(type));
    // Where the server sorts, each chunk costs all the rows that remain, however few it gives.
    this.#limit = FIRST_LIMIT[isSorted ? "SORTED" : isUnbounded ? "UNBOUNDED" : "BOUNDED"];
  }

  /** The next chunk, in the memory of the one before the last. If it fails, nothing has moved. */
  async read(session: RawSession, isSmall: boolean, takeTurn?: TakeTurn): Promise<Chunk> {
    try {
      return await this.#readChunk(session, isSmall && !this.#isSorted, takeTurn);
    } catch (error) {
      // Where the server must sort, whole JSON and geometry values go through its buffer, however large they are.
      const isOutOfSortMemory = error instanceof QueryError && error.errno === ER_OUT_OF_SORTMEMORY;
      if (!isOutOfSortMemory || this.#sortBufferBytes >= MOST_SORT_BUFFER_BYTES) throw error;
      this.#sortBufferBytes *= SORT_BUFFER_GROWTH;
      return this.read(session, isSmall, takeTurn);
    }
  }

  async #readChunk(session: RawSession, isSmall: boolean, takeTurn?: TakeTurn): Promise<Chunk> {
    const keyset = this.#keyset;
    const limit = isSmall ? Math.min(this.#limit, Math.ceil(SMALL_CHUNK_BYTES / this.#rowBytes)) : this.#limit;
    if (this.#out.bytes.length > 4 * (isSmall ? SMALL_CHUNK_BYTES : MOST_CHUNK_BYTES)) this.#out = new ByteWriter();
    const { keyFields } = keyset;
    const chunk = new Chunk(this.#out);
    const { changes } = chunk;
    let plan: Plan;
    let isCut = false;
    await session.read(keyset.query(this.#after, limit, this.#sortBufferBytes), {
      takeTurn,
      fields: (fields) => (plan = this.#compile(fields)),
      row(bytes, start, end) {
        writeSelectedRow(changes, plan, { bytes, at: start, end });
        chunk.beginKey();
        for (const field of keyFields) {
          chunk.addKeyField(fieldStart(field) < 0 ? null : bytes, start + fieldStart(field), start + fieldEnd(field));
        }
        isCut = changes.out.length > MOST_CHUNK_BYTES && changes.length < limit;
        return !isCut;
      },
    });
    [this.#out, this.#lastOut] = [this.#lastOut, this.#out];
    chunk.isLast = changes.length < limit && !isCut;
    if (chunk.isLast) return chunk;
    const last = chunk.keyOf(changes.length - 1);
    if (isDeepStrictEqual(this.#after, last)) throw new Undecodable("its key does not advance");
    this.#after = last;
    this.#rowBytes = changes.out.length / changes.length;
    this.#limit = Math.min(Math.ceil(CHUNK_BYTES / this.#rowBytes), limit * MOST_GROWTH);
    return chunk;
  }

  #compile(fields: readonly Field[]): Plan {
    const { columns, key } = this.#structure;
    const types = fields.map(({ type, collation }) => `${type}/${collation}`).join();
    if (this.#compiled === undefined) {
      const all = encodedColumns(columns, fields);
      this.#compiled = {
        fields: types,
        plan: new Plan(
          this.#structure,
          all,
          key.map(({ column }) => all[column]!),
        ),
      };
    }
    if (this.#compiled.fields !== types) throw invalidated(displayName(this.#structure));
    return this.#compiled.plan;
  }
}
