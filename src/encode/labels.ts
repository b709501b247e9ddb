import { CLOSE_BRACKET, COMMA, OPEN_BRACKET } from "../model/bytes/ascii.ts";
import { Undecodable } from "../model/bytes/byte-reader.ts";
import { literal, putLiteral } from "../model/bytes/literal.ts";
import type { Literal } from "../model/bytes/literal.ts";
import { writtenBy } from "./format.ts";
import type { Format } from "./format.ts";
import { sharedMemory } from "./memory.ts";
import { jsonOf, putByte } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

const memory = sharedMemory();

const NO_LABEL = literal('""');

const toLiterals = (labels: readonly Buffer[], putText: ValueWriter): Literal[] =>
  labels.map((label) => literal(jsonOf(putText, label)));

function putLabel(at: number, label: Literal | undefined): number {
  if (label === undefined) throw new Undecodable("an ENUM or SET value has no label");
  return putLiteral(memory.view, at, label);
}

/** An index from 1, in one byte or two. Index 0 is what a lax server stores for an unknown label. */
export function enumFormat(labels: readonly Buffer[], putText: ValueWriter): Format {
  const byIndex = [NO_LABEL, ...toLiterals(labels, putText)];
  const longest = byIndex.reduce((most, { length }) => Math.max(most, length), 0);
  const write: ValueWriter = (at, start, end) =>
    putLabel(at, byIndex[end - start === 1 ? memory.bytes[start]! : memory.view.getUint16(start, true)]);
  return writtenBy(write, longest);
}

/** A bit for each label, lowest first. */
export function setFormat(labels: readonly Buffer[], putText: ValueWriter): Format {
  const byBit = toLiterals(labels, putText);
  const all = byBit.reduce((sum, { length }) => sum + length + 1, 0);
  const write: ValueWriter = (at, start, end) => {
    const first = (at = putByte(at, OPEN_BRACKET));
    for (let from = start; from < end; from++) {
      for (let bits = memory.bytes[from]!, bit = (from - start) * 8; bits !== 0; bits >>= 1, bit++) {
        if ((bits & 1) === 1) at = putLabel(at > first ? putByte(at, COMMA) : at, byBit[bit]);
      }
    }
    return putByte(at, CLOSE_BRACKET);
  };
  return writtenBy(write, all);
}
