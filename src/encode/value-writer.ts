import { QUOTE } from "../model/bytes/ascii.ts";
import { viewOf } from "../model/bytes/byte-view.ts";
import { literal } from "../model/bytes/literal.ts";

/*
 * Every `put` function writes at `at` in `target`, and gives the position after. Room is reserved once for a whole
 * change, so no value pays for a check of its own, and positions stay in registers.
 * A function may scribble on up to seven bytes past its end. A view throws rather than be overrun.
 */

/** Writes the JSON for the one value that fills `source` from `start` to `end`. */
export interface ValueWriter {
  (target: DataView, at: number, source: DataView, start: number, end: number): number;
  /** What it may need beyond `roomFor` its bytes. */
  readonly extraRoom?: number;
}

/** Enough for any number, date or time, with its quotes and the scribbles. */
export const NUMBER_ROOM = 48;
/** No byte of a value becomes more than `\u0000`. */
const MOST_GROWTH = 6;

export const roomFor = (size: number): number => NUMBER_ROOM + MOST_GROWTH * size;

export const needing = (extraRoom: number, write: ValueWriter): ValueWriter => Object.assign(write, { extraRoom });

export const NULL = literal("null");

export function putByte(target: DataView, at: number, byte: number): number {
  target.setUint8(at, byte);
  return at + 1;
}

export const putQuote = (target: DataView, at: number): number => putByte(target, at, QUOTE);

/** The JSON of one value, where speed does not matter. */
export function jsonOf(write: ValueWriter, value: Uint8Array): string {
  const json = Buffer.allocUnsafeSlow(roomFor(value.length) + (write.extraRoom ?? 0));
  return json.toString("utf8", 0, write(new DataView(json.buffer), 0, viewOf(value), 0, value.length));
}
