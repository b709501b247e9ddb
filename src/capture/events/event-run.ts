import { Undecodable } from "../../model/bytes/byte-reader.ts";
import { HEADER, MAX_EVENT_BYTES } from "./event.ts";
import type { BinlogEvent } from "./event.ts";

/** Splits a run of events that have no checksums, however it is cut into chunks. Only one that spans chunks is copied. */
export function* splitEvents(chunks: Iterable<Buffer>): Generator<BinlogEvent> {
  const header = Buffer.alloc(HEADER.LENGTH);
  let partial = header;
  let filled = 0;

  for (const bytes of chunks) {
    for (let at = 0; at < bytes.length;) {
      const left = bytes.length - at;
      if (filled === 0 && left >= HEADER.LENGTH && sizeAt(bytes, at) <= left) {
        const start = at;
        at += sizeAt(bytes, start);
        yield { type: bytes[start + HEADER.TYPE]!, bytes, start, end: at };
        continue;
      }
      const copied = bytes.copy(partial, filled, at);
      at += copied;
      filled += copied;
      if (partial === header && filled === HEADER.LENGTH) {
        partial = Buffer.allocUnsafe(sizeAt(header, 0));
        header.copy(partial);
      }
      if (filled === partial.length) {
        yield { type: partial[HEADER.TYPE]!, bytes: partial, start: 0, end: filled };
        partial = header;
        filled = 0;
      }
    }
  }
  if (filled > 0) throw new Undecodable("it ends too soon");
}

function sizeAt(bytes: Buffer, start: number): number {
  const size = bytes.readUInt32LE(start + HEADER.SIZE);
  if (size < HEADER.LENGTH || size > MAX_EVENT_BYTES)
    throw new Undecodable("an event inside it has an impossible size");
  return size;
}
