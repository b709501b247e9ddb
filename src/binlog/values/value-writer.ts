import { QUOTE } from "../../bytes/ascii.ts";
import type { ByteWriter } from "../../bytes/byte-writer.ts";
import { literal } from "../../bytes/literal.ts";

/** Appends the JSON for the one value that fills `bytes` from `start` to `end`. */
export type ValueWriter = (out: ByteWriter, bytes: Buffer, start: number, end: number) => void;

export const NULL = literal("null");

export const quoted =
  (write: ValueWriter): ValueWriter =>
  (out, bytes, start, end) => {
    out.byte(QUOTE);
    write(out, bytes, start, end);
    out.byte(QUOTE);
  };
