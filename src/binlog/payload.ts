import { ZSTDDecoder } from "zstddec/stream";
import { Halt } from "../vocabulary/halts.ts";
import { splitEvents } from "./event-run.ts";
import { HEADER } from "./event.ts";
import type { BinlogEvent } from "./event.ts";

/** The body is (field, length, value) triples of packed integers, a zero, and then the events. */
const Field = { END: 0, COMPRESSION: 2, UNCOMPRESSED_SIZE: 3 } as const;
const Compression = { ZSTD: 0, NONE: 255 } as const;
/** A packed integer is its first byte, unless that says how many bytes follow. */
const PACKED_WIDTHS = new Map([
  [252, 2],
  [253, 3],
  [254, 8],
]);
const MAX_FIELDS_BYTES = 256;
/** The decoder copies its input into memory that never shrinks, so a large payload is fed in pieces of this size. */
const PIECE_BYTES = 2 ** 20;

const zstd = new ZSTDDecoder();
await zstd.init();

const damaged = (): Halt => new Halt("unsupported_event", "A compressed transaction does not decompress as declared.");

/** The events of a compressed transaction. It is known to be whole only once they have all been taken. */
export function payloadEvents(event: BinlogEvent): Iterable<BinlogEvent> {
  return splitEvents(decompress(event.spilled ?? [event.bytes.subarray(event.start + HEADER.LENGTH, event.end)]));
}

function* decompress(body: Iterable<Buffer>): Generator<Buffer> {
  const pieces = inPieces(body);
  const { value: first = Buffer.alloc(0) } = pieces.next();
  const { fields, length } = readFields(first.subarray(0, MAX_FIELDS_BYTES));
  const compression = fields.get(Field.COMPRESSION);
  let isFed = false;
  const input = (function* () {
    for (let piece: Buffer | undefined = first.subarray(length); piece !== undefined; piece = pieces.next().value) {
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

function readFields(bytes: Buffer): { fields: Map<number, number>; length: number } {
  const fields = new Map<number, number>();
  let at = 0;
  const packed = (): number => {
    const first = bytes[at++];
    const width = PACKED_WIDTHS.get(first ?? 0) ?? 0;
    if (first === undefined || at + width > bytes.length) throw damaged();
    at += width;
    return width === 0 ? first : bytes.readUIntLE(at - width, Math.min(width, 6));
  };
  for (let field = packed(); field !== Field.END; field = packed()) {
    const length = packed();
    const end = at + length;
    fields.set(field, packed());
    at = end;
  }
  return { fields, length: at };
}
