import { CLOSE_BRACKET, COMMA, OPEN_BRACKET } from "../model/bytes/ascii.ts";
import { Undecodable } from "../model/bytes/byte-reader.ts";
import { literal, putLiteral } from "../model/bytes/literal.ts";
import type { Literal } from "../model/bytes/literal.ts";
import { jsonOf, needing, putByte } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

const NO_LABEL = literal('""');

const toLiterals = (labels: readonly Buffer[], putText: ValueWriter): Literal[] =>
  labels.map((label) => literal(jsonOf(putText, label)));

function putLabel(target: DataView, at: number, label: Literal | undefined): number {
  if (label === undefined) throw new Undecodable("an ENUM or SET value has no label");
  return putLiteral(target, at, label);
}

/** An index from 1, in one byte or two. Index 0 is what a lax server stores for an unknown label. */
export function enumWriter(labels: readonly Buffer[], putText: ValueWriter): ValueWriter {
  const byIndex = [NO_LABEL, ...toLiterals(labels, putText)];
  const longest = byIndex.reduce((most, { length }) => Math.max(most, length), 0);
  return needing(longest, (target, at, source, start, end) =>
    putLabel(target, at, byIndex[end - start === 1 ? source.getUint8(start) : source.getUint16(start, true)]),
  );
}

/** A bit for each label, lowest first. */
export function setWriter(labels: readonly Buffer[], putText: ValueWriter): ValueWriter {
  const byBit = toLiterals(labels, putText);
  const all = byBit.reduce((sum, { length }) => sum + length + 1, 0);
  return needing(all, (target, at, source, start, end) => {
    const first = (at = putByte(target, at, OPEN_BRACKET));
    for (let from = start; from < end; from++) {
      for (let bits = source.getUint8(from), bit = (from - start) * 8; bits !== 0; bits >>= 1, bit++) {
        if ((bits & 1) === 1) at = putLabel(target, at > first ? putByte(target, at, COMMA) : at, byBit[bit]);
      }
    }
    return putByte(target, at, CLOSE_BRACKET);
  });
}
