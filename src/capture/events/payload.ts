import { ZSTDDecoder } from "zstddec/stream";
import { ByteReader, Undecodable } from "../../model/bytes/byte-reader.ts";
import { Halt } from "../../model/halts.ts";
import { splitEvents } from "./event-run.ts";
import { HEADER } from "./event.ts";
import type { BinlogEvent } from "./event.ts";

/** The body is (field, length, value) triples of packed integers, a zero, and then the events. */
const Field = { END: 0, COMPRESSION: 2, UNCOMPRESSED_SIZE: 3 } as const;
const Compression = { ZSTD: 0, NONE: 255 } as const;
/** The decoder copies its input into memory that never shrinks, so a large payload is fed in pieces of this size. */
const PIECE_BYTES = 2 ** 20;

const zstd = new ZSTDDecoder();
await zstd.init();

const damaged = (): Undecodable => new Undecodable("it does not decompress as declared");

/** The events of a compressed transaction. It is known to be whole only once they have all been taken. */
export function payloadEvents(event: BinlogEvent): Iterable<BinlogEvent> {
  return splitEvents(decompress(event.spilled ?? [event.bytes.subarray(event.start + HEADER.LENGTH, event.end)]));
}

function* decompress(body: Iterable<Buffer>): Generator<Buffer> {
  const pieces = inPieces(body);
  const { value: first = Buffer.alloc(0) } = pieces.next();
  const header = new ByteReader(first);
  const fields = readFields(header);
  const compression = fields.get(Field.COMPRESSION);
  let isFed = false;
  const input = (function* () {
    for (let piece: Buffer | undefined = first.subarray(header.at); piece !== undefined; piece = pieces.next().value) {
      isFed = true;
      yield piece;
    }
  })();
  if (compression === Compression.NONE) return yield* input;

  let missing = fields.get(Field.UNCOMPRESSED_SIZE) ?? 0;
  if (compression !== Compression.ZSTD || missing === 0) throw damaged();
  for (const output of decodeOrHalt(input)) {
    // The decoder does not report damage: it goes on giving nothing, and asks for no more.
    if (output.length === 0 && !isFed) break;
    isFed = false;
    missing -= output.length;
    if (missing < 0) break;
    yield Buffer.from(output.buffer, output.byteOffset, output.length);
  }
  if (missing !== 0) throw damaged();
}

function* decodeOrHalt(input: Iterable<Buffer>): Generator<Uint8Array> {
  try {
    yield* zstd.decodeStreaming(input);
  } catch (error) {
    // Reading a spilled body has failures of its own.
    throw error instanceof Halt || (error instanceof Error && "code" in error) ? error : damaged();
  }
}

function* inPieces(chunks: Iterable<Buffer>): Generator<Buffer, undefined> {
  for (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += PIECE_BYTES) yield chunk.subarray(at, at + PIECE_BYTES);
  }
}

function readFields(reader: ByteReader): Map<number, number> {
  const fields = new Map<number, number>();
  for (let field = reader.packed(); field !== Field.END; field = reader.packed()) {
    const value = reader.sized();
    if (field === Field.COMPRESSION || field === Field.UNCOMPRESSED_SIZE)
      fields.set(field, new ByteReader(value).packed());
  }
  return fields;
}
