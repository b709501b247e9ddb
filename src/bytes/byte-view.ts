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
  if (size >= LONG_COMPARISON) return Buffer.compare(slice(a, aStart, size), slice(b, bStart, size)) === 0;
  let i = 0;
  for (; i + 4 <= size; i += 4) if (a.getInt32(aStart + i, true) !== b.getInt32(bStart + i, true)) return false;
  for (; i < size; i++) if (a.getUint8(aStart + i) !== b.getUint8(bStart + i)) return false;
  return true;
}

const slice = (of: DataView, start: number, size: number) => new Uint8Array(of.buffer, of.byteOffset + start, size);
