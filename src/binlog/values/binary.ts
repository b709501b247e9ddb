import { CLOSE_BRACE, QUOTE } from "../../bytes/ascii.ts";
import { littleEndian, Undecodable } from "../../bytes/byte-reader.ts";
import type { ByteWriter } from "../../bytes/byte-writer.ts";
import { literal } from "../../bytes/literal.ts";
import { writeInteger } from "./integers.ts";
import type { ValueWriter } from "./value-writer.ts";

const ALPHABET = Buffer.from("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/");
/** The two characters for each twelve bits, little-endian. */
const PAIRS = Uint16Array.from({ length: 4096 }, (_, bits) => ALPHABET[bits >> 6]! | (ALPHABET[bits & 63]! << 8));
const PAD = 0x3d;
/** From here on, a call into native code beats a loop. */
const LONG_VALUE = 192;
/** A multiple of three, whose text is small enough for the young heap. */
const PIECE = 3 * 2 ** 15;

export function writeUnquotedBase64(out: ByteWriter, bytes: Buffer, start: number, end: number): void {
  out.reserve(Math.ceil((end - start) / 3) * 4);
  const { bytes: target, view } = out;
  let to = out.length;
  let from = start;
  for (; end - from >= LONG_VALUE; from += PIECE) {
    to += target.write(bytes.toString("base64", from, Math.min(from + PIECE, end)), to, "latin1");
  }
  for (; from < end; from += 3, to += 4) {
    const left = end - from;
    const bits = (bytes[from]! << 16) | (left > 1 ? bytes[from + 1]! << 8 : 0) | (left > 2 ? bytes[from + 2]! : 0);
    view.setInt32(to, PAIRS[bits >> 12]! | (PAIRS[bits & 0xfff]! << 16), true);
    if (left < 3) target[to + 3] = PAD;
    if (left < 2) target[to + 2] = PAD;
  }
  out.length = to;
}

export const writeBase64: ValueWriter = (out, bytes, start, end) => {
  out.byte(QUOTE);
  writeUnquotedBase64(out, bytes, start, end);
  out.byte(QUOTE);
};

/** BINARY(`size`), which is logged without the zero bytes at its end. */
export const paddedBinaryWriter =
  (size: number): ValueWriter =>
  (out, bytes, start, end) => {
    if (end - start === size) return writeBase64(out, bytes, start, end);
    if (end - start > size) throw new Undecodable("a BINARY value is longer than its column");
    const padded = Buffer.allocUnsafe(size).fill(0);
    bytes.copy(padded, 0, start, end);
    writeBase64(out, padded, 0, size);
  };

const SRID = literal('{"srid":');
const WKB = literal(',"wkb":');

/** An SRID in four bytes, then WKB. An empty value has SRID 0. */
export const writeGeometry: ValueWriter = (out, bytes, start, end) => {
  const sridSize = Math.min(4, end - start);
  out.literal(SRID);
  writeInteger(out, littleEndian(bytes, start, sridSize));
  out.literal(WKB);
  writeBase64(out, bytes, start + sridSize, end);
  out.byte(CLOSE_BRACE);
};
