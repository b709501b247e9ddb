import { putBinaryJson } from "./binary-json.ts";
import { putQuotedDecimal } from "./decimal.ts";
import { putStoredDouble } from "./floats.ts";
import { Kind } from "./format.ts";
import { putBigint, putStoredInt, putStoredUnsignedInt } from "./integers.ts";
import { sharedMemory } from "./memory.ts";
import { Joint, plans, Step } from "./plan.ts";
import type { Plan } from "./plan.ts";
import { putPrintedBigNumber, putPrintedDouble, putPrintedMoment, putPrintedNumber } from "./printed-values.ts";
import { differs, images, MOST_COLUMNS } from "./row-image.ts";
import { putDatetime, putStoredDate, putTimestamp } from "./temporal.ts";
import { putUtf8 } from "./text.ts";
import { putNull } from "./value-writer.ts";

// These are copied into constants of this file, so that V8 compiles them into the loop and turns the switch into a jump
// table.
const memory = sharedMemory();
const { words, texts } = plans;
const { AFTER, NOWHERE, extents } = images;
const { TEXT, LENGTH, KIND, POSITION, PRECISION, SCALE, WORDS } = Step;
const { INT, UNSIGNED_INT, BIGINT, UNSIGNED_BIGINT, UTF8, DECIMAL, DOUBLE, DATE, DATETIME, TIMESTAMP, JSON } = Kind;
const { PRINTED_INT, PRINTED_BIG_NUMBER, PRINTED_DOUBLE, PRINTED_DATETIME, PRINTED_TIMESTAMP } = Kind;

/** From here on, a call into native code beats a loop. */
const LONG_COPY = 512;

/**
 * Where the JSON of each step's member began when it was last written. The entry after the last step is where that
 * ended.
 */
const bounds = new Int32Array(Joint.COUNT + 2 * MOST_COLUMNS + 1);

/** Writes the constant text of a step of the plan that is installed at `base`. */
export function putText(at: number, base: number, step: number): number {
  const { view } = memory;
  const word = (base + step * WORDS) | 0;
  const end = (at + words[(word + LENGTH) | 0]!) | 0;
  let from = ((base >> 1) + words[(word + TEXT) | 0]!) | 0;
  // Most names fit in sixteen bytes, so a test for their end would cost more than it saves.
  view.setFloat64(at, texts[from]!, true);
  do {
    from = (from + 1) | 0;
    at = (at + 8) | 0;
    view.setFloat64(at, texts[from]!, true);
  } while (((at + 8) | 0) < end);
  return end;
}

/** Writes the members of the steps from `first` up to `last`, with their values from an image. */
export function putMembers(at: number, plan: Plan, base: number, first: number, last: number, image: number): number {
  for (let step = first; step < last; step++) {
    bounds[step] = at;
    at = putText(at, base, step);
    const word = (base + step * WORDS) | 0;
    const slot = (image + (words[(word + POSITION) | 0]! << 1)) | 0;
    const start = extents[slot]!;
    const end = extents[(slot + 1) | 0]!;
    if (start === NOWHERE) {
      at = putNull(at);
      continue;
    }
    const kind = words[(word + KIND) | 0]!;
    switch (kind) {
      case INT:
        at = putStoredInt(at, start, end);
        break;
      case UNSIGNED_INT:
        at = putStoredUnsignedInt(at, start, end);
        break;
      case BIGINT:
      case UNSIGNED_BIGINT:
        at = putBigint(at, start, kind === UNSIGNED_BIGINT);
        break;
      case UTF8:
        at = putUtf8(at, start, end);
        break;
      case DECIMAL:
        at = putQuotedDecimal(at, start, words[word + PRECISION]!, words[word + SCALE]!);
        break;
      case DOUBLE:
        at = putStoredDouble(at, start);
        break;
      case DATE:
        at = putStoredDate(at, start);
        break;
      case DATETIME:
        at = putDatetime(at, start, end, words[word + SCALE]!);
        break;
      case TIMESTAMP:
        at = putTimestamp(at, start, end, words[word + SCALE]!);
        break;
      case JSON:
        at = putBinaryJson(at, start, end);
        break;
      case PRINTED_INT:
        at = putPrintedNumber(at, start, end);
        break;
      case PRINTED_BIG_NUMBER:
        at = putPrintedBigNumber(at, start, end);
        break;
      case PRINTED_DOUBLE:
        at = putPrintedDouble(at, start, end);
        break;
      case PRINTED_DATETIME:
      case PRINTED_TIMESTAMP:
        at = putPrintedMoment(at, start, end, kind === PRINTED_TIMESTAMP);
        break;
      default:
        at = plan.writers[step]!(at, start, end);
    }
  }
  bounds[last] = at;
  return at;
}

export const stepDiffers = (base: number, step: number): boolean => differs(words[base + step * WORDS + POSITION]!);

/**
 * The members of a row after an update, once those before it have been written. An update leaves most columns alone,
 * and their JSON is copied from there.
 */
export function putUpdatedMembers(at: number, plan: Plan, base: number): number {
  const { rowStep, stepCount } = plan;
  let unchanged = bounds[rowStep]!;
  for (let step = rowStep; step < stepCount; step++) {
    if (!stepDiffers(base, step)) continue;
    at = putAgain(at, unchanged, bounds[step]!);
    unchanged = bounds[step + 1]!;
    at = putMembers(at, plan, base, step, step + 1, AFTER);
    // Writing a member notes new bounds for it, but the rest are to be copied from the old ones.
    bounds[step + 1] = unchanged;
  }
  return putAgain(at, unchanged, bounds[stepCount]!);
}

/**
 * Copies JSON from earlier in the output. It is valid UTF-8 with more JSON after it, so it is safe to copy as doubles.
 */
function putAgain(at: number, start: number, end: number): number {
  const { bytes, view } = memory;
  const size = (end - start) | 0;
  if (size >= LONG_COPY) {
    bytes.copyWithin(at, start, end);
    return at + size;
  }
  for (let i = 0; i < size; i = (i + 16) | 0) {
    view.setFloat64((at + i) | 0, view.getFloat64((start + i) | 0, true), true);
    view.setFloat64((at + i + 8) | 0, view.getFloat64((start + i + 8) | 0, true), true);
  }
  return (at + size) | 0;
}
