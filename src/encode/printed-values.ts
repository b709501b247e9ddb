import { isUtf8 } from "node:buffer";
import * as ascii from "../model/bytes/ascii.ts";
import { putDouble, putFloat } from "./floats.ts";
import { writtenBy } from "./format.ts";
import type { Format } from "./format.ts";
import { sharedMemory } from "./memory.ts";
import { copyPlain, putEscaped } from "./text.ts";
import { putByte, putQuote } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

// From the text in which a query's result has a value, to the JSON that the binary log gives for it.

const memory = sharedMemory();
const { BACKSLASH, NEWLINE, POINT, QUOTE, SPACE, ZERO } = ascii;

const MOST_LABELS = 64;
const [LETTER_T, LETTER_Z, LETTER_E] = [0x54, 0x5a, 0x65];
const DATE_LENGTH = "2027-01-02".length;
/** A double of this many characters, with no exponent, is one that JavaScript prints the same. */
const PLAIN_DOUBLE = { WHOLE: 15, BELOW_ONE: "0.000001".length } as const;

/** For text that needs no escapes. */
const putPlain: ValueWriter = (at, start, end) => at + copyPlain(at, start, end);

/** Without the zeros of ZEROFILL. */
export const putPrintedNumber: ValueWriter = (at, start, end) => {
  while (start + 1 < end && memory.bytes[start] === ZERO && memory.bytes[start + 1]! !== POINT) start++;
  return putPlain(at, start, end);
};

export const putPrintedBigNumber: ValueWriter = (at, start, end) =>
  putQuote(putPrintedNumber(putQuote(at), start, end));

const numberAt = (start: number, end: number): number => Number(memory.bytes.toString("latin1", start, end));

export const putPrintedFloat: ValueWriter = (at, start, end) => putFloat(at, numberAt(start, end));

export const putPrintedDouble: ValueWriter = (at, start, end) => {
  const mayBeTiny = memory.bytes[start]! <= ZERO;
  let isPlain = end - start <= (mayBeTiny ? PLAIN_DOUBLE.BELOW_ONE : PLAIN_DOUBLE.WHOLE);
  for (let from = start; isPlain && from < end; from++) isPlain = memory.bytes[from]! !== LETTER_E;
  return isPlain ? putPlain(at, start, end) : putDouble(at, numberAt(start, end));
};

export function putPrintedMoment(at: number, start: number, end: number, isUtc: boolean): number {
  const after = putPlain(putQuote(at), start, end);
  memory.bytes[at + 1 + DATE_LENGTH] = LETTER_T;
  return putQuote(isUtc ? putByte(after, LETTER_Z) : after);
}

/** The number of labels, then the labels, with commas between. */
export function printedSetFormat(putText: ValueWriter): Format {
  const write: ValueWriter = (at, start, end) => {
    const text = memory.bytes.toString("utf8", at + 1, putText(at, start, end) - 1);
    const [count, ...labels] = text.split(",");
    while (labels.length < Number(count)) labels.unshift("");
    return at + memory.bytes.write(count === "0" ? "[]" : `["${labels.join('","')}"]`, at);
  };
  return writtenBy(write, MOST_LABELS * '"",'.length);
}

/** The server's text without its spaces. It breaks base64 into lines, and forgets to escape the breaks. */
export const putPrintedJson: ValueWriter = (at, start, end) => {
  const { bytes } = memory;
  const first = at;
  let inString = false;
  let allBits = 0;
  for (let from = start | 0; from < end; from = (from + 1) | 0) {
    const byte = bytes[from]!;
    allBits |= byte;
    bytes[at] = byte;
    at = (at + 1) | 0;
    if (byte > QUOTE && byte !== BACKSLASH) continue;
    if (byte === QUOTE) inString = !inString;
    else if (byte === SPACE && !inString) at--;
    else if (byte === NEWLINE) at = putEscaped(at - 1, byte);
    else if (byte === BACKSLASH && from + 1 < end) at = putByte(at, bytes[++from]!);
  }
  if (allBits < 0x80 || isUtf8(memory.bytes.subarray(first, at))) return at;
  return first + memory.bytes.write(memory.bytes.toString("utf8", first, at), first);
};
