import { INPUT, load, sharedMemory } from "./memory.ts";

/*
 * Every `put` function writes at `at` in the shared memory, and gives the position after. Room is made once for a whole
 * event, so no value pays for a check of its own. A function may scribble on up to fifteen bytes past its end.
 */

const memory = sharedMemory();

/** Writes the JSON for the one value that fills the memory from `start` to `end`. */
export type ValueWriter = (at: number, start: number, end: number) => number;

/** Enough for any number, date or time, with its quotes and the scribbles. */
export const NUMBER_ROOM = 64;
/** No byte of a value becomes more than `\u0000`. */
const MOST_GROWTH = 6;

/** Up to four characters, as a little-endian word. */
export const wordOf = (text: string): number => Buffer.from(text.padEnd(4, "\0")).readInt32LE();

const QUOTE = wordOf('"');
const NULL = wordOf("null");

export const roomFor = (size: number): number => NUMBER_ROOM + MOST_GROWTH * size;

export function putByte(at: number, byte: number): number {
  memory.bytes[at] = byte;
  return (at + 1) | 0;
}

export function putQuote(at: number): number {
  memory.bytes[at] = QUOTE;
  return (at + 1) | 0;
}

export function putNull(at: number): number {
  memory.view.setInt32(at, NULL, true);
  return (at + 4) | 0;
}

/** The JSON of one value, where speed does not matter. */
export function jsonOf(write: ValueWriter, value: Uint8Array): string {
  const at = load(value, 0, value.length, roomFor(value.length));
  return memory.bytes.toString("utf8", at, write(at, INPUT, INPUT + value.length));
}
