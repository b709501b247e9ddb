import type { ByteWriter } from "../../bytes/byte-writer.ts";
import { literal } from "../../bytes/literal.ts";

/** Appends the JSON for the one value that fills `bytes` from `start` to `end`. */
export type ValueWriter = (out: ByteWriter, bytes: Buffer, start: number, end: number) => void;

export const NULL = literal("null");

export const QUOTE = 0x22;
export const COMMA = 0x2c;
export const MINUS = 0x2d;
export const POINT = 0x2e;
export const ZERO = 0x30;
export const COLON = 0x3a;
export const OPEN_BRACKET = 0x5b;
export const BACKSLASH = 0x5c;
export const CLOSE_BRACKET = 0x5d;
export const OPEN_BRACE = 0x7b;
export const CLOSE_BRACE = 0x7d;

export const quoted =
  (write: ValueWriter): ValueWriter =>
  (out, bytes, start, end) => {
    out.byte(QUOTE);
    write(out, bytes, start, end);
    out.byte(QUOTE);
  };
