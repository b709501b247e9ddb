import { viewOf } from "../model/bytes/byte-view.ts";
import type { ByteWriter } from "../model/bytes/byte-writer.ts";
import { free } from "../model/bytes/free.ts";

/*
 * Values are read from and written to one buffer, so that no function is handed a view, and a position is an integer:
 *
 *   | spare | the input, copied in | spare | the output: one change at a time |
 *
 * A word may be read across either end of a value, and so holds bytes of a neighbour or of an earlier input. Those
 * must never count. No view guards the end of the input: every size that is read from it is checked against that end.
 */

const SPARE = 16;
/** Where the input starts. */
export const INPUT = SPARE;
/** Where the output starts, unless the input is large. */
const USUAL_OUTPUT = 2 ** 16;
/** Enough for rows of 2 MiB. The system lends only the pages that are written. */
const USUAL_SIZE = 2 ** 25;
/** Large rows come in runs, so a larger buffer is kept this long. */
const GIVE_BACK_AFTER_MS = 1000;

/** A change of up to `MOST_BYTES` is copied out in multiples of 2^`STEP_BITS` bytes, through a view made once. */
const WINDOW = { MOST_BYTES: 4096, STEP_BITS: 5 } as const;

interface Memory {
  bytes: Buffer<ArrayBuffer>;
  view: DataView;
  /** Views of the usual output, by size. Making one costs more than a short copy does. */
  windows: readonly Uint8Array[];
}

function allocate(size: number): Memory {
  const bytes = Buffer.allocUnsafeSlow(size);
  const windows = Array.from(
    { length: (WINDOW.MOST_BYTES >> WINDOW.STEP_BITS) + 1 },
    (_, steps) => new Uint8Array(bytes.buffer, USUAL_OUTPUT, steps << WINDOW.STEP_BITS),
  );
  return { bytes, view: new DataView(bytes.buffer), windows };
}

const usual = allocate(USUAL_SIZE);
/** `loads` counts the inputs, so that a caller can tell whether its own is still there. */
const memory = { ...usual, loads: 0 };
let givingBack: NodeJS.Timeout | undefined;

/**
 * Each file keeps the result in a constant of its own. V8 compiles such a constant, and the views within it, into the
 * code, which it does not do for an import.
 */
export const sharedMemory = (): Readonly<typeof memory> => memory;

/**
 * Copies the input to `INPUT`, makes `room` for output, and gives where that starts.
 * All that the buffer held is lost, so nothing else may be encoded until this input is done with.
 */
export function load(source: Uint8Array, start: number, end: number, room: number): number {
  const output = Math.max(USUAL_OUTPUT, INPUT + end - start + SPARE);
  memory.loads++;
  if (output + room > USUAL_SIZE) grow(output + room);
  // For a short event, `subarray` costs more than the copy: it must ask native code for the buffer.
  const { buffer, byteOffset } = viewOf(source);
  memory.bytes.set(new Uint8Array(buffer, byteOffset + start, end - start), INPUT);
  return output;
}

function grow(size: number): void {
  if (size > memory.bytes.length) moveTo(allocate(Math.ceil(size / USUAL_SIZE) * USUAL_SIZE));
  clearTimeout(givingBack);
  givingBack = setTimeout(giveBackMemory, GIVE_BACK_AFTER_MS).unref();
}

/** Frees the buffer that a large input needed, if there is one. As with `load`, all that it held is lost. */
export const giveBackMemory = (): void => moveTo(usual);

function moveTo(next: Memory): void {
  if (memory.bytes !== usual.bytes) free(memory.bytes.buffer);
  Object.assign(memory, next);
}

/** Appends the output from `start` to `end`. */
export function copyOut(out: ByteWriter, start: number, end: number): void {
  const size = end - start;
  if (start !== USUAL_OUTPUT || size >= WINDOW.MOST_BYTES) return out.copy(memory.bytes, start, end);
  const steps = (size >> WINDOW.STEP_BITS) + 1;
  out.reserve(steps << WINDOW.STEP_BITS);
  out.bytes.set(memory.windows[steps]!, out.length);
  out.length += size;
}
