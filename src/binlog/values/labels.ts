import { CLOSE_BRACKET, COMMA, OPEN_BRACKET } from "../../bytes/ascii.ts";
import { littleEndian, Undecodable } from "../../bytes/byte-reader.ts";
import { ByteWriter } from "../../bytes/byte-writer.ts";
import { literal } from "../../bytes/literal.ts";
import type { Literal } from "../../bytes/literal.ts";
import type { ValueWriter } from "./value-writer.ts";

const NO_LABEL = literal('""');
const scratch = new ByteWriter();

function toLiterals(labels: readonly Buffer[], writeText: ValueWriter): Literal[] {
  return labels.map((label) => {
    scratch.length = 0;
    writeText(scratch, label, 0, label.length);
    return literal(scratch.written().toString());
  });
}

function writeLabel(out: ByteWriter, label: Literal | undefined): void {
  if (label === undefined) throw new Undecodable("an ENUM or SET value has no label");
  out.literal(label);
}

/** A little-endian index, from 1. Index 0 is what a lax server stores for an unknown label. */
export function enumWriter(labels: readonly Buffer[], writeText: ValueWriter): ValueWriter {
  const byIndex = [NO_LABEL, ...toLiterals(labels, writeText)];
  return (out, bytes, start, end) => writeLabel(out, byIndex[littleEndian(bytes, start, end - start)]);
}

/** A bit for each label, lowest first. */
export function setWriter(labels: readonly Buffer[], writeText: ValueWriter): ValueWriter {
  const byBit = toLiterals(labels, writeText);
  return (out, bytes, start, end) => {
    out.byte(OPEN_BRACKET);
    const first = out.length;
    for (let at = start; at < end; at++) {
      for (let bits = bytes[at]!, bit = (at - start) * 8; bits !== 0; bits >>= 1, bit++) {
        if ((bits & 1) === 0) continue;
        if (out.length > first) out.byte(COMMA);
        writeLabel(out, byBit[bit]);
      }
    }
    out.byte(CLOSE_BRACKET);
  };
}
