import { Undecodable } from "../model/bytes/byte-reader.ts";
import { putAscii } from "../model/bytes/literal.ts";
import { putUnquotedBase64 } from "./binary.ts";
import { ColumnType } from "./column-type.ts";
import { decimalSize, putDecimal } from "./decimal.ts";
import { putDouble } from "./floats.ts";
import { sharedMemory } from "./memory.ts";
import { putJsonTemporal } from "./temporal.ts";
import { putQuote } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

const memory = sharedMemory();

/** The server breaks its base64 into lines of 76 characters. */
const BASE64_LINE_BYTES = 57;

/** As the server prints a double within a document, where `1.0` is not `1`. */
export function putJsonDouble(at: number, value: number): number {
  const size = Math.abs(value);
  const isWhole = Number.isInteger(value);
  if (isWhole && size < 1e15) return putAscii(memory.view, putDouble(at, value), ".0");
  if (isWhole || size < 1e-15) return putAscii(memory.view, at, value.toExponential().replace("+", ""));
  if (size >= 1e-6 || Number.isNaN(size)) return putDouble(at, value);
  const [digits = "", zeros] = size.toExponential().replace(".", "").split("e-");
  return putAscii(memory.view, at, `${value < 0 ? "-" : ""}0.${"0".repeat(Number(zeros) - 1)}${digits}`);
}

/** A value of an SQL type that JSON lacks, as the server prints it. */
export function putOpaque(type: number, at: number, start: number, end: number) {
  switch (type) {
    case ColumnType.NEWDECIMAL:
      return putOpaqueDecimal(at, start, end);
    case ColumnType.DATE:
      return putJsonTemporal(at, readPacked(start, end), "date");
    case ColumnType.TIME:
      return putJsonTemporal(at, readPacked(start, end), "time");
    case ColumnType.DATETIME:
    case ColumnType.TIMESTAMP:
      return putJsonTemporal(at, readPacked(start, end), "datetime");
    default:
      at = putAscii(memory.view, at, `"base64:type${type}:`);
      for (let from = start; from < end; from += BASE64_LINE_BYTES) {
        if (from > start) at = putAscii(memory.view, at, "\\n");
        at = putUnquotedBase64(at, from, Math.min(from + BASE64_LINE_BYTES, end));
      }
      return putQuote(at);
  }
}

/** Precision u8, scale u8, then the number as a column holds it. */
const putOpaqueDecimal: ValueWriter = (at, start, end) => {
  const [precision, scale] = end - start < 2 ? [0, 0] : [memory.bytes[start]!, memory.bytes[start + 1]!];
  if (end - start - 2 !== decimalSize(precision, scale)) {
    throw new Undecodable("a DECIMAL in a JSON document has the wrong size");
  }
  return putDecimal(at, start + 2, precision, scale);
};

function readPacked(start: number, end: number): bigint {
  if (end - start !== 8) throw new Undecodable("a time in a JSON document has the wrong size");
  return memory.view.getBigInt64(start, true);
}
