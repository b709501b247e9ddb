import type { Field } from "../../encode/result-field.ts";
import { ByteReader } from "../../model/bytes/byte-reader.ts";
import { MAX_PACKET, PacketReader } from "../packet-reader.ts";

const [OK_PACKET, EOF_PACKET, ERROR_PACKET] = [0x00, 0xfe, 0xff];
/** A row may begin like an EOF packet, but is then longer than this. */
const LONGEST_EOF = 8;

export type TakeTurn = () => Promise<void>;

export interface ResultSink {
  /** Each piece of the result is read once this has resolved, so that the thread's other work goes on meanwhile. */
  readonly takeTurn?: TakeTurn;
  fields(fields: readonly Field[]): void;
  /** The values, each behind its length, lie in `bytes` until this returns. It says whether it wants more. */
  row(bytes: Buffer, start: number, end: number): boolean;
}

/** MySQL refused a query. Its own text, which could quote a row, is not kept. */
export class QueryError extends Error {
  override readonly name = "QueryError";
  readonly errno: number;

  constructor(errno: number) {
    super(`MySQL answered with error ${errno}.`);
    this.errno = errno;
  }
}

/** Reads one result of the text protocol: a count, a packet for each field, EOF, a packet for each row, EOF. */
export class ResultReader {
  readonly #packets = new PacketReader();
  readonly #sink: ResultSink;
  readonly #fields: Field[] = [];
  readonly #hasRows: boolean;
  #expecting: "count" | "fields" | "rows";
  /** Of a row that fills more than one packet. */
  #pieces: Buffer[] = [];

  /** @param hasRows A list of a table's fields has no count before them, and ends with the first EOF. */
  constructor(sink: ResultSink, hasRows = true) {
    this.#sink = sink;
    this.#hasRows = hasRows;
    this.#expecting = hasRows ? "count" : "fields";
  }

  push(chunk: Buffer): "more" | "ended" | "abandoned" | QueryError {
    const packets = this.#packets;
    for (packets.push(chunk); packets.next();) {
      const { bytes, start, end } = packets;
      if (end - start === MAX_PACKET) {
        this.#pieces.push(Buffer.from(bytes.subarray(start, end)));
      } else if (this.#pieces.length > 0) {
        const row = Buffer.concat([...this.#pieces.splice(0), bytes.subarray(start, end)]);
        if (!this.#sink.row(row, 0, row.length)) return "abandoned";
      } else if (bytes[start] === ERROR_PACKET) {
        return new QueryError(bytes.readUInt16LE(start + 1));
      } else if (bytes[start] === EOF_PACKET && end - start <= LONGEST_EOF) {
        if (this.#expecting === "rows") return "ended";
        this.#expecting = "rows";
        this.#sink.fields(this.#fields);
        if (!this.#hasRows) return "ended";
      } else if (this.#expecting === "rows") {
        if (!this.#sink.row(bytes, start, end)) return "abandoned";
      } else if (this.#expecting === "fields") {
        this.#fields.push(readField(new ByteReader(bytes, start, end)));
      } else if (bytes[start] === OK_PACKET) {
        return "ended";
      } else {
        this.#expecting = "fields";
      }
    }
    return "more";
  }
}

/** Catalog, schema, table twice and name twice, each sized; 0x0c | collation u16 | length u32 | type u8 | flags u16 */
function readField(reader: ByteReader): Field {
  for (let i = 0; i < 4; i++) reader.sized();
  const name = reader.sized().toString();
  reader.sized();
  reader.skip(1);
  const collation = reader.uint(2);
  return { name, collation, length: reader.uint(4), type: reader.uint(1), flags: reader.uint(2) };
}
