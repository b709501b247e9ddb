/** From here on, a call into native code beats a loop. */
const LONG_COMPARISON = 256;
const WORTH_FREEING = 2 ** 20;

const NOTHING: Uint8Array = new Uint8Array(0);
let viewed = NOTHING;
let view = new DataView(NOTHING.buffer);

/** A view for reading words. Making one costs more than most values do, so the latest is kept. */
export function viewOf(bytes: Uint8Array): DataView {
  if (bytes !== viewed) look(bytes);
  return view;
}

function look(bytes: Uint8Array): void {
  viewed = bytes;
  view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  if (bytes.length >= WORTH_FREEING) queueMicrotask(lookAway);
}

const lookAway = (): void => look(NOTHING);

export function sameBytes(a: DataView, aStart: number, b: DataView, bStart: number, size: number): boolean {
  if (size >= LONG_COMPARISON) return bytesOf(a, aStart, aStart + size).equals(bytesOf(b, bStart, bStart + size));
  let i = 0;
  for (; i + 4 <= size; i += 4) if (a.getInt32(aStart + i, true) !== b.getInt32(bStart + i, true)) return false;
  for (; i < size; i++) if (a.getUint8(aStart + i) !== b.getUint8(bStart + i)) return false;
  return true;
}

/** The same memory, for native code. */
const bytesOf = (of: DataView, start: number, end = of.byteLength): Buffer =>
  Buffer.from(of.buffer, of.byteOffset + start, end - start);

/** An unsigned big-endian integer, exact up to six bytes. */
export function bigEndian(source: DataView, start: number, end: number): number {
  let value = 0;
  for (let at = start; at < end; at++) value = value * 256 + source.getUint8(at);
  return value;
}
