import { crc32 } from "node:zlib";
import { viewOf } from "./byte-view.ts";

/** Most binlog events are shorter than this, and for those the call into zlib costs several times the sum itself. */
const LONG = 512;
const POLYNOMIAL = 0xedb88320;

/** Eight tables of 256: what a byte adds to the sum when 0 to 7 more bytes follow it. */
const TABLES = new Int32Array(8 * 256);
for (let i = 0; i < TABLES.length; i++) {
  let sum = i < 256 ? i : TABLES[i - 256]!;
  for (let bit = 0; bit < 8; bit++) sum = (sum >>> 1) ^ (sum & 1 ? POLYNOMIAL : 0);
  TABLES[i] = sum;
}

const ofWord = (word: number, table: number): number =>
  TABLES[table + 768 + (word & 255)]! ^
  TABLES[table + 512 + ((word >>> 8) & 255)]! ^
  TABLES[table + 256 + ((word >>> 16) & 255)]! ^
  TABLES[table + (word >>> 24)]!;

/** zlib's CRC-32 of a range of bytes. */
export function crc32Of(bytes: Uint8Array, start: number, end: number, view = viewOf(bytes)): number {
  if (end - start >= LONG) return crc32(new Uint8Array(bytes.buffer, bytes.byteOffset + start, end - start));
  let sum = -1;
  let at = start;
  for (; at + 8 <= end; at += 8)
    sum = ofWord(sum ^ view.getInt32(at, true), 1024) ^ ofWord(view.getInt32(at + 4, true), 0);
  for (; at < end; at++) sum = (sum >>> 8) ^ TABLES[(sum ^ bytes[at]!) & 255]!;
  return ~sum >>> 0;
}
